"""Named pools: devices that are offered under a resource name of the admin's choosing."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta
from msgspec.structs import force_setattr

from accelplane_devices.model import Device, FamilySettings
from accelplane_devices.settings import DeviceIds, normalise_ids

_NAME = re.compile(r"[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?")
_ADDRESS = re.compile(r"([0-9a-f]{4,8}:)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])")
_RESERVED = ("monitoring", "millicores", "tiles")


class Pool(FamilySettings, frozen=True, kw_only=True):
    """Devices that pods ask for by this name, in place of the usual one."""

    name: Annotated[str, Meta(description="What follows the slash in the resource name.")]
    models: Annotated[DeviceIds, Meta(description="PCI device ids, such as 0x56a0.")] = ()
    addresses: Annotated[
        tuple[str, ...], Meta(description="PCI addresses, such as 0000:03:00.0. They beat models.")
    ] = ()

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise ValueError(
                f"{self.name[:48]!r} cannot name a pool; use up to 40 lower-case letters and "
                "digits, with '-' between them"
            )
        if self.name in _RESERVED:
            raise ValueError(f"{self.name!r} is another resource's name; choose a different one")
        if not (self.models or self.addresses):
            raise ValueError(f"the pool {self.name} selects nothing; give it models or addresses")
        normalise_ids(self, "models")
        force_setattr(self, "addresses", tuple(sorted(set(map(_address, self.addresses)))))


Pools = Annotated[
    tuple[Pool, ...],
    Meta(max_length=64, description="Offer some devices under resource names of their own."),
]


def _address(text: str) -> str:
    if not (found := _ADDRESS.fullmatch(text.strip().lower())):
        raise ValueError(f"{text[:48]!r} is not a PCI address; write it like 0000:03:00.0")
    return (found[1] or "0000:") + found[2]


def check_pools(pools: Sequence[Pool]) -> None:
    """For `__post_init__`."""
    words = Counter(word for pool in pools for word in (pool.name, *pool.models, *pool.addresses))
    for word, count in words.items():
        if count > 1:
            raise ValueError(f"pools: {word} is in {count} pools; keep it in one")


def pools_of(settings: FamilySettings) -> tuple[Pool, ...] | None:
    """None for a family that cannot have any."""
    return getattr(settings, "pools", None)


def pooled_resource(pools: Sequence[Pool], device: Device) -> str:
    """The resource that `device` belongs under."""
    by_address = (pool for pool in pools if device.pci_address in pool.addresses)
    by_model = (pool for pool in pools if device.model in pool.models)
    pool = next(by_address, None) or next(by_model, None)
    return f"{device.resource.partition('/')[0]}/{pool.name}" if pool else device.resource
