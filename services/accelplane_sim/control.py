"""Carries out the orders that reach a running simulator."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import anyio
import msgspec
from anyio.abc import TaskStatus, UNIXSocketStream
from anyio.streams.buffered import BufferedByteReceiveStream

from accelplane_kubelet.sockets import listen
from accelplane_runtime.errors import UserError, suggest
from accelplane_runtime.logs import log
from accelplane_sim import orders
from accelplane_sim.description import MAX_DEVICES
from accelplane_sim.hardware import Machine
from accelplane_sim.node import KubeletPart
from accelplane_sim.parts import Part, until_ready

_ORDER_SECONDS = 10
_HUNG_UP = (
    anyio.IncompleteRead,
    anyio.DelimiterNotFound,
    anyio.BrokenResourceError,
    TimeoutError,
)


class Control:
    def __init__(self, machines: Mapping[str, Machine], parts: Sequence[Part]) -> None:
        self._machines = machines
        self._parts = parts

    async def serve(
        self, socket: Path, *, task_status: TaskStatus[None] = anyio.TASK_STATUS_IGNORED
    ) -> None:
        with listen(socket) as listener:
            task_status.started()
            async with anyio.create_task_group() as tasks:
                while True:
                    await anyio.wait_readable(listener.socket)
                    with suppress(BlockingIOError, ConnectionError):
                        connection, _ = listener.socket.accept()
                        stream = await UNIXSocketStream.from_socket(connection)
                        tasks.start_soon(self._converse, stream)

    async def _converse(self, stream: UNIXSocketStream) -> None:
        async with stream:
            with suppress(*_HUNG_UP):
                with anyio.fail_after(_ORDER_SECONDS):
                    lines = BufferedByteReceiveStream(stream)
                    line = await lines.receive_until(b"\n", orders.MAX_ORDER_BYTES)
                await stream.send(msgspec.json.encode(await self._answer(line)) + b"\n")

    async def _answer(self, line: bytes) -> orders.Answer:
        try:
            return await self._obey(msgspec.json.decode(line, type=orders.Order))
        except msgspec.DecodeError as error:
            return orders.Answer(f"the simulator is of another version ({error}); restart it")
        except (UserError, OSError) as error:
            return orders.Answer(str(error))

    async def _obey(self, order: orders.Order) -> orders.Answer:
        match order:
            case orders.List():
                return orders.Answer(listing=self._listing())
            case orders.Plug(node, spec):
                machine = self._machine(node)
                if len(machine.devices()) >= MAX_DEVICES:
                    raise UserError(f"{node} is full, with {MAX_DEVICES} devices; unplug one first")
                device = machine.plug(spec)
                log.info("sim.device_changed", node=node, device=device, change="plug")
                return orders.Answer(device=device)
            case orders.ChangeDevice(verb, node, device):
                getattr(self._machine(node), verb)(device.lower())
                log.info("sim.device_changed", node=node, device=device.lower(), change=verb)
            case orders.ChangeListing(node, endpoint, behaviour):
                kubelet = self._part("kubelet", node)
                assert isinstance(kubelet, KubeletPart)
                await kubelet.switches[endpoint].turn(behaviour, wait=kubelet.is_running)
                log.info("sim.listing_changed", node=node, endpoint=endpoint, change=behaviour)
            case orders.ChangePart(verb, name, where):
                part = self._part(name, where)
                if verb != "start":
                    await part.stop()
                if verb != "stop":
                    part.start()
                    await until_ready([part.readiness])
        return orders.Answer()

    def _machine(self, node: str) -> Machine:
        if node not in self._machines:
            advice = suggest(node, self._machines) if self._machines else "this cluster has none"
            raise UserError(f"no node {node!r}; {advice}")
        return self._machines[node]

    def _part(self, name: str, node: str | None) -> Part:
        if node is not None:
            self._machine(node)
        named = {part.node: part for part in self._parts if part.name == name}
        if not named:
            raise UserError(f"no part {name!r}; {suggest(name, {p.name for p in self._parts})}")
        if node in named:
            return named[node]
        if node is None:
            raise UserError(f"each node has its {name}; add one of: {', '.join(self._machines)}")
        raise UserError(f"the {name} belongs to no node; leave {node!r} out")

    def _listing(self) -> orders.Listing:
        parts = [
            orders.PartState(
                part.name,
                part.node,
                "running" if part.is_running else "ended" if part.failure else "stopped",
                part.pid,
                part.health_address,
            )
            for part in self._parts
        ]
        devices = []
        for node, machine in self._machines.items():
            failed = machine.failed()
            devices += [
                orders.DeviceState(node, name, "failed" if name in failed else "working", spec)
                for name, spec in machine.devices().items()
            ]
        return orders.Listing(parts, devices)
