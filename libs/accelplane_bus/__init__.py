"""The event bus: events (what happened) and retained state (the latest value per key)."""

from accelplane_bus.bus import Bus, open_bus
from accelplane_bus.hub import Hub
from accelplane_bus.messages import Event, Topic

__all__ = ["Bus", "Event", "Hub", "Topic", "open_bus"]
