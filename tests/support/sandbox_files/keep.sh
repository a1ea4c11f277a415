#!/bin/sh
# keep.sh FOLDER HARDWARE PACKAGES CGROUP...
# Runs outside the sandbox. The sandbox lives until stdin closes, which also happens when the test
# run is killed; the kernel then ends its processes and mounts, and only the cgroups are left.
folder=$1 hardware=$2 packages=$3
shift 3

if mkdir "$@"; then
    unshare --net --mount --pid --uts --ipc --fork --kill-child --propagation private \
        sh "$(dirname "$0")/join.sh" "$@" -- \
        unshare --cgroup sh "$(dirname "$0")/init.sh" "$folder" "$hardware" "$packages"
fi

for _ in $(seq 100); do
    left=
    for cgroup; do
        [ ! -d "$cgroup" ] || find "$cgroup" -depth -type d -delete || left=$cgroup
    done
    [ -n "$left" ] || exit 0
    sleep 0.1
done
exit 1
