"""What a service tells its supervisor: liveness, readiness and metrics."""

import asyncio
from collections.abc import Callable

import anyio

from accelplane_runtime.flags import Address
from accelplane_runtime.logs import log
from accelplane_runtime.metrics import Metrics


class Monitor:
    """A task that dies takes its process down, so being able to answer is being alive."""

    def __init__(self, address: Address | None = None) -> None:
        self.metrics = Metrics()
        self.metrics.gauge(
            "tasks", "Running asyncio tasks.", [], lambda: {(): len(asyncio.all_tasks())}
        )
        self._address = address
        self._checks: list[Callable[[], str | None]] = []

    def ready_when(self, check: Callable[[], str | None]) -> None:
        """`check` returns what the service is still waiting for, or None."""
        self._checks.append(check)

    def waiting_for(self) -> list[str]:
        if not self._checks:
            return ["starting"]
        return [reason for check in self._checks if (reason := check())]

    async def serve(self) -> None:
        """Serve `/healthz`, `/readyz` and `/metrics` until cancelled, if there is an address."""
        if self._address is None:
            return
        from aiohttp import web

        from accelplane_runtime.http import serve_http

        async def healthz(_: web.Request) -> web.Response:
            return web.Response(text="ok\n")

        async def readyz(_: web.Request) -> web.Response:
            reasons = self.waiting_for()
            return web.Response(
                text="\n".join(reasons or ["ok"]) + "\n", status=503 if reasons else 200
            )

        async def metrics(_: web.Request) -> web.Response:
            kind = "text/plain; version=0.0.4; charset=utf-8"
            return web.Response(body=self.metrics.render(), headers={"Content-Type": kind})

        app = web.Application()
        app.add_routes(
            [web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", metrics)]
        )
        async with anyio.create_task_group() as tasks:
            bound = await tasks.start(serve_http, app, self._address)
            log.info("health.listening", address=str(bound))
