"""The agent's whole task tree, for every family or for one."""

import argparse
from collections.abc import Callable, Iterator, Mapping

import anyio
from anyio.abc import TaskGroup

from accelplane_agent.inventory import add_gauges
from accelplane_agent.ledger import Ledger
from accelplane_agent.lookout import Lookout
from accelplane_agent.node import Node
from accelplane_agent.options import default_kubelet, default_node_name
from accelplane_agent.plan import Plan, Selection
from accelplane_agent.uevents import Uevents
from accelplane_agent.worker import FamilyWorker
from accelplane_api.inventory import FamilyInventory
from accelplane_bus import Bus
from accelplane_bus.topics import INVENTORY
from accelplane_bus.writer import StateWriter
from accelplane_devices import Host, load_family
from accelplane_kubelet.kubelet import Kubelet
from accelplane_kubelet.pod_listing import PodLister, Sources
from accelplane_kubelet.pod_resources import PodResources
from accelplane_kubelet.watching import Watcher
from accelplane_runtime.errors import UserError
from accelplane_runtime.logs import log, log_context
from accelplane_runtime.monitor import Monitor
from accelplane_runtime.wakeup import Wakeup

_HEAD_START_SECONDS = 3.0


async def run_agent(
    args: argparse.Namespace, bus: Bus, monitor: Monitor, selection: Selection
) -> None:
    node = _node(args, bus, monitor, dedicated=selection.only is not None)
    with log_context(node=node.name):
        async with (
            node.pod_resources.kept_open(),
            anyio.create_task_group() as tasks,
            bus.writer(INVENTORY, node.name) as writer,
        ):
            await tasks.start(node.kubelet.watcher.run)
            await tasks.start(node.uevents.run)
            tasks.start_soon(node.lookout.run)
            tasks.start_soon(node.ledger.run)
            families = _Families(node, tasks, writer)
            monitor.ready_when(families.waiting_for)
            add_gauges(monitor.metrics, families.inventories)
            if args.config is None:
                await families.apply(_fixed_plan(args.config_text, node.name, selection))
            else:
                from accelplane_agent.reload import follow_config

                await tasks.start(follow_config, args.config, node, selection, families.apply)
            # These two load large libraries, and pods that wait for us can fail meanwhile.
            with anyio.move_on_after(_HEAD_START_SECONDS):
                await families.settled()
            log.info("agent.started", families=families.names())
            tasks.start_soon(bus.run)
            tasks.start_soon(monitor.serve)
            await families.warn_while_empty()


def _fixed_plan(text: str | None, node: str, selection: Selection) -> Plan:
    if text is None or text.strip() == "{}":  # not worth loading the YAML reader for
        return selection.defaults()
    from accelplane_agent.config import plan_from

    return plan_from(text.encode(errors="replace"), "--config-text", node, selection)


def _node(args: argparse.Namespace, bus: Bus, monitor: Monitor, *, dedicated: bool) -> Node:
    if args.config and args.config_text:
        raise UserError("--config and --config-text are both set; keep one")
    if not args.host_root.is_dir():
        raise UserError(f"--host-root {args.host_root} is no directory; it must hold sys/ and dev/")
    name = args.node_name or default_node_name()
    sources = Sources(
        node=name,
        kubelet=args.kubelet_url or default_kubelet(),
        kubelet_dir=args.kubelet_dir,
        kubeconfig=args.kubeconfig,
        master=args.master,
    )
    pod_resources = PodResources(args.kubelet_dir)
    ledger = Ledger(pod_resources, bus, args.rescan_interval)
    return Node(
        name=name,
        host=Host(args.host_root.resolve()),
        kubelet=Kubelet(
            args.kubelet_dir, args.cdi_dir, Watcher(), bus, monitor.metrics, ledger.expect
        ),
        uevents=Uevents(),
        lookout=Lookout(args.rescan_interval),
        bus=bus,
        metrics=monitor.metrics,
        rescan_seconds=args.rescan_interval,
        dedicated=dedicated,
        kubeconfig=args.kubeconfig,
        master=args.master,
        levelzero_socket=args.levelzero_socket,
        features_dir=args.features_dir,
        pods=PodLister(sources, bus, monitor.metrics),
        pod_resources=pod_resources,
        ledger=ledger,
    )


class _Families:
    def __init__(self, node: Node, tasks: TaskGroup, writer: StateWriter[FamilyInventory]) -> None:
        self._node = node
        self._tasks = tasks
        self._writer = writer
        self._workers: dict[str, FamilyWorker] = {}
        self._changed = Wakeup()

    async def apply(self, plan: Plan) -> None:
        """Start, reconfigure and retire workers. A change of settings closes no socket."""
        for name, settings in plan.items():
            if name in self._workers:
                self._workers[name].configure(settings)
            else:
                worker = FamilyWorker(
                    self._node, load_family(name), settings, self._publisher(name)
                )
                self._workers[name] = worker
                self._tasks.start_soon(worker.run)
        for name in self._workers.keys() - plan.keys():
            await self._workers.pop(name).retire()
            self._writer.delete(name)
        self._changed.set()

    def names(self) -> list[str]:
        return sorted(self._workers)

    def inventories(self) -> Iterator[FamilyInventory]:
        return filter(None, (worker.inventory for worker in self._workers.values()))

    def waiting_for(self) -> str | None:
        for name, worker in self._workers.items():
            if worker.inventory is None:
                return f"{name}: the first scan"
            if worker.inventory.state == "waiting":
                return f"{name}: {worker.inventory.reason}"
        return None

    async def settled(self) -> None:
        while not all(worker.settled for worker in self._workers.values()):
            await self._changed.wait()

    async def warn_while_empty(self) -> None:
        was_empty = False
        while True:
            empty = all(w.inventory and w.inventory.state == "idle" for w in self._workers.values())
            if empty and not was_empty:
                self._node.bus.report("warning", "agent.nothing_found", **self._why_empty())
            was_empty = empty
            await self._changed.wait()

    def _why_empty(self) -> Mapping[str, str]:
        if not self._workers:
            return {
                "reason": "the config turns every family off on this node",
                "remedy": "if that is not meant, list them under `families`, or remove the key",
            }
        return {
            "reason": f"no {', '.join(self.names())} device to offer under {self._node.host.root}",
            "remedy": "see any device.skipped lines; check that the driver is loaded, and that "
            "the host's /sys and /dev are mounted there",
        }

    def _publisher(self, name: str) -> Callable[[], None]:
        def publish() -> None:
            if (worker := self._workers.get(name)) and worker.inventory:
                if self._node.bus.configured:
                    self._writer.put(name, worker.inventory)
                self._changed.set()

        return publish
