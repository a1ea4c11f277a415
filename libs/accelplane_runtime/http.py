"""Serving an aiohttp application as a task."""

import ssl

import anyio
from aiohttp import web
from anyio.abc import TaskStatus

from accelplane_runtime.errors import UserError
from accelplane_runtime.flags import Address

_GRACE_SECONDS = 0.6  # aiohttp spends it twice; SIGTERM must end a service within 2 s


async def serve_http(
    app: web.Application,
    at: Address,
    tls: ssl.SSLContext | None = None,
    *,
    task_status: TaskStatus[Address] = anyio.TASK_STATUS_IGNORED,
) -> None:
    """Serve until cancelled, then give open requests a moment. Reports the address it bound."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=_GRACE_SECONDS)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, at.host or None, at.port, ssl_context=tls).start()
        except OSError as error:
            raise UserError(
                f"cannot listen on {at}: {error.strerror or error}; free it or choose another"
            ) from error
        task_status.started(Address(*runner.addresses[0][:2]))
        await anyio.sleep_forever()
    finally:
        with anyio.move_on_after(2 * _GRACE_SECONDS, shield=True):
            await runner.cleanup()
