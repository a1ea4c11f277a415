"""What doctor finds, as `-o json` prints it."""

from typing import Literal

import msgspec

Verdict = Literal["ok", "note", "problem"]
"""A note is how the node was meant to be, or something that could not be checked from here."""


class _Record(msgspec.Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    pass


class DevicePath(_Record, frozen=True, kw_only=True):
    path: str
    uid: int
    gid: int
    mode: str
    """In octal: `0660`."""


class NonRoot(_Record, frozen=True, kw_only=True):
    """What a pod that does not run as root needs to open a device."""

    advice: str
    supplemental_groups: tuple[int, ...] = ()


class Accelerator(_Record, frozen=True, kw_only=True):
    """A device under one resource, or one that is not offered and so has none."""

    family: str
    device: str
    verdict: Verdict
    pci_address: str | None = None
    model: str | None = None
    driver: str | None = None
    resource: str | None = None
    shares: int = 0
    paths: tuple[DevicePath, ...] = ()
    non_root: NonRoot | None = None
    code: str | None = None
    reason: str | None = None
    remedy: str | None = None


class Check(_Record, frozen=True):
    """About the node rather than a device."""

    subject: str
    verdict: Verdict
    code: str
    reason: str
    remedy: str | None = None


class Report(_Record, frozen=True, kw_only=True):
    node: str
    problems: int
    devices: list[Accelerator]
    checks: list[Check]
