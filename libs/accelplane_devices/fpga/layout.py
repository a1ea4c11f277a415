"""Where the DFL and OPAE drivers put a card's ports and its management engine (FME).

Everything is found through sysfs alone. The readers raise `SysfsError`. Standard library only,
as the programming hook uses this too.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from accelplane_devices import pci, sysfs
from accelplane_devices.host import Host
from accelplane_devices.sysfs import SysfsError

FPGA_CLASS = 0x120000

_NUMBER = r"\.[0-9]+"
_ID = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True)
class Layout:
    """All but `name`, `driver` and `class_name` are regular expressions for path components."""

    name: Literal["dfl", "opae"]
    driver: str
    class_name: str
    card: str
    port: str
    fme: str
    interface_id: tuple[str, ...]


DFL = Layout(
    name="dfl",
    driver="dfl-pci",
    class_name="fpga_region",
    card="region[0-9]+",
    port="dfl-port" + _NUMBER,
    fme="dfl-fme" + _NUMBER,
    interface_id=("dfl-fme-region" + _NUMBER, "fpga_region", "region[0-9]+", "compat_id"),
)
OPAE = Layout(
    name="opae",
    driver="intel-fpga-pci",
    class_name="fpga",
    card="intel-fpga-dev" + _NUMBER,
    port="intel-fpga-port" + _NUMBER,
    fme="intel-fpga-fme" + _NUMBER,
    interface_id=("pr", "interface_id"),
)
LAYOUTS = (DFL, OPAE)


def normalise(identifier: str) -> str:
    """An interface id or AFU id without white space and dashes, in lower case."""
    return identifier.strip().replace("-", "").lower()


@dataclass(frozen=True)
class Part:
    """A port or an FME. `path` is its sysfs directory, host root included."""

    layout: Layout
    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def node(self) -> str:
        """The host's path of its device node."""
        return f"/dev/{self.name}"

    def function(self) -> pci.Function:
        """Its PCI function, checked to be an FPGA's."""
        function = pci.Function.above(self.path)
        if function is None:
            raise SysfsError(f"{self.path} is not under a PCI device")
        function.vendor()
        function.model()
        if (found := function.device_class()) != FPGA_CLASS:
            raise SysfsError(
                f"{function.address} has PCI class {found:#08x}, not an FPGA's {FPGA_CLASS:#08x}"
            )
        return function


class Fme(Part):
    def interface_id(self) -> str:
        return _read_id(_only(self.path, self.layout.interface_id, "interface id"))


class Port(Part):
    def afu_id(self) -> str:
        return _read_id(self.path / "afu_id")

    def number(self) -> int:
        """Its number on the card, which the FME's ioctls take."""
        return sysfs.read_number(self.path / "id")

    def fme(self) -> Fme:
        """The card's FME, which for a port on a virtual function is on the physical one."""
        function = self.function()
        owner = function.physical() or function
        patterns = (self.layout.class_name, self.layout.card, self.layout.fme)
        return Fme(self.layout, _only(owner.path, patterns, "FME"))


def list_ports(host: Host) -> list[Port]:
    return [Port(each, path) for each in LAYOUTS for path in _in_cards(host, each, each.port)]


def list_fmes(host: Host) -> list[Fme]:
    return [Fme(each, path) for each in LAYOUTS for path in _in_cards(host, each, each.fme)]


def find_port(host: Host, name: str) -> Port | None:
    return _named(list_ports(host), name)


def find_fme(host: Host, name: str) -> Fme | None:
    return _named(list_fmes(host), name)


_Part = TypeVar("_Part", bound=Part)


def _named(parts: list[_Part], name: str) -> _Part | None:
    return next((part for part in parts if part.name == name), None)


def _in_cards(host: Host, layout: Layout, pattern: str) -> list[Path]:
    found = sysfs.matches(host.path(f"/sys/class/{layout.class_name}"), layout.card, pattern)
    found.sort(key=lambda path: sysfs.natural(path.name))
    return [sysfs.resolve(path.parent) / path.name for path in found]


def _only(directory: Path, patterns: tuple[str, ...], what: str) -> Path:
    found = sysfs.matches(directory, *patterns)
    if len(found) != 1:
        raise SysfsError(f"expected one {what} under {directory}, found {len(found)}")
    return found[0]


def _read_id(path: Path) -> str:
    text = sysfs.read(path)
    if not _ID.fullmatch(identifier := normalise(text)):
        raise sysfs.unexpected(path, text, "an id of 32 hex digits")
    return identifier
