"""Kubernetes Events, as `kubectl describe` shows them.

Recording never waits. A repeat raises the count of the first Event. An object that has had its
burst is written about at a slow pace, and what happens to it meanwhile is merged.
"""

import math
import time
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import anyio

from accelplane_api.objects import Kind, Manifest
from accelplane_kube.client import MERGE_PATCH, Api
from accelplane_kube.errors import ApiError
from accelplane_kube.queue import WorkQueue
from accelplane_runtime.logs import log, timestamp
from accelplane_runtime.metrics import Metrics

EVENT = Kind("v1", "Event", "events")
MAX_SUBJECTS = 1000
MAX_SERIES = 16  # different Events remembered per object
MAX_MESSAGE = 1024

Severity = Literal["Normal", "Warning"]


class Subject(NamedTuple):
    """The object that an Event is about. `kubectl describe` finds its Events by the uid."""

    kind: Kind
    name: str
    uid: str
    namespace: str = ""


class Rate(NamedTuple):
    burst: int
    every: float


class _Allowance:
    def __init__(self, rate: Rate) -> None:
        self._rate = rate
        self._full_at = -math.inf

    def wait(self) -> float:
        spare = (self._rate.burst - 1) * self._rate.every
        return max(0, self._full_at - spare - time.monotonic())

    def spend(self) -> None:
        self._full_at = max(self._full_at, time.monotonic()) + self._rate.every


@dataclass
class _Series:
    name: str
    first: str
    last: str = ""
    count: int = 0
    written: int = 0


_What = tuple[Severity, str, str]


@dataclass
class _History:
    allowance: _Allowance
    series: dict[_What, _Series] = field(default_factory=dict)


class EventRecorder:
    def __init__(
        self,
        api: Api,
        component: str,
        metrics: Metrics,
        per_object: Rate | None = None,
    ) -> None:
        self._api = api
        self._component = component
        self._per_object = per_object or Rate(burst=10, every=30)
        self._overall = _Allowance(Rate(burst=50, every=0.2))
        self._histories: dict[Subject, _History] = {}
        self._queue: WorkQueue[Subject] = WorkQueue(first_retry=1)
        self._failure: int | None = None
        self._outcomes = metrics.counter("events_total", "Kubernetes Events.", ["outcome"])

    def record(self, subject: Subject, severity: Severity, reason: str, message: str) -> None:
        """`reason` is one word in CamelCase."""
        now = timestamp()
        what = (severity, reason, message[:MAX_MESSAGE])
        history = self._histories.pop(subject, None) or _History(_Allowance(self._per_object))
        name = f"{subject.name[:200].rstrip('.-')}.{time.time_ns():x}"
        series = history.series.pop(what, None) or _Series(name, now)
        series.count += 1
        series.last = now
        self._histories[subject], history.series[what] = history, series  # the newest are last
        if len(history.series) > MAX_SERIES:
            self._forget(history.series.pop(next(iter(history.series))))
        if len(self._histories) > MAX_SUBJECTS:
            oldest = next(iter(self._histories))
            self._forget(*self._histories.pop(oldest).series.values())
            self._queue.discard(oldest)
        self._queue.add(subject)

    async def run(self) -> None:
        await self._queue.run(self._flush)

    def _forget(self, *forgotten: _Series) -> None:
        if unwritten := sum(series.count - series.written for series in forgotten):
            self._outcomes.add("dropped", amount=unwritten)

    async def _flush(self, subject: Subject) -> None:
        if (history := self._histories.get(subject)) is None:
            return
        for what, series in list(history.series.items()):
            if series.written == series.count:
                continue
            if wait := history.allowance.wait():
                self._queue.add(subject, wait)
                return
            await anyio.sleep(self._overall.wait())
            self._overall.spend()
            count = series.count
            try:
                await self._write(subject, what, series)
            except ApiError as error:
                if error.status != self._failure:
                    log.warning("event.unwritten", reason=str(error))
                self._failure = error.status
                if error.status in (0, 429) or error.status >= 500:
                    raise
                self._outcomes.add("refused")
            else:
                self._failure = None
                self._outcomes.add("written")
            history.allowance.spend()
            series.written = count

    async def _write(self, subject: Subject, what: _What, series: _Series) -> None:
        namespace = subject.namespace or "default"
        tally = {"count": series.count, "lastTimestamp": series.last}
        if series.written:
            try:
                await self._api.send(
                    "PATCH", EVENT.path(namespace, series.name), tally, MERGE_PATCH
                )
            except ApiError as error:
                if error.status != 404:  # Events expire after an hour
                    raise
            else:
                return
        event: Manifest = {
            "metadata": {"name": series.name},
            "involvedObject": {
                "apiVersion": subject.kind.api_version,
                "kind": subject.kind.name,
                "namespace": subject.namespace,
                "name": subject.name,
                "uid": subject.uid,
            },
            **dict(zip(("type", "reason", "message"), what, strict=True)),
            "source": {"component": self._component},
            "reportingComponent": self._component,
            "firstTimestamp": series.first,
        }
        try:
            await self._api.send("POST", EVENT.path(namespace), event | tally)
        except ApiError as error:
            if error.status != 409:  # an earlier attempt arrived, and only its answer was lost
                raise
