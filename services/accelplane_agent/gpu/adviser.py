"""Joins the GPU scan with what its source last said, and turns fractions on where they apply."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Protocol, cast

import anyio

from accelplane_agent.adviser import Adviser
from accelplane_agent.labeller import FeatureFiles
from accelplane_agent.node import Node
from accelplane_api.quantity import parse_quantity
from accelplane_devices.gpu.labels import fraction_labels, pci_groups
from accelplane_devices.gpu.placement import is_card, with_usable_memory
from accelplane_devices.gpu.settings import GpuSettings
from accelplane_devices.model import Device, Scan
from accelplane_devices.settings import under_prefix
from accelplane_kubelet.offer import Offer
from accelplane_kubelet.steering import Steering
from accelplane_runtime.logs import log
from accelplane_runtime.wakeup import Wakeup

_FRACTIONS_FILE = "intel-gpu-resources.txt"
_HEAD_START_SECONDS = 0.5  # for registration, before a large import


class Source(Protocol):
    async def run(self) -> None: ...

    def amend(self, settings: GpuSettings, scan: Scan) -> Scan | None: ...


class GpuAdviser(Adviser[GpuSettings]):
    def __init__(self, node: Node, rescan: Callable[[], None]) -> None:
        super().__init__(node, rescan)
        self._choice = (False, False, "")
        self._source: Source | None = None
        self._switched = Wakeup()
        self._fractions: Steering | None = None
        self._will_list_pods = anyio.Event()
        self._reserved = _number_from("GPU_MEMORY_RESERVED")
        self._override = _number_from("GPU_MEMORY_OVERRIDE")
        self._grouping = _number_from("GPU_PCI_GROUPING_LEVEL")
        self.steering = self

    def amend(self, settings: GpuSettings, scan: Scan) -> Scan | None:
        choice = (settings.wsl, settings.health_management, settings.xpumd_endpoint)
        if choice != self._choice:
            self._choice, self._source = choice, self._source_for(settings)
            self._switched.set()
        if self._steers(settings, scan.devices):
            self._will_list_pods.set()
        cards = (with_usable_memory(each, self._reserved, self._override) for each in scan.devices)
        scan = Scan(tuple(cards), scan.findings)
        return self._source.amend(settings, scan) if self._source else scan

    def more_labels(self, settings: GpuSettings, scan: Scan) -> FeatureFiles:
        if not (self._has_fractions(settings) and (scan.devices or settings.resource_manager)):
            return {_FRACTIONS_FILE: {}}
        host = under_prefix(self.node.host, settings.prefix)
        groups = pci_groups(host, scan.devices, self._grouping)
        return {_FRACTIONS_FILE: fraction_labels(scan.devices, groups)}

    async def prefer(
        self, offer: Offer, available: Sequence[str], required: Sequence[str], size: int
    ) -> Sequence[str] | None:
        fractions = self._fractions_for(offer)
        return await fractions.prefer(offer, available, required, size) if fractions else None

    async def environment(self, offer: Offer, ids: Sequence[str]) -> Mapping[str, str]:
        fractions = self._fractions_for(offer)
        return await fractions.environment(offer, ids) if fractions else {}

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._run_source)
            await self._will_list_pods.wait()
            await anyio.sleep(_HEAD_START_SECONDS)
            await self.node.pods.prepare()

    def _has_fractions(self, settings: GpuSettings) -> bool:
        """The pod of `plugin gpu` has the right to list pods only if it was asked to."""
        wanted = not self.node.dedicated if settings.fractions is None else settings.fractions
        shared = settings.shared_dev_num > 1 and not settings.wsl
        return settings.resource_manager or (wanted and shared)

    def _steers(self, settings: GpuSettings, devices: Sequence[Device]) -> bool:
        """With one card there is nothing to choose, and only annotations can ask for a mask."""
        cards = sum(map(is_card, devices))
        if settings.resource_manager:
            return cards > 0
        return cards > 1 and self._has_fractions(settings) and self.node.pods.available

    def _fractions_for(self, offer: Offer) -> Steering | None:
        if not self._steers(cast(GpuSettings, offer.settings), offer.devices):
            return None
        if self._fractions is None:
            from accelplane_agent.gpu.fractions import Fractions

            self._fractions = Fractions(self.node)
        return self._fractions

    async def _run_source(self) -> None:
        while True:
            async with anyio.create_task_group() as tasks:
                if self._source is not None:
                    tasks.start_soon(self._source.run)
                await self._switched.wait()
                tasks.cancel_scope.cancel()

    def _source_for(self, settings: GpuSettings) -> Source | None:
        if settings.xpumd_endpoint:
            from accelplane_agent.gpu.xpumd import Xpumd

            return Xpumd(self.node, settings.xpumd_endpoint, self.rescan)
        if settings.wsl or settings.health_management:
            from accelplane_agent.gpu.levelzero import LevelZeroHealth, WslIndices

            return (WslIndices if settings.wsl else LevelZeroHealth)(self.node, self.rescan)
        return None


def _number_from(variable: str) -> int:
    """0 unless it is set, to a whole number such as 1048576 or 512Mi."""
    if not (text := os.environ.get(variable, "").strip()):
        return 0
    with suppress(ValueError):
        if 0 <= (number := parse_quantity(text)) < 2**56:
            return int(number)
    log.warning(
        "environment.ignored",
        reason=f"{variable} is {text[:48]!r}, which is no amount",
        remedy="set it to a number, such as 2 or 512Mi",
    )
    return 0
