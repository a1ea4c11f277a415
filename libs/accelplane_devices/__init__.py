"""Device families as data and pure functions over a host's `sys/` and `dev/`."""

from accelplane_api.names import FAMILY_NAMES
from accelplane_devices.host import Host
from accelplane_devices.model import Allocation, Device, Family, Finding, Scan
from accelplane_devices.registry import load_family

__all__ = [
    "FAMILY_NAMES",
    "Allocation",
    "Device",
    "Family",
    "Finding",
    "Host",
    "Scan",
    "load_family",
]
