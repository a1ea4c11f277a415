"""`accelplane status`: nodes, devices, health, free shares and the pods that hold them."""

import argparse
from collections import Counter
from fnmatch import fnmatchcase

import anyio

from accelplane_api.names import FAMILY_NAMES
from accelplane_api.workloads import family_of
from accelplane_cli.remote.connection import (
    Cluster,
    add_cluster_flags,
    add_pod_filters,
    namespace_filter,
    pattern,
    run_on_cluster,
)
from accelplane_cli.remote.overview import DeviceRow, Health, Overview, Problem, overview_of
from accelplane_cli.remote.terminal import Cell, Colour, Screen, counted, note, some_of
from accelplane_runtime.errors import UserError
from accelplane_runtime.logs import to_json

_WATCH_SECONDS = 2
_MOST_PODS = 3
_LONGEST_RESOURCE = 36
_COLOURS: dict[Health, Colour] = {
    "healthy": "green",
    "unhealthy": "red",
    "gone": "red",
    "stale": "yellow",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Names may be patterns: --node 'gpu-*'."
    parser.add_argument("--node", type=pattern, metavar="NAME")
    parser.add_argument("--family", type=str.lower, choices=FAMILY_NAMES)
    parser.add_argument("--resource", type=pattern, metavar="NAME", help="as gpu.intel.com/xe")
    add_pod_filters(parser)
    parser.add_argument("--problems", action="store_true", help="leave out healthy devices")
    parser.add_argument("-w", "--watch", action="store_true", help="print again on each change")
    add_cluster_flags(parser, "table", "wide", "json")


def run(args: argparse.Namespace) -> int:
    return run_on_cluster(args, _status)


async def _status(args: argparse.Namespace, cluster: Cluster) -> int:
    async def look() -> Overview:
        whole = overview_of(await cluster.viewer.nodes(args.node))
        return _narrowed(whole, args, namespace_filter(args, cluster))

    screen = Screen()
    now = await look()
    _show(screen, now, args)
    shown: Overview | str = now
    while args.watch:
        await anyio.sleep(_WATCH_SECONDS)
        try:
            now = await look()
        except UserError as error:
            if str(error) != shown:
                note("status", f"{error} (still trying)")
            shown = str(error)
            continue
        if isinstance(shown, str) or _gist(now) != _gist(shown):
            if args.output != "json":
                screen.turn_page()
            _show(screen, shown := now, args)
    return 0


def _gist(overview: Overview) -> object:
    """All but the seconds of silence, which change at every look."""
    return [node.name for node in overview.nodes], overview.devices, overview.problems


def _narrowed(whole: Overview, args: argparse.Namespace, namespace: str | None) -> Overview:
    def matches(name: str | None, wanted: str | None) -> bool:
        return wanted is None or name is None or fnmatchcase(name, wanted)

    def is_held(row: DeviceRow) -> bool:
        return any(
            matches(h.namespace, namespace) and matches(h.pod, args.pod) for h in row.holders
        )

    by_holder = bool(namespace or args.pod)
    family = args.family or family_of(args.resource or "")
    devices = [
        row
        for row in whole.devices
        if matches(row.family, family)
        and matches(row.resource, args.resource)
        and (not by_holder or is_held(row))
    ]
    places = {
        (row.node, *place)
        for row in devices
        for place in ((None, None), (row.family, None), (row.family, row.device))
    }
    problems = [
        each
        for each in whole.problems
        if matches(each.family, family)
        and matches(each.resource, args.resource)
        and (not by_holder or (each.node, each.family, each.device) in places)
    ]
    if args.problems:
        problems = _worth_telling(problems, devices)
        devices = [row for row in devices if row.health != "healthy"]
    nodes = whole.nodes
    if family or args.resource or by_holder or args.problems:
        named = {row.node for row in devices} | {each.node for each in problems}
        nodes = [node for node in nodes if node.name in named]
    return Overview(nodes=nodes, devices=devices, problems=problems)


def _worth_telling(problems: list[Problem], devices: list[DeviceRow]) -> list[Problem]:
    """How a node was meant to be matters only if that leaves a family with no device."""
    with_devices = {(row.node, row.family) for row in devices}
    return [
        each
        for each in problems
        if each.level == "warning" or (each.node, each.family) not in with_devices
    ]


def _show(screen: Screen, overview: Overview, args: argparse.Namespace) -> None:
    if args.output == "json":
        screen.json(to_json(overview))
        return
    wide = args.output == "wide"
    if overview.devices:
        extra = ("PCI", "MODEL", "DRIVER", "NUMA") if wide else ()
        headings = ("NODE", "RESOURCE", "DEVICE", *extra, "HEALTH", "FREE", "PODS")
        screen.table(headings, [_cells(row, wide=wide) for row in overview.devices])
        screen.line()
    silences = {node.name: node.silent_seconds for node in overview.nodes}
    problems = overview.problems if wide else _worth_telling(overview.problems, overview.devices)
    for problem in problems:
        _show_problem(screen, problem, silences.get(problem.node))
    if problems:
        screen.line()
    screen.line(_summary(overview, only_problems=args.problems))


def _cells(row: DeviceRow, *, wide: bool) -> list[str | Cell]:
    shares = Counter[str]()
    for holder in row.holders:
        shares[f"{holder.namespace}/{holder.pod}"] += holder.shares
    pods = [pod if count == 1 else f"{pod} ({count})" for pod, count in sorted(shares.items())]
    resource, extra = row.resource, []
    if wide:
        numa = ",".join(map(str, row.numa_nodes))
        extra = [row.pci_address or "", row.model or "", row.driver or "", numa]
    elif row.family == "fpga" and len(resource) > _LONGEST_RESOURCE:
        resource = resource[: _LONGEST_RESOURCE - 3] + "..."
    free = f"{'?' if row.free is None else row.free}/{row.shares}" if row.shares else ""
    health = Cell(row.health, _COLOURS[row.health])
    held = some_of(pods, len(pods) if wide else _MOST_PODS)
    return [row.node, resource, row.device, *extra, health, free, held]


def _show_problem(screen: Screen, problem: Problem, silent_seconds: int | None) -> None:
    where = " ".join(filter(None, (problem.node, problem.family, problem.device)))
    since = "" if silent_seconds is None else f", last heard {silent_seconds} s ago"
    colour: Colour = "yellow" if problem.level == "warning" else "dim"
    screen.line(Cell(f"{where}: ", colour), problem.reason + since)
    screen.line(Cell("  remedy: ", "dim"), problem.remedy)


def _summary(overview: Overview, *, only_problems: bool) -> str:
    if not overview.nodes and only_problems:
        return "No problems have been reported."
    if not overview.nodes:
        return "Nothing to show: no node matches, or no agent has reported yet."
    stale = sum(node.stale for node in overview.nodes)
    health = Counter(row.health for row in overview.devices if row.device)
    states = ", ".join(f"{health[state]} {state}" for state in _COLOURS if health[state])
    return (
        counted(len(overview.nodes), "node")
        + (f" ({stale} stale), " if stale else ", ")
        + counted(health.total(), "device")
        + (f" ({states})" if states else "")
    )
