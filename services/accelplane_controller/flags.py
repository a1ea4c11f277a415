"""The kinds of value that the controller's flags take."""

import math
from argparse import ArgumentTypeError
from collections.abc import Callable, Collection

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


def period(text: str) -> float:
    """Seconds between rounds; infinite for 0."""
    seconds = duration(text)
    if 0 < seconds < 0.1:
        raise ArgumentTypeError(f"{text!r} is too short; use 100ms or more, or 0 for never")
    return seconds or math.inf
