"""How a scan collects its result, so that one bad device costs a finding and nothing more."""

import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

from accelplane_devices import pci
from accelplane_devices.host import Host
from accelplane_devices.model import Device, Finding, Scan
from accelplane_devices.sysfs import SysfsError, inode, natural

Level = Literal["info", "warning"]


class NotOffered(Exception):
    """Raised inside `Survey.examining` to turn the device under examination into a finding."""

    def __init__(self, code: str, reason: str, remedy: str, level: Level = "warning") -> None:
        super().__init__(reason)
        self.code, self.remedy = code, remedy
        self.level: Level = level


class Survey:
    def __init__(self) -> None:
        self.devices: list[Device] = []
        self.findings: list[Finding] = []

    @contextmanager
    def examining(self, device: str, pci_address: str | None = None) -> Iterator[None]:
        """Ends the block with a finding if it raises `NotOffered` or `SysfsError`."""
        try:
            yield
        except NotOffered as refusal:
            self.refuse(device, pci_address, refusal)
        except SysfsError as error:
            remedy = "look in `dmesg` for the driver's errors, then reset or rebind the device"
            self.refuse(device, pci_address, NotOffered("unreadable", str(error), remedy))

    def refuse(self, device: str, pci_address: str | None, refusal: NotOffered) -> None:
        self.findings.append(
            Finding(
                device=device,
                pci_address=pci_address,
                code=refusal.code,
                reason=str(refusal),
                remedy=refusal.remedy,
                level=refusal.level,
            )
        )

    def unexplained(self, functions: Iterable[pci.Listed]) -> list[pci.Listed]:
        """Those of `functions` that are neither offered nor the subject of a finding."""
        told = {d.pci_address for d in self.devices} | {f.pci_address for f in self.findings}
        return [listed for listed in functions if listed.address not in told]

    def explain_rest(
        self, functions: Iterable[pci.Listed], drivers: Collection[str], expected: str
    ) -> None:
        """Says why each unexplained function lacks the `expected` thing that `drivers` create."""
        for listed in self.unexplained(functions):
            with self.examining(listed.address, listed.address):
                driver = require_driver(listed.function, drivers)
                raise NotOffered(
                    "not_initialised",
                    f"it is bound to {driver}, which has made no {expected} for it",
                    f"look in `dmesg` for errors from {driver}, such as missing firmware",
                )

    def result(self) -> Scan:
        return Scan(
            tuple(sorted(self.devices, key=lambda d: (d.resource, natural(d.name)))),
            tuple(sorted(self.findings, key=lambda f: (natural(f.device), f.code))),
        )


def require_driver(function: pci.Function, drivers: Collection[str]) -> str:
    driver = function.driver()
    wanted = " or ".join(drivers)
    if driver is None:
        commands = " or ".join(f"`modprobe {name}`" for name in drivers)
        raise NotOffered(
            "no_driver",
            "no driver is bound to it",
            f"load the driver with {commands}; if it is loaded, `dmesg` says why it did not bind, "
            "or the kernel is too old for this device",
        )
    if driver not in drivers:
        raise NotOffered(
            "other_driver",
            f"it is bound to {driver}, not to {wanted}",
            f"unless it is meant for {driver}, write {function.address} to that driver's `unbind`, "
            f"clear the device's `driver_override` and bind it to {wanted}",
            "info" if driver == "vfio-pci" else "warning",  # set aside for a virtual machine
        )
    return driver


def has_node(host: Host, node: str) -> bool:
    return (found := inode(host.path(node))) is not None and found.kind != stat.S_IFDIR


def require_nodes(host: Host, *nodes: str) -> tuple[str, ...]:
    if missing := [node for node in nodes if not has_node(host, node)]:
        raise no_device_node(*missing)
    return nodes


def no_device_node(*nodes: str) -> NotOffered:
    return NotOffered(
        "no_device_node",
        f"there is no device node {' or '.join(nodes)}",
        "if the host has it, mount the host's /dev into the agent's container; "
        "otherwise reload or rebind the device's driver, which creates it",
    )


def pf_with_vfs(count: int) -> NotOffered:
    return NotOffered(
        "pf_with_vfs",
        f"it is a physical function whose {count} virtual function(s) are used in its place",
        "none needed; to offer the whole device, write 0 to its `sriov_numvfs`",
        "info",
    )


def unknown_id(model: str, family: str) -> NotOffered:
    return NotOffered(
        "unknown_id",
        f"its device id {model} is not a known {family.upper()} id",
        f"if it is one, add {model} to `{family}.extraIds` in the agent's config",
    )
