"""Copies what the scans read, and nothing that is not listed here.

Only files under /sys are read. A device node or a program becomes an empty file with its mode.
"""

import os
import posixpath
import stat

from accelplane_devices import pci, sysfs
from accelplane_devices.bundle.tree import TOP_FOLDERS, File, Folder, Link, Tree
from accelplane_devices.fpga.family import HOOK_PATH
from accelplane_devices.fpga.layout import LAYOUTS
from accelplane_devices.host import Host

# Each step of a path is a regular expression, and `N` stands for a number.
_OF_A_FUNCTION = (
    "vendor|device|class|revision|resource|numa_node|local_cpulist|driver|driver_override",
    "sriov_numvfs|sriov_totalvfs|physfn|virtfnN",
    "iommu_group/name",
    "qat/state|cfg_services",
    "uio/uioN/device",
    "drm/[A-Za-z0-9]+",
    "drm/cardN/lmem_total_bytes|gt/gtN",
    "tileN/physical_vram_size_bytes",
    r".*\.mei-.*/mei/meiN",
)
_CLASS_DEVICES = "sys/class/drm|accel|dlb2/cardN|accelN|dlbN/device"
_OF_THE_HOST = (
    f"{_CLASS_DEVICES}/vendor|device|driver",
    "sys/class/uio/uioN",
    "sys/bus/dsa/devices/dsaN|iaxN/state",
    r"sys/bus/dsa/devices/dsaN|iaxN/wqN\.N/state|size|mode|type",
    "sys/kernel/debug/qat_.*/dev_cfg|heartbeat/status",
    "sys/devices/system/node/nodeN/x86/sgx_total_bytes",
    r"dev/sgx_enclave|sgx_provision|dxg|uioN|dlbN|meiN|(dfl|intel-fpga)-(port|fme)\.N",
    "dev/dri/cardN|renderDN|by-path/pci-.*",
    r"dev/accel|dsa|iax|vfio/accelN|wqN\.N|(noiommu-)?N|vfio",
    HOOK_PATH.lstrip("/"),
    *(
        f"sys/class/{each.class_name}/{each.card}/{rest}"
        for each in LAYOUTS
        for rest in (f"{each.port}/afu_id|id", f"{each.fme}/{'/'.join(each.interface_id)}")
    ),
)
_MAX_LINKS = 16
_MAX_FILE_BYTES = 256 * 1024


def capture(host: Host) -> Tree:
    copy = _Copy(host)
    functions = [listed.function for listed in pci.intel_functions(host)]
    for function in functions + pci.unidentified_functions(host):
        for pattern in _OF_A_FUNCTION:
            copy.matching(f"sys/bus/pci/devices/{function.address}/{pattern}")
        copy.matching(f"sys/bus/pci/drivers/.*/{function.address}")
    for pattern in _OF_THE_HOST:
        copy.matching(pattern)
    for link in sysfs.matches(host.path("/dev/char"), "[0-9]+:[0-9]+"):
        if (sysfs.link_name(link) or "").startswith("wq"):
            copy.matching(f"dev/char/{link.name}")
    return copy.tree


class _Copy:
    def __init__(self, host: Host) -> None:
        self.tree: Tree = {}
        self._host = host
        self._listings: dict[tuple[str, str], list[str]] = {}

    def matching(self, pattern: str) -> None:
        """Takes each step that exists, so that a missing file is missing from the same folder."""
        folders = [""]
        for step in pattern.replace("N", "[0-9]+").split("/"):
            found = (
                self._take(posixpath.join(folder, name))
                for folder in folders
                for name in self._names(folder, step)
            )
            folders = [path for path in found if path is not None]

    def _names(self, folder: str, step: str) -> list[str]:
        if (key := (folder, step)) not in self._listings:
            self._listings[key] = sysfs.names(self._host.path(folder), step)
        return self._listings[key]

    def _take(self, path: str, links: int = 0) -> str | None:
        """Copies `path`, and for a link what it leads to. Returns the folder that it is, if any."""
        if path not in self.tree:
            try:
                self.tree[path] = self._entry(path)
            except OSError:
                return None
        entry = self.tree[path]
        if not isinstance(entry, Link):
            return path if isinstance(entry, Folder) else None
        steps = _destination(path, entry.target).split("/")
        if links == _MAX_LINKS or steps[0] != path.partition("/")[0] or steps[0] not in TOP_FOLDERS:
            return None
        folder: str | None = ""
        for step in steps:
            if folder is not None:
                place = posixpath.join(folder, step)
                folder = self._take(place, links + 1) if self._may_follow(place) else None
        return folder

    def _may_follow(self, path: str) -> bool:
        """A link must not bring in the content of a file that is not on the list."""
        return (
            path in self.tree or not path.startswith("sys/") or os.path.isdir(self._host.path(path))
        )

    def _entry(self, path: str) -> Folder | File | Link:
        source = self._host.path(path)
        mode = source.lstat().st_mode
        if stat.S_ISLNK(mode):
            parent, name = posixpath.split("/" + _destination(path, os.readlink(source)))
            way = posixpath.relpath(parent, posixpath.dirname("/" + path))
            return Link(posixpath.join(way, name).removeprefix("./").rstrip("/") or ".")
        if stat.S_ISDIR(mode):
            return Folder(mode & 0o777)
        if not path.startswith("sys/"):
            return File(mode=mode & 0o777)
        try:
            text = sysfs.read_optional(source, limit=_MAX_FILE_BYTES) or ""
        except sysfs.SysfsError:
            return Folder()  # which cannot be read either
        return File(f"{text}\n".encode())


def _destination(link: str, target: str) -> str:
    """Where a link leads, as the host itself would see it."""
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(link), target)).lstrip("/")
