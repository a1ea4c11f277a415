"""The kinds of value that the controller's flags take."""

import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable, Collection

from accelplane_api.operator.rules import is_object_name
from accelplane_runtime.errors import suggest
from accelplane_runtime.flags import duration


def names_from(known: Collection[str]) -> Callable[[str], tuple[str, ...]]:
    def names(text: str) -> tuple[str, ...]:
        given = tuple(dict.fromkeys(name.strip() for name in text.split(",") if name.strip()))
        for name in given or ("",):
            if name not in known:
                raise ArgumentTypeError(f"{name!r} is not known; {suggest(name, known)}")
        return given

    return names


def dns_label(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", text):
        raise ArgumentTypeError(f"{text!r} is not a name of up to 63 of a-z, 0-9 and '-'")
    return text


def period(text: str) -> float:
    """Seconds between rounds; infinite for 0."""
    seconds = duration(text)
    if 0 < seconds < 0.1:
        raise ArgumentTypeError(f"{text!r} is too short; use 100ms or more, or 0 for never")
    return seconds or math.inf


def object_name(text: str) -> str:
    if not is_object_name(text):
        raise ArgumentTypeError(f"{text!r} is not a name of up to 253 of a-z, 0-9, '-' and '.'")
    return text
