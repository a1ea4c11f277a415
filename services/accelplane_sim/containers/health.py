"""Turns the simulator's checks into a container's `/readyz`."""

from collections.abc import Sequence

import anyio

from accelplane_runtime.errors import UserError, describe
from accelplane_runtime.flags import Address
from accelplane_runtime.monitor import Monitor
from accelplane_sim.parts import Check

_POLL_SECONDS = 1


async def serve_health(address: Address | None, checks: Sequence[Check]) -> None:
    reason: str | None = "starting"
    monitor = Monitor(address)
    monitor.ready_when(lambda: reason)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(monitor.serve)
        while True:
            reason = await first_reason(checks)
            await anyio.sleep(_POLL_SECONDS)


async def first_reason(checks: Sequence[Check]) -> str | None:
    """A check that cannot be made is one more thing to wait for."""
    for check in checks:
        try:
            if reason := await check():
                return reason
        except (UserError, OSError) as error:
            return describe(error)
    return None
