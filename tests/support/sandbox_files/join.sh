#!/bin/sh
# join.sh CGROUP... -- COMMAND...
set -eu
while [ "$1" != -- ]; do
    # A new cpuset of cgroup v1 is empty, and takes no process until it is filled.
    if [ -e "$1/cpuset.effective_cpus" ] && ! grep -q . "$1/cpuset.cpus"; then
        cat "$1/../cpuset.cpus" > "$1/cpuset.cpus"
        cat "$1/../cpuset.mems" > "$1/cpuset.mems"
    fi
    echo 0 > "$1/cgroup.procs"
    shift
done
shift
exec "$@"
