#!/bin/bash
# two_hosts.sh MPIEXEC ARGUMENT...   Runs MPICH's mpiexec, as root, across two throwaway hosts.
# Each host is a network, host-name, IPC and mount namespace; one virtual cable joins them, and
# nothing else. The second has its own /dev/shm, and its own $NODE_LOCAL_FOLDER if that is set.
set -euo pipefail

case ${1:-} in
--inside) shift ;;
-x) # mpiexec calls this script in place of ssh: -x HOST COMMAND...
    [[ $2 == 10.0.0.2 ]] || exec bash -c "${*:3}"
    exec nsenter --target "$SECOND_HOST" --net --uts --ipc --mount bash -c "${*:3}"
    ;;
*) exec unshare --net --uts --mount bash "$0" --inside "$@" ;;
esac

unshare --net --uts --ipc --mount sleep infinity >&- 2>&- &
export SECOND_HOST=$!
trap 'kill "$SECOND_HOST"' EXIT
until [[ $(<"/proc/$SECOND_HOST/comm") == sleep ]]; do sleep 0.01; done
second() { nsenter --target "$SECOND_HOST" --net --uts --ipc --mount "$@"; }

mount -t sysfs none /sys # MPI looks there for the host's own network devices.
second mount -t sysfs none /sys
hostname first
second hostname second
for folder in /dev/shm ${NODE_LOCAL_FOLDER:+"$NODE_LOCAL_FOLDER"}; do
    second mount -t tmpfs none "$folder"
done
ip link add cable type veth peer name cable netns "$SECOND_HOST"
ip address add 10.0.0.1/24 dev cable
second ip address add 10.0.0.2/24 dev cable
for link in lo cable; do
    ip link set "$link" up
    second ip link set "$link" up
done
state=/sys/class/net/cable/operstate
until [[ $(<$state) == up && $(second cat $state) == up ]]; do sleep 0.05; done

"$1" -launcher ssh -launcher-exec "$0" -iface cable -hosts 10.0.0.1,10.0.0.2 "${@:2}"
