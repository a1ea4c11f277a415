"""Joins the GPU scan with what its source, if it has one, last said. The scan never waits."""

from collections.abc import Callable
from typing import Protocol

import anyio

from accelplane_agent.adviser import Adviser
from accelplane_agent.node import Node
from accelplane_devices.gpu.settings import GpuSettings
from accelplane_devices.model import Scan
from accelplane_runtime.wakeup import Wakeup


class Source(Protocol):
    async def run(self) -> None: ...

    def amend(self, settings: GpuSettings, scan: Scan) -> Scan | None: ...


class GpuAdviser(Adviser[GpuSettings]):
    def __init__(self, node: Node, rescan: Callable[[], None]) -> None:
        super().__init__(node, rescan)
        self._choice = (False, False, "")
        self._source: Source | None = None
        self._switched = Wakeup()

    def amend(self, settings: GpuSettings, scan: Scan) -> Scan | None:
        choice = (settings.wsl, settings.health_management, settings.xpumd_endpoint)
        if choice != self._choice:
            self._choice, self._source = choice, self._source_for(settings)
            self._switched.set()
        return self._source.amend(settings, scan) if self._source else scan

    async def run(self) -> None:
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
