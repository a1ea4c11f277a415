"""GPU health from xpumd's stream."""

import math
from collections.abc import Callable
from pathlib import Path

import anyio

from accelplane_agent.gpu.proto.xpumd_pb2 import DeviceHealthResponse, WatchDeviceHealthRequest
from accelplane_agent.gpu.protocol import WATCH_DEVICE_HEALTH
from accelplane_agent.gpu.sources import Contact, with_faults
from accelplane_agent.node import Node
from accelplane_devices.gpu.health import xpumd_fault
from accelplane_devices.gpu.settings import GpuSettings
from accelplane_devices.model import Scan
from accelplane_kubelet.rpc import CALL_ERRORS, UnixChannel, explain
from accelplane_runtime.backoff import Backoff
from accelplane_runtime.wakeup import Wakeup

# In rescan intervals. xpumd opens each stream with all it knows, so a silent stream is reopened to
# learn whether anybody is there.
_REOPEN_AFTER = 12
_EXPIRE_AFTER = 6
_LONGEST_RETRY_SECONDS = 5.0


class Xpumd:
    def __init__(self, node: Node, endpoint: str, rescan: Callable[[], None]) -> None:
        self._bus = node.bus
        self._interval = node.rescan_seconds
        self._path = Path(endpoint)
        self._rescan = rescan
        self._contact = Contact(node.bus, "xpumd", f"check that xpumd runs and serves {endpoint}")
        self._faults: dict[str, str] = {}
        self._expires = math.inf
        self._lost = Wakeup()
        self._retry = Backoff(0.05, min(self._interval, _LONGEST_RETRY_SECONDS))

    def amend(self, settings: GpuSettings, scan: Scan) -> Scan:
        return with_faults(scan, self._faults.get)

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._expire_faults)
            await self._keep_watching()

    async def _expire_faults(self) -> None:
        while True:
            await self._lost.wait()
            if self._expires < math.inf:
                await anyio.sleep_until(self._expires)
            if self._faults and anyio.current_time() >= self._expires:
                self._bus.report(
                    "warning",
                    "gpu.health_expired",
                    source="xpumd",
                    pci_addresses=sorted(self._faults),
                    reason="xpumd has gone silent, so the faults that it last reported no longer "
                    "count",
                )
                self._faults = {}
                self._rescan()

    async def _keep_watching(self) -> None:
        while True:
            try:
                await self._watch()
            except CALL_ERRORS as error:
                self._contact.failed(explain(error))
            expires = anyio.current_time() + _EXPIRE_AFTER * self._interval
            self._expires = min(self._expires, expires)
            self._lost.set()
            await anyio.sleep(self._retry.next())

    async def _watch(self) -> None:
        patience = _REOPEN_AFTER * self._interval
        heard = False
        with anyio.move_on_after(patience) as silence:
            async with (
                UnixChannel(self._path) as channel,
                WATCH_DEVICE_HEALTH.call(channel, WatchDeviceHealthRequest()) as replies,
            ):
                async for reply in replies:
                    heard = True
                    silence.deadline = anyio.current_time() + patience
                    self._hear(reply)
        if not heard:
            self._contact.failed("its stream brought no reply")

    def _hear(self, reply: DeviceHealthResponse) -> None:
        self._contact.answered()
        self._retry.reset()
        self._expires = math.inf
        before = dict(self._faults)
        for device in reply.devices:
            address = device.info.pci.bdf.strip().lower()
            fault = xpumd_fault((each.name, each.severity, each.reason) for each in device.health)
            if address and fault:
                self._faults[address] = fault
            else:
                self._faults.pop(address, None)
        if self._faults != before:
            self._rescan()
