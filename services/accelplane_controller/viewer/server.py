"""The viewer's HTTP routes. Each replica serves them, leader or not."""

import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

import anyio
import msgspec
from aiohttp import web

from accelplane_api import view
from accelplane_api.inventory import FamilyInventory
from accelplane_api.objects import NODE
from accelplane_bus.reader import StateReader
from accelplane_bus.topics import INVENTORY
from accelplane_controller.context import Context
from accelplane_controller.viewer import selection
from accelplane_controller.viewer.fleet import Node, cluster_view
from accelplane_controller.viewer.gate import Gate, Refusal
from accelplane_controller.viewer.journal import Journal, Record
from accelplane_kube.informer import Informer
from accelplane_runtime.flags import Address
from accelplane_runtime.http import serve_http
from accelplane_runtime.logs import log

MAX_STREAMS = 64
_QUIET_SECONDS = 0.3  # after a start, nodes answer in one burst
_SETTLE_SECONDS = 5

_Route = Callable[[web.Request, float], Awaitable[web.StreamResponse]]


class ViewerSettings(NamedTuple):
    listen: Address | None
    namespace: str


async def run_viewer(context: Context, settings: ViewerSettings) -> None:
    if settings.listen is None:
        return
    async with context.bus.reader(INVENTORY) as inventories, anyio.create_task_group() as tasks:
        viewer = _Viewer(context, settings.namespace, inventories)
        if context.bus.configured:
            tasks.start_soon(viewer.nodes.run)
            tasks.start_soon(viewer.keep_journal)
            tasks.start_soon(viewer.settle)
        bound = await tasks.start(serve_http, viewer.application(), settings.listen)
        log.info("viewer.listening", address=str(bound))


class _Viewer:
    def __init__(
        self, context: Context, namespace: str, inventories: StateReader[FamilyInventory]
    ) -> None:
        self.nodes = Informer(context.api, NODE, Node)
        context.watches.track(self.nodes)
        self._bus = context.bus
        self._inventories = inventories
        self._gate = Gate(context.api, namespace)
        self._journal = Journal()
        self._settled = anyio.Event()
        self._streams = 0
        self._requests = context.monitor.metrics.counter(
            "viewer_requests_total", "Requests of status, tail and explain.", ["outcome"]
        )

    def application(self) -> web.Application:
        app = web.Application()
        app.router.add_get(view.NODES_ROUTE, self._guarded(self._show_nodes), allow_head=False)
        app.router.add_get(view.EVENTS_ROUTE, self._guarded(self._stream_events), allow_head=False)
        return app

    async def keep_journal(self) -> None:
        with self._bus.events() as events:
            async for event in events:
                self._journal.add(event.record())

    async def settle(self) -> None:
        """Until the nodes have had time to answer, they would all seem silent."""
        with anyio.move_on_after(_SETTLE_SECONDS):
            before, heard = -1, 0
            while heard != before or not (self._bus.connected and self.nodes.synced):
                await anyio.sleep(_QUIET_SECONDS)
                before, heard = heard, sum(each.fresh for each in self._inventories.replicas())
        self._settled.set()

    def _guarded(self, route: _Route) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
        async def handle(request: web.Request) -> web.StreamResponse:
            try:
                valid_for = await self._gate.admit(request.headers.get(view.TOKEN_HEADER, ""))
                await self._require_bus()
                response = await route(request, valid_for)
            except Refusal as refusal:
                self._requests.add("failed" if refusal.status >= 500 else "refused")
                return web.json_response({"message": str(refusal)}, status=refusal.status)
            self._requests.add("served")
            return response

        return handle

    async def _require_bus(self) -> None:
        if not self._bus.configured:
            raise Refusal(503, "has no bus, so it hears no node; give every service --bus URL")
        await self._settled.wait()
        if not self._bus.connected:
            raise Refusal(503, "cannot reach the bus; check NATS, and the controller's log")

    async def _show_nodes(self, request: web.Request, _: float) -> web.StreamResponse:
        wanted = selection.pattern(request.query, "node")
        body = msgspec.json.encode(cluster_view(self._inventories, self.nodes, wanted))
        return web.Response(body=body, content_type="application/json")

    async def _stream_events(self, request: web.Request, valid_for: float) -> web.StreamResponse:
        """Ends with the token or the bus, and without `follow` as soon as it has caught up."""
        keep = selection.event_filter(request.query)
        cursor, gap = request.query.get("after", ""), False
        if not self._journal.knows(cursor):  # there is none, or it is another replica's
            since = selection.seconds(request.query, "since")
            gap = bool(cursor) and not self._journal.reaches_back(since)
            cursor = self._journal.cursor(since)
        if self._streams >= MAX_STREAMS:
            raise Refusal(429, f"already serves {MAX_STREAMS} streams; end one, or add a replica")
        response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
        self._streams += 1
        try:
            with suppress(ConnectionError), anyio.move_on_after(valid_for):
                await response.prepare(request)
                await _send(response, view.EventBatch(cursor=cursor, gap=gap))
                await self._relay(response, cursor, keep, follow="follow" in request.query)
        finally:
            self._streams -= 1
        return response

    async def _relay(
        self, to: web.StreamResponse, cursor: str, keep: Callable[[Record], bool], *, follow: bool
    ) -> None:
        heartbeat = -math.inf
        while self._bus.connected and (follow or not self._journal.is_at_end(cursor)):
            with anyio.CancelScope(deadline=heartbeat):
                await self._journal.wait(cursor)
            batch = self._journal.read(cursor, keep)
            cursor = batch.cursor
            if batch.records or batch.gap or anyio.current_time() >= heartbeat:
                heartbeat = anyio.current_time() + view.HEARTBEAT_SECONDS
                await _send(to, batch)
            await anyio.sleep(0.01)  # events come in bursts, and other tasks need their turn


async def _send(response: web.StreamResponse, batch: view.EventBatch) -> None:
    await response.write(msgspec.json.encode(batch) + b"\n")
