"""Settings that several families have in common."""

from pathlib import PurePosixPath
from typing import Annotated

import msgspec
from msgspec.structs import force_setattr

from accelplane_devices.host import Host
from accelplane_devices.model import FamilySettings
from accelplane_devices.pci import normalise_id

MAX_SHARES = 10_000
"""Keeps the list of a node with 16 devices inside the kubelet's 4 MiB limit on a message."""

DeviceIds = tuple[
    Annotated[str, msgspec.Meta(extra_json_schema={"type": ["string", "integer"]})], ...
]
"""PCI device ids as people write them. `normalise_ids` leaves only the form `0x56c0`.

They are text even where YAML sees a number, or a bare `4941` would lose its meaning, 0x4941.
"""

Shares = Annotated[
    int, msgspec.Meta(ge=1, le=MAX_SHARES, description="How many containers may share a device.")
]
ExtraIds = Annotated[
    DeviceIds, msgspec.Meta(description="PCI device ids to accept besides the built-in ones.")
]
Prefix = Annotated[
    str,
    msgspec.Meta(description="Put before /sys and /dev, also in allocations; for fake devices."),
]


def normalise_ids(settings: FamilySettings, *fields: str) -> None:
    """For `__post_init__`: respells each of `fields` in place."""
    for field in fields:
        try:
            ids = sorted({normalise_id(value) for value in getattr(settings, field)})
        except ValueError as error:
            key = settings.__struct_encode_fields__[settings.__struct_fields__.index(field)]
            raise ValueError(f"{key}: {error}") from None
        force_setattr(settings, field, tuple(ids))


def normalise_prefix(settings: FamilySettings, prefix: str) -> None:
    if prefix and (not prefix.startswith("/") or not prefix.isprintable()):
        raise ValueError(f"prefix: {prefix[:48]!r} is not an absolute path, such as /tmp/fake")
    force_setattr(settings, "prefix", str(PurePosixPath(prefix)).rstrip("/") if prefix else "")


def under_prefix(host: Host, prefix: str) -> Host:
    return Host(host.path(prefix)) if prefix else host


def share_ids(name: str, shares: int) -> tuple[str, ...]:
    return tuple([f"{name}-{share}" for share in range(shares)])
