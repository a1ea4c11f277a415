"""What the servers of all families on one node share."""

from collections.abc import Callable
from pathlib import Path

from accelplane_bus import Bus
from accelplane_kubelet.protocol import PLUGIN_DIR, REGISTRATION_SOCKET
from accelplane_kubelet.watching import Watcher
from accelplane_runtime.metrics import Metrics


class Kubelet:
    def __init__(
        self,
        directory: Path,
        cdi_dir: Path,
        watcher: Watcher,
        bus: Bus,
        metrics: Metrics,
        on_grant: Callable[[str, tuple[str, ...]], None] = lambda _resource, _ids: None,
    ) -> None:
        self.on_grant = on_grant
        self.plugin_dir = directory / PLUGIN_DIR
        self.socket = self.plugin_dir / REGISTRATION_SOCKET
        self.cdi_dir = cdi_dir
        self.watcher = watcher
        self.bus = bus
        self.registrations = metrics.counter(
            "kubelet_registrations_total", "Times that the kubelet took a resource.", ["resource"]
        )
        self.allocations = metrics.counter(
            "allocations_total", "Allocate calls, granted or refused.", ["resource", "outcome"]
        )
        self.allocate_seconds = metrics.histogram(
            "allocate_seconds", "Time spent answering Allocate.", ["resource"]
        )
