"""Keeps a device whose health flaps out of use until it has stayed well for a while."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from accelplane_devices.model import Device

FAILURES = 3
WINDOW_SECONDS = 300.0


@dataclass
class _History:
    failures: deque[float] = field(default_factory=lambda: deque(maxlen=FAILURES))
    fault: str | None = None
    well_since: float | None = None
    flapping: bool = False


class Damper:
    """A failure always shows at once. So does a recovery, unless the device keeps failing."""

    def __init__(self, hold: float, flapping: Callable[[Device], None]) -> None:
        self.due = math.inf
        """When the next held device may return."""
        self._hold = hold
        self._flapping = flapping
        self._histories: dict[tuple[str, str], _History] = {}

    def apply(self, devices: Sequence[Device], now: float) -> tuple[Device, ...]:
        self.due = math.inf
        known, self._histories = self._histories, {}
        damped = []
        for device in devices:
            key = (device.resource, device.name)
            if key not in known and device.fault is None:
                damped.append(device)
            else:
                history = self._histories[key] = known.get(key) or _History()
                damped.append(self._damp(device, history, now))
        return tuple(damped)

    def _damp(self, device: Device, history: _History, now: float) -> Device:
        if device.fault is not None:
            if history.well_since is not None or not history.failures:
                self._count_failure(device, history, now)
            history.fault, history.well_since = device.fault, None
            return device
        if history.well_since is None:
            history.well_since = now
        if not history.flapping or now >= history.well_since + self._hold:
            return device
        self.due = min(self.due, history.well_since + self._hold)
        return replace(device, fault=f"it keeps failing and recovering; last: {history.fault}")

    def _count_failure(self, device: Device, history: _History, now: float) -> None:
        history.failures.append(now)
        flapping = len(history.failures) == FAILURES and now - history.failures[0] < WINDOW_SECONDS
        if flapping and not history.flapping:
            self._flapping(device)
        history.flapping = flapping
