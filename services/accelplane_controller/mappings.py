"""The mappings controller: their only watcher, which publishes them for the webhooks.

It writes nothing to the cluster, so every replica runs it, leader or not.
"""

import math
import socket
from typing import Any, Generic, TypeVar

import anyio

from accelplane_api.mappings import (
    ACCELERATOR_FUNCTION,
    FPGA_REGION,
    AcceleratorFunction,
    FpgaRegion,
    FunctionSpec,
    RegionSpec,
)
from accelplane_api.objects import Key, Kind, version_number
from accelplane_bus import Bus, Topic
from accelplane_bus.topics import FUNCTIONS, REGION_FOUND, REGIONS
from accelplane_controller.watches import Watches
from accelplane_kube.client import Api
from accelplane_kube.informer import Informer
from accelplane_runtime.monitor import Monitor
from accelplane_runtime.wakeup import Wakeup

_Mapping = TypeVar("_Mapping", AcceleratorFunction, FpgaRegion)

_BATCH_SECONDS = 0.02  # a namespace is published whole, so changes in a burst go together


async def run_mappings(api: Api, bus: Bus, monitor: Monitor, watches: Watches) -> None:
    functions = _Feed(api, ACCELERATOR_FUNCTION, AcceleratorFunction, FUNCTIONS)
    regions = _Feed(api, FPGA_REGION, FpgaRegion, REGIONS)
    informers = (functions.informer, regions.informer)
    watches.track(*informers)
    monitor.ready_when(lambda: None if functions.informer.synced else "listing mappings")
    monitor.metrics.gauge(
        "mappings",
        "Mappings being watched.",
        ["kind"],
        lambda: {(informer.kind.name,): len(informer.items) for informer in informers},
    )
    demand = _RegionDemand(functions.informer, regions.informer)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(functions.run, bus)
        tasks.start_soon(demand.listen, bus)
        while True:
            await demand.begins()
            async with anyio.create_task_group() as while_needed:
                while_needed.start_soon(regions.run, bus)
                await demand.ends()
                while_needed.cancel_scope.cancel()


class _Feed(Generic[_Mapping]):
    """One kind's informer, mirrored to the bus with a key per namespace."""

    def __init__(
        self,
        api: Api,
        kind: Kind,
        item_type: type[_Mapping],
        topic: Topic[dict[str, FunctionSpec]] | Topic[dict[str, RegionSpec]],
    ) -> None:
        self.informer: Informer[_Mapping] = Informer(
            api, kind, item_type, ping_every=topic.ask_every
        )
        self._topic: Topic[Any] = topic
        self._namespaces: dict[str, dict[str, FunctionSpec | RegionSpec]] = {}
        self._changed: set[str] = set()
        self._news = Wakeup()
        self.informer.on_change(self._on_change)
        self.informer.on_progress(self._news.set)

    async def run(self, bus: Bus) -> None:
        self._changed = set(self._namespaces)
        async with (
            bus.writer(self._topic, socket.gethostname()) as writer,
            anyio.create_task_group() as tasks,
        ):
            writer.confirm(0, -math.inf)
            tasks.start_soon(self.informer.run)
            while True:
                await self._news.wait()
                changed, self._changed = self._changed, set()
                for namespace in changed:
                    if namespace in self._namespaces:
                        writer.put(namespace, self._namespaces[namespace])
                    else:
                        writer.delete(namespace)
                writer.confirm(version_number(self.informer.version), self.informer.current_as_of)
                await anyio.sleep(_BATCH_SECONDS)

    def _on_change(self, key: Key, _before: _Mapping | None, after: _Mapping | None) -> None:
        specs = self._namespaces.setdefault(key.namespace, {})
        if after is not None:
            specs[key.name] = after.spec
        else:
            del specs[key.name]
            if not specs:
                del self._namespaces[key.namespace]
        self._changed.add(key.namespace)
        self._news.set()


class _RegionDemand:
    """Whether FpgaRegions are worth watching. Clusters with only `af` mappings never pay for it."""

    def __init__(
        self, functions: Informer[AcceleratorFunction], regions: Informer[FpgaRegion]
    ) -> None:
        self._regions = regions
        self._region_functions = 0
        self._found_by_webhook = False
        self._news = Wakeup()
        functions.on_change(self._count)
        regions.on_change(lambda *_: self._news.set())
        regions.on_progress(self._news.set)

    async def listen(self, bus: Bus) -> None:
        with bus.events("webhook", lambda event: event.event == REGION_FOUND) as findings:
            async for _ in findings:
                self._found_by_webhook = True
                self._news.set()

    async def begins(self) -> None:
        while not (self._region_functions or self._found_by_webhook):
            await self._news.wait()

    async def ends(self) -> None:
        while self._region_functions or self._regions.items or not self._regions.synced:
            await self._news.wait()
        self._found_by_webhook = False

    def _count(
        self, _: Key, before: AcceleratorFunction | None, after: AcceleratorFunction | None
    ) -> None:
        for function, step in ((before, -1), (after, 1)):
            if function is not None and function.spec.mode == "region":
                self._region_functions += step
                self._news.set()
