"""What a bundle says of a node beyond its tree, since a copy of the tree cannot show it."""

from typing import Annotated, Literal

import msgspec

from accelplane_devices.host import Host
from accelplane_runtime.errors import UserError

NOTES_FILE = "accelplane-bundle.json"
"""In the bundle's `host/`, and so in the host root of a node that was rebuilt from it."""

HealthEntry = tuple[str, Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)], str]
"""The name, severity and reason of one of xpumd's entries."""


class Runtime(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """The container runtime. None stands for what it does not tell."""

    name: str
    version: str
    cdi_enabled: bool | None = None
    reads_cdi_dir: bool | None = None
    device_ownership: bool | None = None
    """Its `device_ownership_from_security_context`."""


class Notes(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    version: Literal[1]
    owners: dict[str, tuple[int, int]] = {}
    """The user and group of each device path. Only root could give them to a copy."""
    runtime: Runtime | None = None
    gpu_health: dict[str, list[HealthEntry]] = {}
    """By PCI address."""


def parse_notes(content: bytes) -> Notes:
    try:
        return msgspec.json.decode(content, type=Notes)
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{NOTES_FILE} cannot be read ({str(error)[:200]!r}); "
            "make the bundle again with this version of `accelplane doctor`"
        ) from None


def read_notes(host: Host) -> Notes | None:
    """None unless the host was rebuilt from a bundle."""
    try:
        return parse_notes(host.path(NOTES_FILE).read_bytes())
    except OSError:
        return None
