"""What a caller asks to see. A pattern is a name, which may have the shell's `*`, `?` and `[]`."""

import fnmatch
import math
import re
from collections.abc import Callable, Iterator, Mapping

from accelplane_controller.viewer.gate import Refusal
from accelplane_controller.viewer.journal import Record
from accelplane_runtime.logs import LEVELS

MAX_PATTERN = 320
_PLAIN_FIELDS = ("node", "service", "event")


def pattern(query: Mapping[str, str], name: str) -> Callable[[object], bool]:
    """A test for the parameter `name`. If that is not given, everything passes."""
    if (text := query.get(name)) is None:
        return lambda _: True
    if len(text) > MAX_PATTERN:
        raise Refusal(400, f"takes a {name} of up to {MAX_PATTERN} characters; shorten it")
    compiled = re.compile(fnmatch.translate(text))
    return lambda value: isinstance(value, str) and compiled.match(value) is not None


def seconds(query: Mapping[str, str], name: str) -> float:
    try:
        value = float(query.get(name, 0))
    except ValueError:
        value = math.nan
    if not value >= 0:
        raise Refusal(400, f"takes `{name}` as a number of seconds, 0 or more")
    return value


def event_filter(query: Mapping[str, str]) -> Callable[[Record], bool]:
    level = query.get("level", LEVELS[0])
    if level not in LEVELS:
        raise Refusal(400, f"takes as a level one of: {', '.join(LEVELS)}")
    levels = LEVELS[LEVELS.index(level) :]
    plain = {name: pattern(query, name) for name in _PLAIN_FIELDS if name in query}
    namespace, pod = pattern(query, "namespace"), pattern(query, "pod")
    resource, device = pattern(query, "resource"), pattern(query, "device")

    def keep(record: Record) -> bool:
        return (
            record["level"] in levels
            and all(matches(record.get(name)) for name, matches in plain.items())
            and any(namespace(where) and pod(name) for where, name in _pods(record))
            and any(map(resource, _resources(record)))
            and any(map(device, str(record["device"]).split(",") if "device" in record else [None]))
        )

    return keep


def _pods(record: Record) -> Iterator[tuple[object, object]]:
    """The pod that an event is about, and those that hold the device that it is about."""
    yield record.get("namespace"), record.get("pod") or record.get("generate_name")
    if isinstance(holders := record.get("pods"), list):
        for holder in holders:
            namespace, _, name = str(holder).partition("/")
            yield namespace, name


def _resources(record: Record) -> Iterator[object]:
    yield record.get("resource")
    for field in ("resources", "translated"):
        if isinstance(named := record.get(field), dict):
            yield from named
            yield from named.values()
