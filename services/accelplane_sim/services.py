"""Running the product's services: as tasks on one hub, or each as a process of its own."""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import IO

import aiohttp
import anyio
import msgspec

from accelplane_bus import Hub, open_bus
from accelplane_runtime.errors import UserError, describe
from accelplane_runtime.flags import Address
from accelplane_runtime.logs import LEVELS, log
from accelplane_runtime.monitor import Monitor
from accelplane_sim import children
from accelplane_sim.parts import Part

_STOP_SECONDS = 3
_PROBE_TIMEOUT = aiohttp.ClientTimeout(total=5)


class Service(Part):
    """`accelplane NAME FLAGS`. With a URL for `bus` it is a process, whose log joins ours."""

    def __init__(
        self,
        name: str,
        flags: Sequence[str],
        *,
        node: str | None,
        bus: Hub | str,
        health: Address,
        log_level: str,
    ) -> None:
        super().__init__(name, node)
        self.health_address = str(health)
        self._flags = [*flags, f"--health-listen={health}", f"--log-level={log_level}"]
        self._bus = bus

    async def run(self) -> None:
        if isinstance(self._bus, Hub):
            await self._run_here(self._bus)
        else:
            await self._run_apart(self._bus)

    async def waiting_for(self) -> str | None:
        url = f"http://{self.health_address}/readyz"
        try:
            async with aiohttp.request("GET", url, timeout=_PROBE_TIMEOUT) as response:
                return None if response.ok else " ".join((await response.text()).split())
        except (aiohttp.ClientError, TimeoutError) as error:
            return f"its health port ({describe(error)})"

    async def _run_here(self, hub: Hub) -> None:
        module = import_module(f"accelplane_{self.name}.service")
        parser = argparse.ArgumentParser(prog=f"accelplane {self.name}")
        module.add_arguments(parser)
        args = parser.parse_args(self._flags)
        monitor = Monitor(args.health_listen)
        self.announce()
        await module.serve(args, open_bus(hub, self.name, monitor.metrics), monitor)

    async def _run_apart(self, url: str) -> None:
        argv = [sys.executable, "-P", "-m", "accelplane_cli", self.name, *self._flags]
        with children.spawn(
            [*argv, "--log-format=json"],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"ACCELPLANE_BUS": url},  # not a flag, as it may hold a password
        ) as child:
            assert child.stdout is not None
            relay = _Relay(child.stdout)
            self.pid = child.pid
            self.announce()
            try:
                await relay.until_closed()
            finally:
                child.terminate()
                with anyio.move_on_after(_STOP_SECONDS, shield=True):
                    await relay.until_closed()
                    while child.poll() is None:  # noqa: ASYNC110 (it is exiting)
                        await anyio.sleep(0.01)
                child.kill()
                self.pid = None
        raise UserError(f"process {child.pid} ended: {children.ending(child)}")


class _Relay:
    """Writes a child's records as our own, so that lines never mix and each one is a record."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe
        self._unfinished = b""

    async def until_closed(self) -> None:
        while True:
            await anyio.wait_readable(self._pipe)
            chunk = os.read(self._pipe.fileno(), 1 << 16)
            *lines, self._unfinished = (self._unfinished + (chunk or b"\n")).split(b"\n")
            for line in filter(None, lines):
                _write(line)
            if not chunk:
                return


def _write(line: bytes) -> None:
    try:
        record = msgspec.json.decode(line, type=dict[str, object])
    except ValueError:
        record = {}
    if record.get("level") in LEVELS and "event" in record:
        getattr(log, str(record.pop("level")))(**record)
    else:
        log.warning("library.message", logger="stderr", reason=line.decode(errors="replace"))
