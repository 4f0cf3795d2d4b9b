#!/bin/bash
# with_slurm.sh COMMAND...   Runs COMMAND, as root, beside a throwaway one-node SLURM.
# Everything lives in a new network namespace with loopback only, and in a temporary folder.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
    exec unshare --net bash "$0" --inside "$@"
fi
shift

ip link set lo up
ip address add 127.0.0.2/8 dev lo # SLURM's address look-ups fail if 127.0.0.1 is the only one.

home=$(mktemp -d)
daemons=()
finish() {
    scancel --full --signal=KILL --user=root 2>/dev/null || true
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -rf "$home"
}
trap finish EXIT
chmod 755 "$home" # munged insists on it.

start() {
    "$@" >"$home/$1.log" 2>&1 &
    daemons+=($!)
}
await() {
    for _ in {1..600}; do
        if "$@" 2>/dev/null; then return; fi
        sleep 0.1
    done
    tail "$home"/*.log >&2
    exit 1
}
node_is_idle() { [[ $(sinfo --noheader --format=%T) == idle ]]; }

export SLURM_CONF=$home/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmUser=root
SlurmctldHost=localhost(127.0.0.1)
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/controller
SlurmctldPidFile=$home/controller.pid
SlurmdSpoolDir=$home/node
SlurmdPidFile=$home/node.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000 Features=fast
PartitionName=test Nodes=ALL Default=YES
PartitionName=other Nodes=ALL
CONF
mkdir "$home/controller" "$home/node"

mungekey --create --keyfile="$home/munge.key"
start munged --foreground --key-file="$home/munge.key" --socket="$home/munge.socket" \
    --pid-file="$home/munge.pid" --seed-file="$home/munge.seed"
await test -S "$home/munge.socket"
start slurmctld -D -c
start slurmd -D -N localhost
await node_is_idle

"$@"
