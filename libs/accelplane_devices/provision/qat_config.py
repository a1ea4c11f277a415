"""QAT's provisioning file: `Key=value` lines."""

import re
from pathlib import Path
from typing import NamedTuple

from accelplane_devices.provision.run import Failure
from accelplane_runtime.errors import suggest

_SERVICES, _AUTO_RESET = "ServicesEnabled", "AutoresetEnabled"
_VALUES = {
    _SERVICES: (
        *("sym", "asym", "dc", "dcc", "decomp", "sym;asym", "asym;sym", "sym;dc", "asym;dc"),
        *("asym;sym;dc", "asym;sym;decomp"),
    ),
    _AUTO_RESET: ("on", "off"),
}
_KEYS = {key.lower(): key for key in _VALUES}
# A semicolon is a comment only at the start of a line: in a value it separates services.
_COMMENT = re.compile(r"^\s*;.*|#.*")


class QatConfig(NamedTuple):
    """None leaves a setting as it is."""

    services: str | None = None
    auto_reset: str | None = None


def service_set(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(str.strip, text.lower().split(";"))))


def parse(path: Path, text: str) -> QatConfig:
    found: dict[str, str] = {}
    for number, line in enumerate(text.splitlines(), 1):
        setting = _COMMENT.sub("", line).strip()
        if not setting or setting.upper() == "[GENERAL]":
            continue
        where = f"{path} line {number}"
        name, equals, value = map(str.strip, setting.partition("="))
        if not equals:
            raise Failure(f"{where}: {setting[:80]!r} is not a setting", "write it as Key=value")
        if not (key := _KEYS.get(name.lower())):
            raise Failure(f"{where}: unknown key {name[:80]!r}", suggest(name, _VALUES))
        known = _known_value(where, key, value.strip("\"'"))
        if service_set(found.setdefault(key, known)) != service_set(known):
            raise Failure(f"{where}: {key} was already set to {found[key]!r}", "keep one of them")
    return QatConfig(found.get(_SERVICES), found.get(_AUTO_RESET))


def _known_value(where: str, key: str, value: str) -> str:
    """Services may come in any order; the result is an order that the driver accepts."""
    matches = [known for known in _VALUES[key] if service_set(known) == service_set(value)]
    if not matches:
        raise Failure(f"{where}: {key} cannot be {value[:80]!r}", suggest(value, _VALUES[key]))
    written = "".join(value.lower().split()).strip(";")
    return written if written in matches else matches[0]
