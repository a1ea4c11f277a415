"""A long-running command, from its event loop to its exit code."""

import asyncio
import signal
import socket
from collections.abc import Awaitable, Callable
from typing import Any

import anyio

from accelplane_runtime.errors import UserError, describe, leaves
from accelplane_runtime.logs import log
from accelplane_runtime.memory import keep_small


def run_until_stopped(main: Callable[[], Awaitable[None]], *, uvloop: bool = False) -> int:
    """Run `main` until it returns or SIGTERM or SIGINT cancels it (0), or it fails (1)."""
    try:
        anyio.run(_run, main, backend_options={"use_uvloop": uvloop})
    except Exception as error:
        expected = all(isinstance(leaf, UserError) for leaf in leaves(error))
        log.error("service.failed", reason=describe(error), exc_info=not expected)
        return 1
    return 0


async def _run(main: Callable[[], Awaitable[None]]) -> None:
    asyncio.get_running_loop().set_exception_handler(_on_stray_error)
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
        async with anyio.create_task_group() as tasks:

            async def stop_on_signal() -> None:
                received = await anext(signals)
                log.info("service.stopping", signal=received.name)
                tasks.cancel_scope.cancel()

            tasks.start_soon(stop_on_signal)
            tasks.start_soon(keep_small)
            await main()
            tasks.cancel_scope.cancel()


def _on_stray_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A name look-up that fails after its caller's deadline has been reported by that caller."""
    if not isinstance(context.get("exception"), socket.gaierror):
        loop.default_exception_handler(context)
