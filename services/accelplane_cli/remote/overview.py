"""The controller's view as flat rows, which is also what `status -o json` prints."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

import msgspec

from accelplane_api.inventory import FamilyInventory, Holding, InventoryDevice
from accelplane_api.view import ClusterView, FamilyView, NodeView
from accelplane_api.workloads import family_of

Health = Literal["healthy", "unhealthy", "gone", "stale"]

AGENT_REMEDY = "check that the node is up, that the agent's pod runs there, and its log"
HEALTH_REMEDY = (
    "see `dmesg` and `accelplane doctor` on the node; the device is offered again by itself "
    "once its fault clears"
)


class Row(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    pass


class Holder(Row, frozen=True, kw_only=True):
    namespace: str
    pod: str
    container: str
    shares: int


class DeviceRow(Row, frozen=True, kw_only=True):
    node: str
    family: str
    resource: str
    device: str
    health: Health
    reason: str | None = None
    shares: int = 0
    free: int | None = 0
    """None if it is not known."""
    holders: tuple[Holder, ...] = ()
    pci_address: str | None = None
    model: str | None = None
    driver: str | None = None
    numa_nodes: tuple[int, ...] = ()
    memory_bytes: int | None = None


class Problem(Row, frozen=True, kw_only=True):
    node: str
    family: str | None = None
    """None if it is the whole node's."""
    resource: str | None = None
    device: str | None = None
    code: str
    reason: str
    remedy: str
    level: Literal["info", "warning"] = "warning"


class NodeRow(Row, frozen=True, kw_only=True):
    name: str
    stale: bool
    silent_seconds: int | None


class Overview(Row, frozen=True, kw_only=True):
    nodes: list[NodeRow]
    devices: list[DeviceRow]
    problems: list[Problem]


def overview_of(cluster: ClusterView) -> Overview:
    overview = Overview(nodes=[], devices=[], problems=[])
    for node in cluster.nodes:
        silences = [f.silent_seconds for f in node.families if f.silent_seconds is not None]
        stale = len(silences) == len(node.families)
        silent_seconds = min(silences, default=None) if stale else None
        overview.nodes.append(NodeRow(name=node.name, stale=stale, silent_seconds=silent_seconds))
        devices = list(_devices(node))
        overview.devices.extend(devices)
        overview.problems.extend(_problems(node, devices, stale=stale))
    return overview


def _devices(node: NodeView) -> Iterator[DeviceRow]:
    for family in node.families:
        inventory = family.inventory
        if inventory.state == "standing_by":
            continue
        held: dict[tuple[str, str], list[Holding]] = defaultdict(list)
        for holding in inventory.holdings:
            held[holding.resource, holding.device].append(holding)
        for device in inventory.devices:
            yield _row(node.name, family, device, held.pop((device.resource, device.name), []))
        for (resource, name), holdings in held.items():
            yield DeviceRow(
                node=node.name,
                family=inventory.family,
                resource=resource,
                device=name,
                health="gone" if family.silent_seconds is None else "stale",
                reason="it has left the node, or is no longer offered as this resource",
                holders=_holders(holdings),
            )
    for resource in node.unreported:
        name = family_of(resource) or ""
        yield DeviceRow(
            node=node.name, family=name, resource=resource, device="", health="stale", free=None
        )


def _row(node: str, family: FamilyView, device: InventoryDevice, held: list[Holding]) -> DeviceRow:
    health: Health = "healthy" if device.healthy else "unhealthy"
    free: int | None = max(0, device.shares - sum(each.shares for each in held)) * device.healthy
    if family.silent_seconds is not None:
        health, free = "stale", None
    elif family.inventory.holdings_error and device.healthy:
        free = None
    return DeviceRow(
        node=node,
        family=family.inventory.family,
        resource=device.resource,
        device=device.name,
        health=health,
        reason=device.reason,
        shares=device.shares,
        free=free,
        holders=_holders(held),
        pci_address=device.pci_address,
        model=device.model,
        driver=device.driver,
        numa_nodes=device.numa_nodes,
        memory_bytes=device.memory_bytes,
    )


def _holders(holdings: list[Holding]) -> tuple[Holder, ...]:
    return tuple(
        Holder(namespace=each.namespace, pod=each.pod, container=each.container, shares=each.shares)
        for each in holdings
    )


def _problems(node: NodeView, devices: list[DeviceRow], *, stale: bool) -> Iterator[Problem]:
    silent = [f.inventory.family for f in node.families if f.silent_seconds is not None]
    silent += sorted({family_of(resource) or "" for resource in node.unreported})
    for family in [None] if stale else silent:
        reason = "its agent has gone silent" if node.families else "no agent has been heard from it"
        remedy = f"{AGENT_REMEDY} for bus.unreachable"
        yield Problem(node=node.name, family=family, code="stale", reason=reason, remedy=remedy)
    for row in devices:
        if row.health in ("unhealthy", "gone"):
            yield Problem(
                node=node.name,
                family=row.family,
                resource=row.resource,
                device=row.device,
                code=row.health,
                reason=row.reason or "no reason was given",
                remedy=HEALTH_REMEDY,
            )
    for each in node.families:
        if each.silent_seconds is None:
            yield from _family_problems(node.name, each.inventory)


def _family_problems(node: str, inventory: FamilyInventory) -> Iterator[Problem]:
    def problem(code: str, reason: str, remedy: str | None) -> Problem:
        remedy = remedy or "see the logs of the kubelet and of the agent on the node"
        return Problem(node=node, family=inventory.family, code=code, reason=reason, remedy=remedy)

    if inventory.state not in ("serving", "idle"):
        yield problem(inventory.state, inventory.reason or inventory.state, inventory.remedy)
    if inventory.holdings_error and inventory.devices and inventory.state == "serving":
        reason = f"who holds its devices is not known: {inventory.holdings_error}"
        yield problem("holders_unknown", reason, None)
    for found in inventory.findings:
        yield Problem(
            node=node,
            family=inventory.family,
            device=found.device,
            code=found.code,
            reason=f"not offered: {found.reason}",
            remedy=found.remedy,
            level=found.level,
        )
