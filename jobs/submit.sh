#!/bin/bash
# Queues a sampling job, and its report to follow when it has succeeded. Works from any folder.
#   jobs/submit.sh [--sbatch-option=VALUE ...] one_node|many_nodes STUDY FILE.h5 [options of nsmpi run]
source "$(dirname "$0")/common.sh" || exit 2

options=()
while [[ ${1:-} == -* ]]; do
    options+=("$1")
    shift
done
if (($# < 3)) || [[ $1 != one_node && $1 != many_nodes ]]; then
    sed -n '3s/^# */usage: /p' "$0" >&2
    exit 2
fi

run=$(sbatch --parsable "${options[@]}" "$NSMPI_JOBS/$1.sbatch" "${@:2}") || exit
run=${run%%;*} # A federation of clusters appends its name.
report=$(sbatch --parsable --dependency="afterok:$run" "$NSMPI_JOBS/report.sbatch" "$3") || exit
echo "sampling: job $run"
echo "report: job ${report%%;*}"
