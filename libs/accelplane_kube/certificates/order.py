"""What is asked of the issuer, and its answer."""

import msgspec

BUNDLE = "ca.crt"
"""Every authority that is to be trusted, oldest first."""
AUTHORITY_KEYS = "ca.key"

Data = dict[str, bytes]
"""A Secret's content: the two keys above, and `STEM.crt` and `STEM.key` for each certificate."""


class Leaf(msgspec.Struct, frozen=True):
    stem: str
    name: str
    hosts: tuple[str, ...] = ()


class Order(msgspec.Struct, frozen=True):
    authority: str
    leaves: tuple[Leaf, ...]
    held: Data


class Issue(msgspec.Struct, frozen=True):
    data: Data
    due: float
    """The `time.time` at which there is more to do."""
    expires: float
    """When the first of the certificates does."""
