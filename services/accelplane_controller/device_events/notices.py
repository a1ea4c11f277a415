"""The wording of device Events, and how to read it back.

What was told before a restart is taken from the Events themselves, so nothing else is stored.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from accelplane_kube.events import Severity

UNHEALTHY = "DeviceUnhealthy"
RECOVERED = "DeviceRecovered"

_NAMES_PER_NOTICE = 16
_MAX_NAME = 32  # with these, only the reason can be cut off by the limit on a message
_MAX_RESOURCE = 80
_MAX_REASON = 300
_MESSAGE = re.compile(r"Devices? (\S+(?:, \S+)*) \((\S+)\) on (\S+) (?:is|are) [^:]*: (.*)")


class DeviceKey(NamedTuple):
    resource: str
    name: str

    @classmethod
    def of(cls, resource: str, name: str) -> "DeviceKey":
        """In the form that a message holds."""
        return cls(_word(resource[:_MAX_RESOURCE]), _word(name[:_MAX_NAME]))


Faults = dict[DeviceKey, str]
"""Each with its reason."""


class Notice(NamedTuple):
    severity: Severity
    reason: str
    message: str


def notices(
    node: str, faults: Faults, *, recovered: bool, holders: Mapping[DeviceKey, set[str]]
) -> Iterator[Notice]:
    """Devices of one resource that share a reason share a notice."""
    groups: dict[tuple[str, str], list[DeviceKey]] = {}
    for device, reason in sorted(faults.items()):
        groups.setdefault((device.resource, _printable(reason)), []).append(device)
    for (resource, reason), group in groups.items():
        for start in range(0, len(group), _NAMES_PER_NOTICE):
            devices = group[start : start + _NAMES_PER_NOTICE]
            noun, verb = ("Device", "is") if len(devices) == 1 else ("Devices", "are")
            head = f"{noun} {', '.join(d.name for d in devices)} ({resource}) on {node} {verb}"
            pods = len({pod for device in devices for pod in holders.get(device, ())})
            held = f", held by {pods} pod{'s' * (pods > 1)}" if pods else ""
            if recovered:
                yield Notice("Normal", RECOVERED, f"{head} healthy again; no longer true: {reason}")
            else:
                yield Notice("Warning", UNHEALTHY, f"{head} unhealthy{held}: {reason}")


def read_back(message: str) -> tuple[str, Faults] | None:
    """The node and the faults that a notice was about."""
    if not (found := _MESSAGE.fullmatch(message)):
        return None
    names, resource, node, reason = found.groups()
    return node, {DeviceKey(resource, name): reason for name in names.split(", ")}


def _word(text: str) -> str:
    return re.sub(r"[^\w./:+-]", "?", text, flags=re.ASCII) or "?"


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text[:_MAX_REASON])
