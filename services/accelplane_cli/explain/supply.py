"""Whether any node can give a pod what it asks for and, if none can, why."""

from collections import Counter
from collections.abc import Iterator

from accelplane_api.workloads import family_of
from accelplane_cli.explain.absence import why_absent
from accelplane_cli.explain.objects import Spec
from accelplane_cli.explain.placement import barrier
from accelplane_cli.explain.report import Finding
from accelplane_cli.explain.sites import Fleet, Site
from accelplane_cli.remote.overview import AGENT_REMEDY, HEALTH_REMEDY
from accelplane_cli.remote.terminal import some_of

_SHARED_BY_SETTING = ("dsa", "gpu", "iaa", "npu")
_MOST_NAMED = 5


async def check_supply(fleet: Fleet, spec: Spec) -> tuple[list[str], list[Finding]]:
    """The nodes that fit, or else the findings. Neither, if nothing is known of the nodes."""
    demand = spec.demand
    sites = list((await fleet.sites(demand)).values())
    if not (fleet.has_nodes or fleet.has_inventory):
        return [], []
    findings: list[Finding] = []
    fitting: dict[str, list[str]] = {}
    for resource, amount in sorted(demand.items()):
        fitting[resource], obstacles = _check_resource(fleet, sites, spec, resource, amount)
        findings += obstacles
    if findings:
        return [], findings
    if fits := sorted(set.intersection(*map(set, fitting.values()))):
        return fits, []
    places = (f"{name} on {some_of(nodes, _MOST_NAMED)}" for name, nodes in fitting.items())
    cause = f"no one node has everything free; there is {'; '.join(places)}"
    remedy = "split the work into pods that each ask for what one node has"
    return [], [Finding(code="not_on_one_node", cause=cause, remedy=remedy)]


def not_given(site: Site | None, spec: Spec) -> list[Finding]:
    """For a pod whose `nodeName` takes it past the scheduler, to `site`."""
    if not (site and (unknown := site.does_not_know(spec.demand))):
        return []
    cause = f"{site.name} has no {', '.join(unknown)}, so its kubelet runs the pod without that"
    remedy = "remove nodeName, or name a node that has it, and create the pod again"
    return [Finding(code="not_given", node=site.name, cause=cause, remedy=remedy)]


def _check_resource(
    fleet: Fleet, sites: list[Site], spec: Spec, resource: str, amount: int
) -> tuple[list[str], list[Finding]]:
    fits: list[str] = []
    short: list[Finding] = []
    barred: list[Finding] = []
    without: list[Site] = []
    for site in sites:
        obstacle = site.node and barrier(spec, site.node, resource)
        if not site.capacity[resource]:
            without += [] if obstacle else [site]
        elif obstacle:
            barred.append(obstacle)
        elif lacks := list(shortages(site, resource, amount, heard=fleet.has_inventory)):
            short += lacks
        else:
            fits.append(site.name)
    if fits:
        return fits, []
    # A node that could never hold the pod matters only if there is no other.
    if passing := [each for each in short if each.code != "too_many"]:
        return [], passing + barred
    return [], why_absent(resource, without, elsewhere=bool(short or barred)) + short + barred


def shortages(site: Site, resource: str, amount: int, *, heard: bool) -> Iterator[Finding]:
    """For a node that has the resource. `heard`: the controller could be asked."""
    total, holders = site.capacity[resource], site.holders(resource)
    if site.allocatable(resource) - holders.total() >= amount:
        return
    if total < amount:
        cause = f"{site.name} has only {total} of {resource}, and the pod needs {amount}"
        remedy = "ask for fewer, as a pod gets all its devices from one node"
        yield Finding(code="too_many", node=site.name, cause=cause, remedy=remedy)
        return
    if total - holders.total() < amount:
        yield _taken(site, resource, total, holders)
    if site.allocatable(resource) < total:
        yield from _withheld(site, resource, heard=heard)


def _taken(site: Site, resource: str, total: int, holders: Counter[str]) -> Finding:
    pods = [pod if count == 1 else f"{pod} ({count})" for pod, count in sorted(holders.items())]
    held = f"{site.name} has {total} of {resource}, with {holders.total()}"
    remedy = "wait for one of those pods to end, or delete one"
    if (family := family_of(resource)) in _SHARED_BY_SETTING and site.rows(resource):
        remedy += f"; to let more pods share a device, raise {family}.sharedDevNum"
    return Finding(
        code="taken",
        node=site.name,
        cause=f"{held} taken by {some_of(pods, _MOST_NAMED)}",
        remedy=remedy,
    )


def _withheld(site: Site, resource: str, *, heard: bool) -> Iterator[Finding]:
    """Why the node has more of the resource than its kubelet will hand out."""

    def finding(code: str, cause: str, remedy: str) -> Finding:
        return Finding(code=code, node=site.name, cause=cause, remedy=remedy)

    rows, family = site.rows(resource), family_of(resource)
    lack = f"{site.name} offers {site.allocatable(resource)} of its {site.capacity[resource]}"
    if unhealthy := [row for row in rows if row.health == "unhealthy"]:
        for row in unhealthy:
            cause = f"{row.device} ({resource}) on {site.name} is unhealthy: {row.reason}"
            yield finding("unhealthy", cause, HEALTH_REMEDY)
    elif rows:
        stuck = (p for p in site.problems if p.family == family and p.code == "waiting")
        if problem := next(stuck, None):
            yield finding("not_registered", f"{lack} {resource}: {problem.reason}", problem.remedy)
        else:
            cause = f"{lack} {resource}: its kubelet has not reported the rest yet"
            yield finding(
                "not_registered", cause, "wait 10 s; if it stays so, see the kubelet's log"
            )
    elif heard:
        yield finding("agent_down", f"{lack} {resource}: its agent is silent", AGENT_REMEDY)
    else:
        cause = f"{lack} {resource}: the rest is unhealthy, or the node's agent is down"
        yield finding("withheld", cause, "run `accelplane doctor` on the node")
