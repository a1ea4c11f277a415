"""Moves devices between pools, so that none is ever booked under two names."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from accelplane_devices.model import Device, Finding, Scan
from accelplane_devices.pools import Pool, pooled_resource

Booked = Mapping[str, Mapping[str, set[str]]]
"""By device and resource, the ids in use."""


class Pooling:
    def __init__(self) -> None:
        self._offered: dict[tuple[str, str], str] = {}

    def apply(self, pools: Sequence[Pool], scan: Scan, booked: Booked, *, complete: bool) -> Scan:
        """Unless `booked` is `complete`, a device that it lacks may be held all the same."""
        devices, findings = [], list(scan.findings)
        before, self._offered = self._offered, {}
        for found in scan.devices:
            if found.pci_address is None:
                devices.append(found)
                continue
            wanted = pooled_resource(pools, found)
            held = {r: ids for r, ids in booked.get(found.name, {}).items() if r != wanted}
            last = before.get((found.name, found.resource), wanted)
            if held:
                # Only the ids in use stay on offer, or new pods could keep it there for ever.
                resource = min(held)
                ids = tuple(share for share in found.ids if share in held[resource])
                device = replace(found, resource=resource, ids=ids)
                findings.append(_waiting(found, wanted, f"pods hold it as {resource}"))
            elif last != wanted and not complete:
                device = replace(found, resource=last)
                findings.append(_waiting(found, wanted, "the kubelet has not said that it is free"))
            else:
                device = replace(found, resource=wanted)
            self._offered[found.name, found.resource] = device.resource
            devices.append(device)
        return Scan(tuple(devices), tuple(findings))


def _waiting(device: Device, wanted: str, why: str) -> Finding:
    return Finding(
        device=device.name,
        pci_address=device.pci_address,
        code="awaiting_release",
        reason=f"it is to be offered as {wanted}, but {why}",
        remedy="none needed; it moves once no pod holds it",
        level="info",
    )
