"""A family's state in the form that others read: on the bus, and as metrics."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple, get_args

from accelplane_api.inventory import FamilyInventory, FamilyState, InventoryDevice, InventoryFinding
from accelplane_devices.model import Scan
from accelplane_runtime.metrics import Labels, Metrics


class Status(NamedTuple):
    state: FamilyState
    reason: str | None = None
    remedy: str | None = None


def inventory_of(
    family: str, status: Status, settings: dict[str, object], scan: Scan
) -> FamilyInventory:
    return FamilyInventory(
        family=family,
        state=status.state,
        reason=status.reason,
        remedy=status.remedy,
        settings=settings,
        devices=tuple(
            InventoryDevice(
                name=device.name,
                resource=device.resource,
                shares=len(device.ids),
                healthy=device.fault is None,
                reason=device.fault,
                nodes=device.nodes,
                numa_nodes=device.numa_nodes or (),
                pci_address=device.pci_address,
                model=device.model,
                driver=device.driver,
                memory_bytes=device.memory_bytes,
                attributes=device.attributes,
            )
            for device in scan.devices
        ),
        findings=tuple(
            InventoryFinding(
                device=finding.device,
                pci_address=finding.pci_address,
                code=finding.code,
                reason=finding.reason,
                remedy=finding.remedy,
                level=finding.level,
            )
            for finding in scan.findings
        ),
    )


def add_gauges(metrics: Metrics, inventories: Callable[[], Iterable[FamilyInventory]]) -> None:
    """A process that stands by counts no devices, so that sums over a node stay right."""

    def ours() -> Iterable[FamilyInventory]:
        return (each for each in inventories() if each.state != "standing_by")

    def count(weight: Callable[[InventoryDevice], int]) -> Counter[Labels]:
        totals = Counter[Labels]()
        for device in (device for each in ours() for device in each.devices):
            totals[device.resource, "healthy"] += weight(device) * device.healthy
            totals[device.resource, "unhealthy"] += weight(device) * (not device.healthy)
        return totals

    by_health = ["resource", "health"]
    metrics.gauge("devices", "Devices on offer.", by_health, lambda: count(lambda _: 1))
    metrics.gauge(
        "device_shares", "Ids that pods can book.", by_health, lambda: count(lambda d: d.shares)
    )
    metrics.gauge(
        "device_shares_held",
        "Ids that pods hold.",
        ["resource"],
        lambda: Counter(
            (held.resource,)
            for each in ours()
            for held in each.holdings
            for _ in range(held.shares)
        ),
    )
    metrics.gauge(
        "devices_skipped",
        "Devices seen and not offered.",
        ["family", "code", "level"],
        lambda: Counter(
            (each.family, found.code, found.level) for each in ours() for found in each.findings
        ),
    )
    metrics.gauge(
        "family_state",
        "1 for the state that a family is in, and 0 for the others.",
        ["family", "state"],
        lambda: {
            (each.family, state): state == each.state
            for each in inventories()
            for state in get_args(FamilyState)
        },
    )
