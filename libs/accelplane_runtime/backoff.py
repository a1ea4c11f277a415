"""Pauses between attempts."""

import random


class Backoff:
    """Doubles from `first` up to `longest` seconds, with jitter so that a fleet spreads out."""

    def __init__(self, first: float, longest: float) -> None:
        self._first = self._next = first
        self._longest = longest

    def next(self) -> float:
        delay = self._next
        self._next = min(delay * 2, self._longest)
        return delay * random.uniform(0.5, 1.0)

    def reset(self) -> None:
        self._next = self._first
