"""How far behind the API server the controllers' informers may be, as a metric."""

import math
import time
from typing import Any
from weakref import WeakSet

from accelplane_kube.informer import Informer
from accelplane_runtime.metrics import Labels, Metrics


class Watches:
    """An informer counts from its first list until it is stopped."""

    def __init__(self, metrics: Metrics) -> None:
        self._informers = WeakSet[Informer[Any]]()
        metrics.gauge(
            "informer_age_seconds",
            "Time since the copy of a kind was last known to be current.",
            ["kind"],
            self._ages,
        )

    def track(self, *informers: Informer[Any]) -> None:
        self._informers.update(informers)

    def _ages(self) -> dict[Labels, float]:
        ages: dict[Labels, float] = {}
        for informer in self._informers:
            if math.isfinite(age := time.monotonic() - informer.current_as_of):
                kind = (informer.kind.name,)
                ages[kind] = max(age, ages.get(kind, 0))
        return ages
