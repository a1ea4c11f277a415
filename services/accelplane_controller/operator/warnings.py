"""The Warning Events of a resource's DaemonSet and pods.

They are asked for one object at a time, since a watch would hold those of every other pod too.
"""

import math
import time
from collections.abc import Sequence
from contextlib import suppress

from accelplane_api.operator.diagnosis import from_warnings
from accelplane_api.operator.observed import DaemonSet, Event, Pod
from accelplane_api.operator.rules import Problem
from accelplane_kube.client import Api
from accelplane_kube.errors import ApiError
from accelplane_kube.events import EVENT

LOOKUP_SECONDS = 1
"""The least time between lookups, however fast a rollout changes pods."""


class Warnings:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._asked_at = -math.inf
        self._found: dict[str, Problem] = {}

    async def cause_among(self, suspects: Sequence[DaemonSet | Pod]) -> Problem | None:
        if suspects and time.monotonic() - self._asked_at >= LOOKUP_SECONDS:
            self._asked_at = time.monotonic()
            with suppress(ApiError):  # the counts are still worth reporting
                self._found = await self._first_cause(suspects)
        return next(filter(None, (self._found.get(each.metadata.uid) for each in suspects)), None)

    async def _first_cause(self, suspects: Sequence[DaemonSet | Pod]) -> dict[str, Problem]:
        for suspect in suspects:
            about = suspect.metadata
            only = {"fieldSelector": f"involvedObject.uid={about.uid},type=Warning"}
            events = await self._api.list(EVENT, Event, namespace=about.namespace, selectors=only)
            if problem := from_warnings(suspect, events.items):
                return {about.uid: problem}
        return {}
