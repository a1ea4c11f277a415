"""Which NUMA nodes a device is attached to, for the kubelet's topology manager."""

import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from accelplane_devices import sysfs
from accelplane_devices.host import Host

_DEVICE_KINDS = {stat.S_IFCHR: "char", stat.S_IFBLK: "block"}
_NODE_LIST = re.compile(r"[0-9]{1,5}(,[0-9]{1,5})*")


def numa_nodes(host: Host, nodes: Iterable[str], own: Path | None = None) -> tuple[int, ...] | None:
    """The NUMA nodes of a device: empty if it belongs to none, None if that cannot be told.

    They are found from its device `nodes`. Where those tell nothing, because they are plain files
    or the host has no `/sys/dev` links for them, they come from `own`, its sysfs directory.
    """
    devices = sysfs.resolve(host.path("/sys/devices"))
    starts = [start for node in nodes if (start := _sysfs_directory(host, node))]
    found = _union(host, devices, starts)
    if not found and own is not None:
        from_own = _union(host, devices, [own])
        return found if from_own is None else from_own
    return found


def _sysfs_directory(host: Host, node: str) -> Path | None:
    found = sysfs.inode(host.path(node))
    if found is None or found.kind not in _DEVICE_KINDS:
        return None
    return host.path(f"/sys/dev/{_DEVICE_KINDS[found.kind]}/{found.number}")


def _union(host: Host, devices: Path, starts: list[Path]) -> tuple[int, ...] | None:
    answers: list[list[int]] = []
    pending, seen = list(starts), set()
    while pending:
        directory = sysfs.resolve(pending.pop())
        if directory in seen or not sysfs.is_directory(directory):
            continue
        seen.add(directory)
        pending += _members(host, devices, directory)
        if (answer := _climb(devices, directory)) is not None:
            answers.append(answer)
    return tuple(sorted({node for answer in answers for node in answer})) if answers else None


def _members(host: Host, devices: Path, directory: Path) -> Iterator[Path]:
    """The real devices that a virtual one stands for."""
    yield from sysfs.matches(directory / "slaves", ".+")
    if directory.parent == devices / "virtual/vfio":
        group = directory.name.removeprefix("noiommu-")
        yield from sysfs.matches(host.path(f"/sys/kernel/iommu_groups/{group}/devices"), ".+")


def _climb(devices: Path, directory: Path) -> list[int] | None:
    # A `numa_node` with no CPU list beside it may be a socket id, so only the list ends the climb.
    try:
        while directory.is_relative_to(devices) and directory != devices:
            if sysfs.read_optional(directory / "local_cpulist"):
                text = sysfs.read_optional(directory / "numa_node")
                if text in (None, "-1"):
                    return []
                return list(map(int, text.split(","))) if _NODE_LIST.fullmatch(text) else None
            directory = directory.parent
    except sysfs.SysfsError:
        return None
    return []
