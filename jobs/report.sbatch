#!/bin/bash
# Writes the report of a run into FILE-report/. submit.sh queues it behind the sampling job.
#   sbatch --dependency=afterok:JOB jobs/report.sbatch FILE.h5 [options of nsmpi-analysis report]
#SBATCH --job-name=nsmpi-report
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=2
#SBATCH --mem-per-cpu=1G
#SBATCH --time=00:30:00
#SBATCH --kill-on-invalid-dep=yes
#SBATCH --open-mode=append
source "${NSMPI_JOBS:-jobs}/common.sh" || exit 2

file=${1:?name the run file}
nsmpi-analysis report "$file" -o "${file%.h5}-report" --processes "$SLURM_CPUS_PER_TASK" "${@:2}"
