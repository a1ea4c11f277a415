"""The parts of a simulation that people can stop and start, and that may die on their own."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import anyio
from anyio import to_thread

from accelplane_runtime.errors import UserError, describe, leaves
from accelplane_runtime.logs import log, log_context
from accelplane_runtime.wakeup import Wakeup

_READY_SECONDS = 120

Check = Callable[[], Awaitable[str | None]]
"""Returns what it is still waiting for, or None."""


class Part(ABC):
    """A part that ends stays down, so that people can watch the others go on without it."""

    def __init__(self, name: str, node: str | None = None) -> None:
        self.name = name
        self.node = node
        self.pid: int | None = None
        """Set while it runs as a process of its own."""
        self.health_address: str | None = None
        self.failure: str | None = None
        """Why it ended, if nobody asked it to."""
        self._scope: anyio.CancelScope | None = None
        self._ended = anyio.Event()
        self._wanted = Wakeup()

    def __str__(self) -> str:
        return f"{self.name} {self.node}" if self.node else self.name

    @abstractmethod
    async def run(self) -> None:
        """From scratch, until cancelled."""

    async def waiting_for(self) -> str | None:
        """Asked while it runs: what keeps it from being ready."""
        return None

    @property
    def is_running(self) -> bool:
        return self._scope is not None

    def start(self) -> None:
        if self._scope is None:
            self._scope, self._ended, self.failure = anyio.CancelScope(), anyio.Event(), None
            self._wanted.set()

    async def stop(self) -> None:
        if self._scope is not None:
            self._scope.cancel()
            await self._ended.wait()

    async def supervise(self, start_command: str) -> None:
        """Run it after each `start`, until cancelled."""
        while True:
            await self._wanted.wait()
            assert self._scope is not None
            try:
                with self._scope, log_context(service=self.name, node=self.node):
                    await self.run()
            except Exception as error:
                self.failure = describe(error)
                log.error(
                    "sim.part_ended",
                    part=self.name,
                    node=self.node,
                    reason=self.failure,
                    remedy=f"to start it again: {start_command}",
                    exc_info=not all(isinstance(leaf, UserError) for leaf in leaves(error)),
                )
            else:
                log.info("sim.part_stopped", part=self.name, node=self.node)
            self._scope = None
            self._ended.set()

    def announce(self) -> None:
        log.info(
            "sim.part_started",
            service="sim",
            part=self.name,
            pid=self.pid,
            health_address=self.health_address,
        )

    def require_running(self) -> None:
        if not self.is_running:
            raise UserError(f"{self} did not start: {self.failure or 'it was stopped'}")

    async def readiness(self) -> str | None:
        """What it is waiting for, or None. Raises UserError if it is down."""
        reason = await self.waiting_for()
        self.require_running()
        return reason and f"{self}, which waits for {reason}"


@asynccontextmanager
async def running(parts: Iterable[Part], directory: Path) -> AsyncIterator[None]:
    """Start the parts. Nothing cancels them before the block has ended."""
    scopes = {part: anyio.CancelScope(shield=True) for part in parts}

    async def supervise(part: Part) -> None:
        with scopes[part]:
            await part.supervise(f"accelplane sim start {part} --dir {shlex.quote(str(directory))}")

    async with anyio.create_task_group() as tasks:
        try:
            for part in scopes:
                tasks.start_soon(supervise, part)
                part.start()
            yield
        finally:
            for scope in scopes.values():
                scope.cancel()


async def until_ready(checks: Iterable[Check]) -> None:
    """Wait for each check in turn."""
    for check in checks:
        deadline = anyio.current_time() + _READY_SECONDS
        while reason := await check():
            if anyio.current_time() > deadline:
                raise UserError(
                    f"gave up after {_READY_SECONDS} s on {reason}; the log should say why"
                )
            await anyio.sleep(0.1)


async def keep_checking(checks: list[Callable[[], None]]) -> None:
    while True:
        for check in checks:
            check()
        await anyio.sleep(0.5)


def in_thread(check: Callable[..., str | None], *args: object) -> Check:
    return partial(to_thread.run_sync, check, *args, abandon_on_cancel=True)
