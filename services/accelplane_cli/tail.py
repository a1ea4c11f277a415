"""`accelplane tail`: one live stream of what every service and node reports."""

import argparse
import time
from collections import deque
from contextlib import aclosing
from typing import Any

import anyio

from accelplane_api.view import EventBatch
from accelplane_cli.remote.connection import (
    Cluster,
    add_cluster_flags,
    add_pod_filters,
    namespace_filter,
    pattern,
    run_on_cluster,
)
from accelplane_cli.remote.terminal import Cell, Colour, Screen, note
from accelplane_runtime.backoff import Backoff
from accelplane_runtime.errors import UserError
from accelplane_runtime.flags import duration
from accelplane_runtime.logs import LEVELS, to_console, to_json

_FILTERS = {
    "node": None,
    "resource": "as gpu.intel.com/xe",
    "device": "as card0",
    "service": "agent, webhook or controller",
    "event": "as 'device.*'",
}
_COLOURS: dict[str, Colour] = {"debug": "dim", "warning": "yellow", "error": "red"}
_OVERLAP_SECONDS = 2  # another replica resumes by time, so it is asked for a little too much
_REMEMBERED = 5000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Names may be patterns: --pod 'train-*' also follows pods yet to be named."
    for name, example in _FILTERS.items():
        parser.add_argument(f"--{name}", type=pattern, metavar="NAME", help=example)
    add_pod_filters(parser)
    parser.add_argument("--level", type=str.lower, choices=LEVELS, help="this one and worse")
    parser.add_argument(
        "--since", type=duration, metavar="DURATION", help="start this long ago, as 10m"
    )
    parser.add_argument(
        "--no-follow", action="store_true", help="print what the controller remembers, and end"
    )
    add_cluster_flags(parser, "text", "json")


def run(args: argparse.Namespace) -> int:
    return run_on_cluster(args, _tail)


async def _tail(args: argparse.Namespace, cluster: Cluster) -> int:
    query = {name: value for name in (*_FILTERS, "pod", "level") if (value := getattr(args, name))}
    if namespace := namespace_filter(args, cluster):
        query["namespace"] = namespace
    follower = _Follower(cluster, query, as_json=args.output == "json")
    if args.no_follow:
        await follower.read({"since": "inf" if args.since is None else str(args.since)})
    else:
        await follower.follow(args.since or 0)
    return 0


class _Follower:
    def __init__(self, cluster: Cluster, query: dict[str, str], *, as_json: bool) -> None:
        self._viewer = cluster.viewer
        self._query = query
        self._as_json = as_json
        self._screen = Screen()
        self._cursor = ""
        self._heard_at = 0.0
        self._state: str | None = None
        self._shown: deque[int] = deque(maxlen=_REMEMBERED)

    async def follow(self, since: float) -> None:
        """For ever. Only a failure before the first answer ends it."""
        backoff = Backoff(0.2, 5)
        while True:
            position = {"since": str(since), "follow": "true"}
            if cursor := self._cursor:
                missed = time.monotonic() - self._heard_at + _OVERLAP_SECONDS
                position |= {"after": cursor, "since": str(missed)}
            began = time.monotonic()
            try:
                await self.read(position)
            except UserError as error:
                if not self._cursor:
                    raise
                self._say(f"{error} (still trying)")
            if self._heard_at - began > 10:
                backoff.reset()
            await anyio.sleep(backoff.next())

    async def read(self, position: dict[str, str]) -> None:
        shown_before = set(self._shown)
        async with aclosing(self._viewer.events(self._query | position)) as batches:
            async for batch in batches:
                self._cursor, self._heard_at = batch.cursor, time.monotonic()
                if "follow" in position:
                    self._say("following events; Ctrl-C ends it")
                self._show(batch, shown_before)

    def _say(self, state: str) -> None:
        if state != self._state:
            note("tail", state)
        self._state = state

    def _show(self, batch: EventBatch, shown_before: set[int]) -> None:
        if batch.gap:
            note("tail", "some events may have been missed here")
        for record in batch.records:
            mark = hash(tuple(str(record.get(key)) for key in ("timestamp", "event", "node")))
            if mark not in shown_before:
                self._shown.append(mark)
                self._print(record)

    def _print(self, record: dict[str, Any]) -> None:
        if self._as_json:
            self._screen.json(to_json(record))
        else:
            self._screen.line(Cell(to_console(record), _COLOURS.get(record["level"])))
