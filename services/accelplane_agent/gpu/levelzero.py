"""What the Level Zero sidecar knows: each GPU's health, or under WSL which GPUs there are."""

from collections.abc import Callable
from typing import TypeVar

import anyio
from grpclib.client import Channel
from msgspec.structs import replace

from accelplane_agent.gpu import protocol
from accelplane_agent.gpu.proto import levelzero_pb2 as pb
from accelplane_agent.gpu.sources import Contact, with_faults
from accelplane_agent.node import Node
from accelplane_devices.gpu.health import Readings, level_zero_fault, wsl_devices
from accelplane_devices.gpu.settings import GpuSettings
from accelplane_devices.model import Finding, Scan
from accelplane_kubelet.rpc import CALL_ERRORS, Request, Unary, UnixChannel, explain
from accelplane_runtime.backoff import Backoff
from accelplane_runtime.wakeup import Wakeup

_Reply = TypeVar(
    "_Reply", pb.DeviceHealth, pb.DeviceTemperature, pb.DeviceIndices, pb.DeviceMemoryAmount
)
_CALL_SECONDS = 2.0


class _Sidecar:
    def __init__(self, node: Node, rescan: Callable[[], None]) -> None:
        self._node = node
        self._rescan = rescan
        self._remedy = f"check that the Level Zero sidecar runs and serves {node.levelzero_socket}"
        self._contact = Contact(node.bus, "levelzero", self._remedy)


async def _ask(channel: Channel, method: Unary[Request, _Reply], request: Request) -> _Reply | str:
    """The reply, or why there is none that can be trusted."""
    try:
        reply = await method.call(channel, request, timeout=_CALL_SECONDS)
    except CALL_ERRORS as error:
        return explain(error)
    if reply.error.errorcode:
        return f"error {reply.error.errorcode:#x}: {reply.error.description[:200]}"
    return reply


async def read_card(channel: Channel, address: str) -> tuple[Readings, str | None]:
    """What is known of the GPU at a PCI address, and why that is not all, if so."""
    card = pb.DeviceId(bdf_address=address)
    health = await _ask(channel, protocol.GET_DEVICE_HEALTH, card)
    heat = await _ask(channel, protocol.GET_DEVICE_TEMPERATURE, card)
    failure = next((each for each in (health, heat) if isinstance(each, str)), None)
    return _readings(health, heat), failure


async def list_indices(channel: Channel) -> list[int] | str:
    """The GPUs under WSL, or why there is no list."""
    reply = await _ask(channel, protocol.GET_INTEL_INDICES, pb.GetIntelIndicesMessage())
    return reply if isinstance(reply, str) else list(reply.indices)


class LevelZeroHealth(_Sidecar):
    def __init__(self, node: Node, rescan: Callable[[], None]) -> None:
        super().__init__(node, rescan)
        self._cards: dict[str, str] = {}
        self._cards_changed = Wakeup()
        self._settings = GpuSettings()
        self._readings: dict[str, Readings] = {}
        self._memory: dict[str, int] = {}

    def amend(self, settings: GpuSettings, scan: Scan) -> Scan:
        cards = {device.pci_address: device.name for device in scan.devices if device.pci_address}
        if cards != self._cards:
            self._cards = cards
            self._readings = {at: known for at, known in self._readings.items() if at in cards}
            self._memory = {at: size for at, size in self._memory.items() if at in cards}
            self._cards_changed.set()
        self._settings = settings
        devices = tuple(
            replace(card, memory_bytes=self._memory.get(card.pci_address or "", card.memory_bytes))
            for card in scan.devices
        )
        return with_faults(replace(scan, devices=devices), self._fault_at)

    async def run(self) -> None:
        async with UnixChannel(self._node.levelzero_socket) as channel:
            while True:
                with anyio.move_on_after(self._node.rescan_seconds):
                    await self._cards_changed.wait()
                async with anyio.create_task_group() as tasks:
                    for address, name in self._cards.items():
                        tasks.start_soon(self._read, channel, address, name)

    def _fault_at(self, address: str) -> str | None:
        return level_zero_fault(self._settings, self._readings.get(address, Readings()))

    async def _read(self, channel: Channel, address: str, name: str) -> None:
        readings, failure = await read_card(channel, address)
        if failure:
            self._contact.failed(failure, name)
        else:
            self._contact.answered(name)
        before = self._fault_at(address)
        self._readings[address] = readings
        if self._fault_at(address) != before:
            self._rescan()
        if address not in self._memory and self._settings.shared_dev_num > 1 and not failure:
            card = pb.DeviceId(bdf_address=address)
            amount = await _ask(channel, protocol.GET_DEVICE_MEMORY_AMOUNT, card)
            if not isinstance(amount, str) and 0 < amount.memory_size < 2**56:
                self._memory[address] = amount.memory_size
                self._rescan()


def _readings(health: pb.DeviceHealth | str, heat: pb.DeviceTemperature | str) -> Readings:
    known = Readings()
    if not isinstance(health, str):
        known = Readings(memory_ok=health.memory_ok, bus_ok=health.bus_ok, soc_ok=health.soc_ok)
    if isinstance(heat, str):
        return known
    return replace(
        known,
        global_temperature=heat.overall,
        gpu_temperature=heat.gpu,
        memory_temperature=heat.memory,
    )


class WslIndices(_Sidecar):
    def __init__(self, node: Node, rescan: Callable[[], None]) -> None:
        super().__init__(node, rescan)
        self._known: list[int] | str | None = None
        """The last good list, or why there has been none."""

    def amend(self, settings: GpuSettings, scan: Scan) -> Scan | None:
        if isinstance(self._known, str):
            reason = f"the Level Zero sidecar has not listed the GPUs: {self._known}"
            unlisted = Finding(device="dxg", code="no_sidecar", reason=reason, remedy=self._remedy)
            return Scan(findings=(unlisted,))
        return None if self._known is None else Scan(wsl_devices(settings, self._known))

    async def run(self) -> None:
        interval = self._node.rescan_seconds
        retry = Backoff(0.05, interval)  # the sidecar starts at the same time as we do
        async with UnixChannel(self._node.levelzero_socket) as channel:
            while True:
                reply = await list_indices(channel)
                before = self._known
                if not isinstance(reply, str):
                    self._contact.answered()
                    self._known = reply
                elif isinstance(before, list):
                    self._contact.failed(reply)
                else:
                    self._known = reply
                if self._known != before:
                    self._rescan()
                await anyio.sleep(retry.next() if isinstance(reply, str) else interval)
