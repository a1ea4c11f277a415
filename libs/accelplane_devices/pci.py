"""PCI functions as sysfs shows them. Standard library only."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from accelplane_devices import sysfs
from accelplane_devices.host import Host

INTEL = "0x8086"
BUS = "/sys/bus/pci/devices"
ADDRESS = r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]"

_ADDRESS = re.compile(ADDRESS)
_ID = re.compile(r"(?:0x)?([0-9a-f]{4})")
_DECIMAL_ID = re.compile(r"[1-9][0-9]{4}")


def normalise_id(value: str | int) -> str:
    """A vendor or device id as sysfs spells it, `0x56c0`. Raises ValueError for anything else."""
    text = f"{value:04x}" if isinstance(value, int) else value.strip().lower()
    if _DECIMAL_ID.fullmatch(text):  # what a YAML tool such as Helm makes of a bare 0x56c0
        text = f"{int(text):04x}"
    match = _ID.fullmatch(text)
    if not match or isinstance(value, bool):
        raise ValueError(f"{str(value)[:48]!r} is not a PCI id; use four hex digits, as in 0x56c0")
    return f"0x{match[1]}"


@dataclass(frozen=True)
class Function:
    """A PCI function's directory. Its readers raise `SysfsError`."""

    path: Path
    address: str | None

    @classmethod
    def behind(cls, link: Path) -> "Function":
        """The function that a link such as `device` or `physfn` leads to."""
        path = sysfs.resolve(link) if sysfs.inode(link) else link
        return cls(path, path.name if _ADDRESS.fullmatch(path.name) else None)

    @classmethod
    def above(cls, path: Path) -> "Function | None":
        """The nearest function among the ancestors of a sysfs directory."""
        for parent in sysfs.resolve(path).parents:
            if _ADDRESS.fullmatch(parent.name):
                return cls(parent, parent.name)
        return None

    def vendor(self) -> str:
        return self._id("vendor")

    def model(self) -> str:
        return self._id("device")

    def known_model(self) -> str | None:
        """The device id, where the caller can do without it."""
        try:
            return self.model()
        except sysfs.SysfsError:
            return None

    def device_class(self) -> int:
        return sysfs.read_hex(self.path / "class")

    def kind(self) -> int | None:
        """Class and subclass, such as 0x0300 for a VGA controller, if they can be read."""
        device_class = sysfs.parse_number(sysfs.peek(self.path / "class"))
        return None if device_class is None else device_class >> 8

    def driver(self) -> str | None:
        return sysfs.link_name(self.path / "driver")

    def physical(self) -> "Function | None":
        """The physical function, if this is a virtual function and the host shows its parent."""
        link = self.path / "physfn"
        return Function.behind(link) if sysfs.inode(link) else None

    def _id(self, file: str) -> str:
        text = sysfs.read(self.path / file)
        try:
            return normalise_id(text)
        except ValueError:
            raise sysfs.unexpected(self.path / file, text, "a PCI id") from None


class Listed(NamedTuple):
    """An Intel function on the bus, with the ids that it keeps for as long as it is there."""

    function: Function
    address: str
    model: str
    kind: int | None


def intel_functions(host: Host) -> tuple[Listed, ...]:
    """Every Intel function whose ids can be read, by address."""
    known, _ = _read_bus(host)
    return tuple(listed for address in sorted(known) if (listed := known[address]))


def unidentified_functions(host: Host) -> list[Function]:
    """Those that may be Intel's, and whose vendor or device id cannot be read."""
    return _read_bus(host)[1]


def _read_bus(host: Host) -> tuple[dict[str, Listed | None], list[Function]]:
    """A server has hundreds of functions and every family asks on every scan, so the ids are read
    again only when the bus's entries have changed or some could not be read.
    """
    bus = host.path(BUS)
    sysfs.note_entries(bus)
    try:
        with os.scandir(bus) as entries:
            inodes = {entry.name: entry.inode() for entry in entries}
        version = (os.stat(bus).st_mtime_ns, inodes)
    except OSError:
        return {}, []
    known: dict[str, Listed | None]
    known_version, known = host.memo.get(BUS, (None, {}))
    known = dict(known) if known_version == version else {}
    unreadable = []
    for address in sorted(filter(_ADDRESS.fullmatch, inodes.keys() - known.keys())):
        function = Function(bus / address, address)
        try:
            known[address] = _identify(function, address) if function.vendor() == INTEL else None
        except sysfs.SysfsError:
            unreadable.append(function)
    host.memo[BUS] = (version, known)
    return known, unreadable


def _identify(function: Function, address: str) -> Listed:
    return Listed(function, address, function.model(), function.kind())
