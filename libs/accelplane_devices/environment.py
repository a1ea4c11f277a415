"""Environment variables by which a container learns which devices it got."""

import re
from collections.abc import Iterable

from accelplane_devices.model import Device


def resource_variable(resource: str, what: str) -> str:
    """`ACCELPLANE_QAT_SYM_DC_<what>` for `qat.intel.com/sym-dc`.

    The kubelet merges the variables of all a container's resources, so only a name that holds the
    resource is sure to arrive.
    """
    domain, _, kind = resource.partition("/")
    return re.sub(r"[^A-Z0-9]", "_", f"ACCELPLANE_{domain.partition('.')[0]}_{kind}_{what}".upper())


def numbered_addresses(stem: str, devices: Iterable[Device]) -> dict[str, str]:
    """`<stem>0`, `<stem>1`, ... by ascending PCI address, for devices that are named by it."""
    addresses = sorted(device.name for device in devices)
    return {f"{stem}{number}": address for number, address in enumerate(addresses)}
