#!/bin/sh
# init.sh FOLDER HARDWARE PACKAGES
# The first process of the new namespaces. It prints its pid on the host once all is in place.
set -eu
folder=$1 hardware=$2 packages=$3
[ $$ = 1 ] || { echo "init.sh must only run in new namespaces" >&2; exit 1; }
read -r host_pid _ < /proc/self/stat
cgroups=$(grep -E '^[^ ]+ /sys/fs/cgroup[^ ]* cgroup2? ' /proc/self/mounts)

overlay() {
    mkdir -p "/run/overlays$1/upper" "/run/overlays$1/work"
    mount -t overlay overlay "$1" \
        -o "lowerdir=$2,upperdir=/run/overlays$1/upper,workdir=/run/overlays$1/work"
}

on_disk() {
    mkdir -p "$folder$1" "$1"
    mount --bind "$folder$1" "$1"
}

# Files: whatever is written to the usual places stays in the sandbox.
mount -t tmpfs -o mode=755 tmpfs /run
overlay /usr "$(echo "$packages:" | sed 's|:|/usr:|g')/usr"
echo "$packages" | tr : '\n' | while read -r package; do
    for name in bin sbin lib; do # these are links into /usr, which some packages do not know yet
        [ ! -d "$package/$name" ] || cp -a "$package/$name/." /usr/$name
    done
done
for path in /etc /opt /srv /var/lib; do overlay $path $path; done
for path in /var/log /var/lib/kubelet /var/lib/containerd /var/lib/docker; do on_disk $path; done
for name in iptables iptables-save iptables-restore ip6tables; do
    ln -sf xtables-nft-multi /usr/sbin/$name
done

# Kernel settings: read-only but for our own network. The kubelet insists on these values.
mount -t proc proc /proc
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$(mktemp -p /run)
    echo "${setting#*=}" > "$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
done

# Hardware: the real sysfs read-only, or else a simulated machine's sys/ and dev/.
umount --recursive /sys/fs/cgroup
mkdir /run/sysfs
mount -t sysfs -o ro sysfs /run/sysfs
if [ -z "$hardware" ]; then
    mount --bind /run/sysfs /sys
else
    mkdir -p "$hardware/dev/pts" "$hardware/dev/shm"
    for path in fs/cgroup devices/system/cpu firmware; do mkdir -p "$hardware/sys/$path"; done
    for name in null zero full random urandom tty kmsg; do cp -a /dev/$name "$hardware/dev"; done
    ln -s pts/ptmx "$hardware/dev/ptmx"
    ln -s /proc/self/fd "$hardware/dev/fd"
    mount --bind "$hardware/dev" /dev
    mount -o remount,bind,dev /dev
    mount -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts
    mount -t tmpfs tmpfs /dev/shm
    mount --bind "$hardware/sys" /sys
    mount --bind /run/sysfs/devices/system/cpu /sys/devices/system/cpu
fi

# Cgroups: mounted again, so that our own are the roots.
mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
echo "$cgroups" | while read -r _ path type options _; do
    mkdir -p "$path"
    mount -t "$type" -o "$(echo "$options" | sed 's/,release_agent=[^,]*//')" "$type" "$path"
done
for root in /sys/fs/cgroup /sys/fs/cgroup/unified; do
    [ -e $root/cgroup.controllers ] || continue
    # In cgroup v2, only a cgroup with no process of its own can hand controllers down.
    mkdir $root/init
    echo 0 > $root/init/cgroup.procs
    for name in $(cat $root/cgroup.controllers); do echo "+$name" > $root/cgroup.subtree_control; done
done

mount --make-rshared /
busybox hostname sandbox
busybox ip link set lo up
echo "$host_pid"
exec tini-static -- cat
