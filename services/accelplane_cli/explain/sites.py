"""What can be learnt about the nodes, from the controller, the API server or either alone."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from accelplane_api.objects import NODE, POD
from accelplane_api.workloads import Workload, family_of, our_amounts
from accelplane_cli.explain.objects import Node
from accelplane_cli.remote.connection import Cluster
from accelplane_cli.remote.overview import DeviceRow, Problem, overview_of
from accelplane_kube.errors import ApiError
from accelplane_runtime.errors import UserError

_ACTIVE = {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed,spec.nodeName!="}


@dataclass
class Site:
    """One node."""

    name: str
    node: Node | None = None
    devices: list[DeviceRow] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    heard: set[str] = field(default_factory=set)
    """The families whose inventory is fresh."""
    bound: list[Workload] = field(default_factory=list)

    @cached_property
    def capacity(self) -> Counter[str]:
        """With unhealthy devices. An agent that is heard knows before the kubelet does."""
        advertised = our_amounts((self.node and self.node.status.capacity) or {})
        shares = Counter[str]()
        for row in self.devices:
            shares[row.resource] += row.shares * (row.health != "stale")
        for resource, amount in advertised.items():
            withdrawn = family_of(resource) in self.heard and not self._advertised[resource]
            if not (shares[resource] or withdrawn):
                shares[resource] = amount
        return +shares

    @cached_property
    def _advertised(self) -> Counter[str]:
        return our_amounts((self.node and self.node.status.allocatable) or {})

    def allocatable(self, resource: str) -> int:
        rows = self.rows(resource)
        healthy = sum(row.shares for row in rows if row.health == "healthy")
        if self.node is None:
            return healthy
        return min(healthy, self._advertised[resource]) if rows else self._advertised[resource]

    def does_not_know(self, resources: Iterable[str]) -> list[str]:
        """Those that its kubelet has never had. It ignores a pod's request for such a one."""
        known = self.node and self.node.status.allocatable
        return sorted(set(resources) - known.keys()) if known else []

    def rows(self, resource: str) -> list[DeviceRow]:
        """The fresh ones."""
        return [r for r in self.devices if r.resource == resource and r.health != "stale"]

    def has_ledger(self, resource: str) -> bool:
        rows = self.rows(resource)
        return bool(rows) and all(row.free is not None for row in rows)

    def holders(self, resource: str) -> Counter[str]:
        """By the node's ledger, or else by what the pods that are bound to it ask for."""
        held = Counter[str]()
        if self.has_ledger(resource):
            for holder in (holder for row in self.rows(resource) for holder in row.holders):
                held[f"{holder.namespace}/{holder.pod}"] += holder.shares
        else:
            held.update({"/".join(pod.key): pod.spec.demand[resource] for pod in self.bound})
        return +held


class Fleet:
    """Each source is read once, when it is first needed. `notes` says which could not be."""

    def __init__(self, cluster: Cluster) -> None:
        self.notes: list[str] = []
        self.has_inventory = self.has_nodes = False
        self._cluster = cluster
        self._sites: dict[str, Site] | None = None
        self._has_asked_for_pods = False

    async def sites(self, resources: Collection[str] = ()) -> dict[str, Site]:
        """Whoever holds `resources` is known in them, if it can be."""
        if self._sites is None:
            self._sites = {}
            await self._read_nodes(self._sites)
            await self._read_inventory(self._sites)
        if not self._has_asked_for_pods and any(
            site.capacity[resource] and not site.has_ledger(resource)
            for site in self._sites.values()
            for resource in resources
        ):
            self._has_asked_for_pods = True
            await self._read_pods(self._sites)
        return self._sites

    async def _read_nodes(self, sites: dict[str, Site]) -> None:
        try:
            nodes = (await self._cluster.api.list(NODE, Node)).items
        except ApiError as error:
            self.notes.append(f"labels and taints were not checked: {error.message}")
        else:
            self.has_nodes = True
            sites.update({node.metadata.name: Site(node.metadata.name, node) for node in nodes})

    async def _read_inventory(self, sites: dict[str, Site]) -> None:
        try:
            view = await self._cluster.viewer.nodes()
        except UserError as error:
            self.notes.append(f"this is only what the API server knows; {error}")
            return
        self.has_inventory = True
        for node in view.nodes:
            site = sites.setdefault(node.name, Site(node.name))
            site.heard = {f.inventory.family for f in node.families if f.silent_seconds is None}
        overview = overview_of(view)
        for row in overview.devices:
            sites[row.node].devices.append(row)
        for problem in overview.problems:
            sites[problem.node].problems.append(problem)

    async def _read_pods(self, sites: dict[str, Site]) -> None:
        try:
            pods = (await self._cluster.api.list(POD, Workload, selectors=_ACTIVE)).items
        except ApiError as error:
            self.notes.append(f"devices that seem free may be taken: {error.message}")
            return
        for pod in pods:
            if pod.spec.node_name in sites and pod.spec.demand:
                sites[pod.spec.node_name].bound.append(pod)
