"""Tells the log and the bus what has changed about a family, and only that."""

from accelplane_api.inventory import FamilyInventory, Holding, InventoryDevice, InventoryFinding
from accelplane_bus import Bus
from accelplane_devices.model import Device
from accelplane_runtime.metrics import Metrics

_MOST_PODS_NAMED = 50


class Reporter:
    def __init__(self, bus: Bus, metrics: Metrics) -> None:
        self._bus = bus
        self._health_changes = metrics.counter(
            "health_changes_total", "Devices that failed or recovered.", ["resource", "health"]
        )
        self._status: tuple[str | None, str | None] = (None, None)
        self._devices: dict[tuple[str, str], InventoryDevice] = {}
        self._findings: tuple[InventoryFinding, ...] = ()

    def tell(self, now: FamilyInventory, *, blocked: bool) -> None:
        """`blocked`: no link is running that would say for itself why it waits."""
        if now.state != "standing_by":  # or else whoever serves the family speaks for it
            self._tell_devices(now.devices, now.holdings)
            self._tell_findings(now.findings)
        (before, reason), self._status = self._status, (now.state, now.reason)
        if (before, reason) == self._status:
            return
        if before == "standing_by" != now.state:
            self._bus.report("info", "family.resumed")
        if before == "failing" and now.state not in ("failing", "standing_by"):
            self._bus.report("info", "scan.recovered")
        why = {"reason": now.reason, "remedy": now.remedy}
        if now.state == "standing_by":
            self._bus.report("info", "family.standing_by", **why)
        elif now.state == "failing":
            self._bus.report("error", "scan.failed", **why)
        elif now.state == "idle":
            self._bus.report("info", "family.idle", **why)
        elif now.state == "waiting" and blocked:
            self._bus.report("warning", "kubelet.waiting", **why)

    def flapping(self, device: Device) -> None:
        self._bus.report(
            "warning",
            "device.flapping",
            resource=device.resource,
            device=device.name,
            reason="it keeps failing and recovering, so it must stay well before it is offered",
            remedy="look in `dmesg` for the cause",
        )

    def _tell_devices(
        self, devices: tuple[InventoryDevice, ...], holdings: tuple[Holding, ...]
    ) -> None:
        def affected(device: str) -> dict[str, list[str]]:
            pods = {f"{each.namespace}/{each.pod}" for each in holdings if each.device == device}
            return {"pods": sorted(pods)[:_MOST_PODS_NAMED]} if pods else {}

        before = self._devices
        self._devices = {(device.resource, device.name): device for device in devices}
        for resource, name in sorted(before.keys() - self._devices.keys()):
            self._bus.report(
                "info", "device.removed", resource=resource, device=name, **affected(name)
            )
        for key, device in self._devices.items():
            about = {"resource": device.resource, "device": device.name}
            if (last := before.get(key)) is None:
                # From 0, or else `increase` would miss the first failure.
                self._health_changes.add(device.resource, "unhealthy", amount=0)
                self._bus.report(
                    "info",
                    "device.added",
                    **about,
                    pci_address=device.pci_address,
                    shares=device.shares,
                )
            if not device.healthy and (last is None or last.healthy):
                self._health_changes.add(device.resource, "unhealthy")
                self._bus.report(
                    "warning",
                    "device.unhealthy",
                    **about,
                    reason=device.reason,
                    **affected(device.name),
                )
            elif device.healthy and last is not None and not last.healthy:
                self._health_changes.add(device.resource, "healthy")
                self._bus.report(
                    "info",
                    "device.healthy",
                    **about,
                    reason=f"no longer true: {last.reason}",
                    **affected(device.name),
                )

    def _tell_findings(self, findings: tuple[InventoryFinding, ...]) -> None:
        before, self._findings = set(self._findings), findings
        for finding in findings:
            if finding not in before:
                self._bus.report(
                    finding.level,
                    "device.skipped",
                    device=finding.device,
                    code=finding.code,
                    reason=finding.reason,
                    remedy=finding.remedy,
                )
