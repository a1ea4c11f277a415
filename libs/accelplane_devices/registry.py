"""The families, each imported only when it is asked for."""

from importlib import import_module
from typing import Any

from accelplane_api.names import FAMILY_NAMES
from accelplane_devices.model import Family


def load_family(name: str) -> Family[Any]:
    if name not in FAMILY_NAMES:
        raise ValueError(f"no device family {name!r}; use one of: {', '.join(FAMILY_NAMES)}")
    family: Family[Any] = import_module(f"accelplane_devices.{name}").FAMILY
    return family
