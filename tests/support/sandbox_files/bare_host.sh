#!/bin/sh
# bare_host.sh FOLDER COMMAND...
# Runs the container runtime, and so every OCI hook, on a host as bare as a container OS: busybox,
# the runtime and the libraries that it needs. There is no Python. Start it in a new mount
# namespace that follows the sandbox's.
set -eu
folder=$1
shift
root=$(mktemp -d -p /usr)
mount -t tmpfs -o mode=755 tmpfs $root
mkdir -p $root/usr/bin $root/usr/lib $root/tmp $root/var $root/old
ln -s usr/bin $root/bin
ln -s usr/lib $root/lib
ln -s ../run $root/var/run

share() {
    mkdir -p "$root${1%/*}"
    if [ -d "$1" ]; then mkdir -p "$root$1"; else touch "$root$1"; fi
    mount --rbind "$1" "$root$1"
}

programs="/usr/bin/containerd /usr/bin/containerd-shim-runc-v2 /usr/sbin/runc"
libraries=$(ldd $programs /usr/lib/cni/bridge | grep -o '[[:space:]]/[^ ]*' | sort -u)
for path in $programs $libraries /usr/bin/busybox /usr/lib/cni \
    /dev /etc /opt /proc /run /srv /sys /var/lib /var/log "$folder"; do
    share "$path"
done

cd $root
pivot_root . old
/usr/bin/busybox umount -l /old
/usr/bin/busybox --install -s /usr/bin
/usr/bin/mount --make-rshared /
PATH=/usr/sbin:/usr/bin exec "$@"
