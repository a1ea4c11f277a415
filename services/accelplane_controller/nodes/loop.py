"""Keeps Nodes in step with their agents' fresh state, at a bounded rate."""

import anyio

from accelplane_api.inventory import FamilyInventory
from accelplane_api.objects import NODE, Key, Manifest
from accelplane_bus.reader import StateReader
from accelplane_bus.topics import INVENTORY
from accelplane_controller.context import Context
from accelplane_controller.nodes.overcommit import tell_overcommitted_pods
from accelplane_controller.nodes.patch import Node, patch_for, wanted_by
from accelplane_kube.client import MERGE_PATCH
from accelplane_kube.errors import ApiError
from accelplane_kube.informer import Informer
from accelplane_kube.queue import WorkQueue
from accelplane_runtime.logs import log

WRITES_PER_SECOND = 20
_GATHER_SECONDS = 0.5  # a node's families come one by one; it also limits a node that flaps
_OVERTAKEN = (404, 409)


async def run_nodes(context: Context) -> None:
    if context.bus.configured:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(tell_overcommitted_pods, context)
            await _Labelling(context).run()


class _Labelling:
    """For one term as leader. A node's name comes from its subject, never from its message."""

    _inventories: StateReader[FamilyInventory]

    def __init__(self, context: Context) -> None:
        self._context = context
        self._nodes = Informer(context.api, NODE, Node)
        context.watches.track(self._nodes)
        self._queue: WorkQueue[str] = WorkQueue(first_retry=0.5)
        self._refused: set[str] = set()
        self._failure: int | None = None
        self._writes = context.monitor.metrics.counter(
            "node_patches_total", "Writes of a Node's labels and resources.", ["outcome"]
        )

    async def run(self) -> None:
        async with (
            self._context.bus.reader(INVENTORY, self._consider) as self._inventories,
            anyio.create_task_group() as tasks,
        ):
            self._nodes.on_change(lambda key, *_: self._consider(key.name))
            tasks.start_soon(self._nodes.run)
            await self._queue.run(self._write)

    def _consider(self, name: str) -> None:
        if self._patch(name):
            self._queue.add(name, after=_GATHER_SECONDS)

    def _patch(self, name: str) -> Manifest | None:
        if (node := self._nodes.items.get(Key("", name))) is None:
            self._refused.discard(name)
            return None
        fresh = (replica for replica in self._inventories.replicas(name) if replica.fresh)
        wanted, refusal = wanted_by(item for replica in fresh for item in replica.values.items())
        if refusal is None:
            self._refused.discard(name)
        elif name not in self._refused:
            self._refused.add(name)
            log.warning(
                "node.labels_refused",
                node=name,
                reason=refusal,
                remedy="run the same release of the agent and the controller",
            )
        return patch_for(node, wanted)

    async def _write(self, name: str) -> None:
        if (patch := self._patch(name)) is None:
            return
        next_turn = anyio.current_time() + 1 / WRITES_PER_SECOND
        try:
            path = NODE.path(name=name) + "/status"
            await self._context.api.send("PATCH", path, patch, MERGE_PATCH)
        except ApiError as error:
            self._complain(name, error)
            raise
        else:
            self._failure = None
            self._writes.add("written")
            self._context.bus.report(
                "info",
                "node.labelled",
                node=name,
                labels=patch["metadata"]["labels"],
                resources=patch["status"]["capacity"],
            )
        finally:
            await anyio.sleep_until(next_turn)

    def _complain(self, name: str, error: ApiError) -> None:
        self._writes.add("failed")
        if error.status not in _OVERTAKEN and error.status != self._failure:
            self._failure = error.status
            log.warning(
                "node.labels_deferred",
                node=name,
                reason=str(error),
                remedy="if it lasts, check that the controller may patch nodes/status",
            )
