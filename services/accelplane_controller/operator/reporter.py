"""Tells of one resource: in its status, in Events and in the log, and only on change."""

import time
from datetime import UTC, datetime
from typing import Any

import msgspec

from accelplane_api.objects import Manifest, version_number
from accelplane_api.operator.family import Family
from accelplane_api.operator.rules import Problem
from accelplane_api.operator.status import Findings, status_of
from accelplane_api.operator.types import Plugin, Spec, Status
from accelplane_controller.context import Context
from accelplane_controller.operator.warnings import Warnings
from accelplane_kube.client import MERGE_PATCH
from accelplane_kube.events import Severity, Subject

_OLD_CRD = Problem(
    "OldCRD",
    "this kind's CRD has no status conditions; apply `accelplane manifests --profile crds`",
)


class Reporter:
    def __init__(self, context: Context, family: Family[Any], plugin: Plugin[Spec]) -> None:
        self.subject = Subject(family.kind, plugin.metadata.name, plugin.metadata.uid)
        self.ready = False
        self.changed_at = time.monotonic()
        self.warnings = Warnings(context.api)
        self._context = context
        self._family = family
        self._written_version = 0
        self._told: list[Problem] = []
        self._unstored: Status | None = None
        """The last status, if the reference's CRD has dropped its conditions."""
        self._try_again = False

    def is_stale(self, plugin: Plugin[Spec]) -> bool:
        """Whether our own last write has yet to reach the cache."""
        return version_number(plugin.metadata.resource_version) < self._written_version

    def resync(self) -> None:
        self._try_again = True

    def event(self, severity: Severity, reason: str, message: str) -> None:
        self._context.events.record(self.subject, severity, reason, message)

    async def patch(self, plugin: Plugin[Spec], part: str, fields: Manifest) -> Plugin[Spec]:
        """Change `spec` or `status`, unless the resource has changed since it was read."""
        path = self.subject.kind.path(None, self.subject.name)
        body = {"metadata": {"resourceVersion": plugin.metadata.resource_version}, part: fields}
        suffix = "/status" if part == "status" else ""
        answer = await self._context.api.send("PATCH", path + suffix, body, MERGE_PATCH)
        written: Plugin[Spec] = msgspec.convert(answer, self._family.resource_type)
        self._written_version = version_number(written.metadata.resource_version)
        return written

    async def report(self, plugin: Plugin[Spec], found: Findings) -> None:
        previous = plugin.status
        if self._unstored and previous and not previous.conditions:
            previous = msgspec.structs.replace(previous, conditions=self._unstored.conditions)
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        status = status_of(found, previous, plugin.metadata.generation, now)
        self._announce(found, previous, status)
        if status != previous:
            self.changed_at = time.monotonic()
        elif not (self._unstored and self._try_again):
            return
        cleared = {"nodeNames": None}  # a merge patch keeps what it does not name
        stored = (await self.patch(plugin, "status", cleared | msgspec.to_builtins(status))).status
        dropped = not (stored and stored.conditions)
        if dropped and not self._unstored:
            self._warn(_OLD_CRD)
        self._unstored, self._try_again = status if dropped else None, False

    def _announce(self, found: Findings, previous: Status | None, status: Status) -> None:
        """What the status says already was told before, perhaps by an earlier leader."""
        before = {each.type: each for each in (previous.conditions if previous else ())}
        known = before["Degraded"].message if "Degraded" in before else ""
        for problem in found.problems:
            if problem not in self._told and problem.message not in known:
                self._warn(problem)
        was_ready = self.ready or ("Ready" in before and before["Ready"].status == "True")
        self._told, self.ready = found.problems, found.obstacle is None
        if self.ready and not was_ready:
            self.event("Normal", "Ready", status.conditions[0].message)
            self._context.bus.report("info", "plugin.ready", nodes=status.number_ready)

    def _warn(self, problem: Problem) -> None:
        self.event("Warning", *problem)
        self._context.bus.report(
            "warning", "plugin.degraded", cause=problem.reason, reason=problem.message
        )
