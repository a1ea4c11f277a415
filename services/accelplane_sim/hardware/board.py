"""What the kernel and udev do for one device, written down so that it can be undone."""

import itertools
import os
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

import msgspec

MAJOR = 120
"""Linux reserves it for local use, so a fake node leads to no real driver."""

PCI_ROOT = "sys/devices/pci0000:00"
_FIRST_BUS = 3
_CPUS_PER_NODE = 8


class Footprint(msgspec.Struct, kw_only=True):
    """All that a device has on the machine. Paths are relative to the machine's root."""

    mknod: bool
    numbers: dict[str, list[int]] = {}
    paths: list[str] = []
    """Directories and links, in the order in which they were made."""
    nodes: dict[str, int] = {}
    """Device nodes and their minor numbers."""
    fault_files: dict[str, str] = {}
    """What these files hold while the device has failed."""
    fault_nodes: list[str] = []
    """The nodes that are gone while the device has failed."""


class Board:
    """Builds one device's sysfs. What makes it visible waits for `announce`."""

    def __init__(self, root: Path, others: Iterable[Footprint], *, mknod: bool) -> None:
        self.footprint = Footprint(mknod=mknod)
        self._root = root
        self._footprints = [*others, self.footprint]
        self._links: dict[str, str] = {}
        self._shared_nodes: dict[str, int] = {}

    def claim(self, pool: str, first: int = 0) -> int:
        """The lowest number that no device has from `pool`."""
        taken = {number for each in self._footprints for number in each.numbers.get(pool, ())}
        number = next(n for n in itertools.count(first) if n not in taken)
        self.footprint.numbers.setdefault(pool, []).append(number)
        return number

    def files(self, directory: str, files: Mapping[str, object]) -> None:
        (self._root / directory).mkdir(parents=True, exist_ok=True)
        for name, value in files.items():
            path = self._root / directory / name
            if "/" in name:
                path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{value}\n")

    def own(self, directory: str, files: Mapping[str, object]) -> None:
        """As `files`, for a directory that goes when the device does."""
        self.footprint.paths.append(directory)
        self.files(directory, files)

    def link(self, path: str, target: str) -> None:
        """A relative link inside a directory that the device owns."""
        link = self._root / path
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # a runtime makes a directory where a mount's source is missing
            link.rmdir()
        link.unlink(missing_ok=True)
        parent = PurePosixPath("/", target).parent  # the kernel's links always end in a name
        way = os.path.relpath(parent, PurePosixPath("/", path).parent)
        link.symlink_to(PurePosixPath(way, PurePosixPath(target).name))

    def publish(self, directory: str, target: str, name: str | None = None) -> None:
        """A link to `target` in a directory that all devices share, such as `sys/class/drm`."""
        self._links[f"{directory}/{name or PurePosixPath(target).name}"] = target

    def character_device(self, directory: str, node: str) -> None:
        """Gives a sysfs directory its number, and the device node `node`."""
        minor = self.claim("minor", 1)
        self.files(directory, {"dev": f"{MAJOR}:{minor}"})
        self.publish("sys/dev/char", directory, f"{MAJOR}:{minor}")
        self.publish("dev/char", node, f"{MAJOR}:{minor}")
        self.footprint.nodes[node] = minor

    def pci_card(self, model: str, device_class: int, numa_node: int, driver: str | None) -> str:
        """A physical function on a bus of its own. Returns its directory."""
        bus = self.claim("bus", _FIRST_BUS)
        domain, bus = divmod(bus, 256)
        address = f"{domain:04x}:{bus:02x}:00.0"
        return self._function(address, model, device_class, numa_node, driver)

    def virtual_functions(
        self, parent: str, model: str, driver: str | None, *, count: int, total: int
    ) -> list[str]:
        """Makes `parent` capable of SR-IOV, with `count` functions enabled."""
        self.files(parent, {"sriov_numvfs": count, "sriov_totalvfs": max(count, total)})
        device_class = int((self._root / parent / "class").read_text(), 16)
        numa_node = int((self._root / parent / "numa_node").read_text())
        bus = PurePosixPath(parent).name.rpartition(":")[0]
        functions = []
        for index in range(count):
            address = "{}:{:02x}.{}".format(bus, *divmod(index + 1, 8))
            functions.append(self._function(address, model, device_class, numa_node, driver))
            self.link(f"{functions[-1]}/physfn", parent)
            self.link(f"{parent}/virtfn{index}", functions[-1])
        return functions

    def driver(self, name: str) -> str:
        """Loads a PCI driver. Like a kernel module, it outlasts its devices."""
        directory = f"sys/bus/pci/drivers/{name}"
        if not (self._root / directory).exists():
            self.files(directory, dict.fromkeys(("bind", "unbind", "new_id"), ""))
        return directory

    def announce(self) -> None:
        """Lists the device on its buses and classes, then creates its nodes."""
        for path in sorted(self._links, key=lambda path: not path.startswith("sys/")):
            self.footprint.paths.append(path)
            self.link(path, self._links[path])
        for node, minor in (self._shared_nodes | self.footprint.nodes).items():
            make_node(self._root / node, minor, mknod=self.footprint.mknod)

    def _function(
        self, address: str, model: str, device_class: int, numa_node: int, driver: str | None
    ) -> str:
        directory = f"{PCI_ROOT}/{address}"
        first_cpu = max(numa_node, 0) * _CPUS_PER_NODE
        self.own(
            directory,
            {
                "vendor": "0x8086",
                "device": model,
                "class": f"{device_class:#08x}",
                "numa_node": numa_node,
                "local_cpulist": f"{first_cpu}-{first_cpu + _CPUS_PER_NODE - 1}",
                "driver_override": driver if driver == "vfio-pci" else "(null)",
            },
        )
        number = self.claim("iommu_group")
        group = f"sys/kernel/iommu_groups/{number}"
        self.own(group, {})
        self.link(f"{group}/devices/{address}", directory)
        self.link(f"{directory}/iommu_group", group)
        self.publish("sys/bus/pci/devices", directory)
        if driver:
            self.link(f"{directory}/driver", self.driver(driver))
            self.publish(self.driver(driver), directory)
        if driver == "vfio-pci":
            self._vfio_group(number)
        return directory

    def _vfio_group(self, number: int) -> None:
        directory = f"sys/devices/virtual/vfio/{number}"
        self.own(directory, {})
        self.publish("sys/class/vfio", directory)
        self.character_device(directory, f"dev/vfio/{number}")
        if not self._shared_nodes:
            container = "sys/devices/virtual/misc/vfio"
            self.files(container, {"dev": f"{MAJOR}:0"})
            self.link(f"sys/dev/char/{MAJOR}:0", container)
            self._shared_nodes["dev/vfio/vfio"] = 0


def make_node(path: Path, minor: int, *, mknod: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        if mknod:
            os.mknod(path, stat.S_IFCHR | 0o660, os.makedev(MAJOR, minor))
        else:
            path.touch(0o660, exist_ok=False)
