"""What the sources of GPU health have in common."""

from collections.abc import Callable

from msgspec.structs import replace

from accelplane_bus import Bus
from accelplane_devices.model import Scan


def with_faults(scan: Scan, fault_at: Callable[[str], str | None]) -> Scan:
    """`fault_at` is given a card's PCI address."""
    devices = (
        replace(device, fault=device.fault or fault_at(device.pci_address))
        if device.pci_address
        else device
        for device in scan.devices
    )
    return replace(scan, devices=tuple(devices))


class Contact:
    """Reports when a source stops answering, and when it answers again."""

    def __init__(self, bus: Bus, source: str, remedy: str) -> None:
        self._bus = bus
        self._source = source
        self._remedy = remedy
        self._silent: set[str | None] = set()

    def failed(self, reason: str, device: str | None = None) -> None:
        if device not in self._silent:
            self._silent.add(device)
            self._bus.report(
                "warning",
                "gpu.source_silent",
                source=self._source,
                device=device,
                reason=reason,
                remedy=self._remedy,
            )

    def answered(self, device: str | None = None) -> None:
        if device in self._silent:
            self._silent.remove(device)
            self._bus.report("info", "gpu.source_restored", source=self._source, device=device)
