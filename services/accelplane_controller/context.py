"""What the process lends to each of its controllers."""

from typing import NamedTuple

from accelplane_bus import Bus
from accelplane_controller.watches import Watches
from accelplane_kube.client import Api
from accelplane_kube.events import EventRecorder
from accelplane_runtime.monitor import Monitor


class Context(NamedTuple):
    api: Api
    """Refuses to write while another replica leads."""
    bus: Bus
    monitor: Monitor
    events: EventRecorder
    """For controllers that write."""
    watches: Watches
