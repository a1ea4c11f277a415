"""All nodes as the bus and the API server know them."""

import time
from collections.abc import Callable

from accelplane_api.inventory import FamilyInventory
from accelplane_api.node_labels import EXTENDED_RESOURCES
from accelplane_api.objects import Key, Object
from accelplane_api.quantity import Quantity
from accelplane_api.view import ClusterView, FamilyView, NodeView
from accelplane_api.workloads import Part, family_of, our_amounts
from accelplane_bus.reader import StateReader
from accelplane_kube.informer import Informer


class _Amounts(Part, frozen=True, kw_only=True):
    capacity: dict[str, Quantity] | None = None


class Node(Object, frozen=True, kw_only=True):
    status: _Amounts = _Amounts()


def families_of(inventories: StateReader[FamilyInventory], node: str) -> list[FamilyView]:
    """One per family. Of several processes on a node, a live one that serves it is believed."""
    now = time.monotonic()
    reports = [
        FamilyView(
            inventory=inventory,
            silent_seconds=None if replica.fresh else round(now - replica.heard_at),
        )
        for replica in inventories.replicas(node)
        for inventory in replica.values.values()
    ]
    reports.sort(key=_doubt, reverse=True)
    best = {report.inventory.family: report for report in reports}
    return [best[family] for family in sorted(best)]


def _doubt(report: FamilyView) -> tuple[bool, bool, int]:
    silent = report.silent_seconds
    return silent is not None, report.inventory.state == "standing_by", silent or 0


def cluster_view(
    inventories: StateReader[FamilyInventory], nodes: Informer[Node], wanted: Callable[[str], bool]
) -> ClusterView:
    """A silent node is shown for as long as its Node exists, even if we never heard from it."""
    names = {replica.owner for replica in inventories.replicas()} | {k.name for k in nodes.items}
    views = []
    for name in sorted(filter(wanted, names)):
        families = families_of(inventories, name)
        node = nodes.items.get(Key("", name))
        if node is None and nodes.synced and all(f.silent_seconds is not None for f in families):
            continue
        heard = {each.inventory.family for each in families}
        advertised = our_amounts((node and node.status.capacity) or {})
        devices = advertised.keys() - EXTENDED_RESOURCES
        unreported = tuple(sorted(each for each in devices if family_of(each) not in heard))
        if families or unreported:
            views.append(NodeView(name=name, families=tuple(families), unreported=unreported))
    return ClusterView(nodes=tuple(views))
