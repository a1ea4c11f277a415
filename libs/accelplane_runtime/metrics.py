"""A service's metrics.

Values live in plain dictionaries. prometheus-client is loaded only to render a scrape, so a
service with no health port does not pay its 5 MiB.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from prometheus_client import Metric

Labels = tuple[str, ...]
_Value = TypeVar("_Value")
_PREFIX = "accelplane_"


class _Series(Generic[_Value]):
    def __init__(self, name: str, description: str, labels: Labels) -> None:
        self.name = _PREFIX + name
        self.description = description
        self.labels = labels
        self.values: dict[Labels, _Value] = {}


class Counter(_Series[float]):
    def add(self, *labels: str, amount: float = 1) -> None:
        self.values[labels] = self.values.get(labels, 0) + amount


class Histogram(_Series[list[float]]):
    """Each value is the count per bucket, the count above the last bucket, and the sum."""

    BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0)

    def observe(self, seconds: float, *labels: str) -> None:
        cells = self.values.setdefault(labels, [0.0] * (len(self.BUCKETS) + 2))
        cells[bisect_left(self.BUCKETS, seconds)] += 1
        cells[-1] += seconds


class Metrics:
    """Names are given without the `accelplane_` prefix. Label values must come from a small set.

    Asking twice for a counter or histogram gives the same one.
    """

    def __init__(self) -> None:
        self._counters: dict[str, Counter] = {}
        self._histograms: dict[str, Histogram] = {}
        self._gauges: list[tuple[_Series[float], Callable[[], Mapping[Labels, float]]]] = []

    def counter(self, name: str, description: str, labels: Sequence[str] = ()) -> Counter:
        return self._counters.setdefault(name, Counter(name, description, tuple(labels)))

    def histogram(self, name: str, description: str, labels: Sequence[str] = ()) -> Histogram:
        return self._histograms.setdefault(name, Histogram(name, description, tuple(labels)))

    def gauge(
        self,
        name: str,
        description: str,
        labels: Sequence[str],
        read: Callable[[], Mapping[Labels, float]],
    ) -> None:
        """A gauge is read at each scrape, so it cannot drift from the state that it describes."""
        self._gauges.append((_Series(name, description, tuple(labels)), read))

    def render(self) -> bytes:
        """The Prometheus text format, with the process's own figures."""
        from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        return generate_latest(self) + generate_latest(registry)

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client import core

        for counter in self._counters.values():
            total = core.CounterMetricFamily(
                counter.name, counter.description, labels=counter.labels
            )
            for labels, value in counter.values.items():
                total.add_metric(labels, value)
            yield total
        for gauge, read in self._gauges:
            now = core.GaugeMetricFamily(gauge.name, gauge.description, labels=gauge.labels)
            for labels, value in read().items():
                now.add_metric(labels, value)
            yield now
        bounds = [*map(str, Histogram.BUCKETS), "+Inf"]
        for timer in self._histograms.values():
            spread = core.HistogramMetricFamily(timer.name, timer.description, labels=timer.labels)
            for labels, cells in timer.values.items():
                buckets = list(zip(bounds, accumulate(cells[:-1]), strict=True))
                spread.add_metric(labels, buckets, cells[-1])
            yield spread
