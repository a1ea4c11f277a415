"""The safety net under events: checks on a timer that what each scan read is still true.

Waking up costs an idle process as much as the reading does. So all families share one timer and
one thread, and the agent's other timers fall on the same beat.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import NamedTuple

import anyio

from accelplane_agent.scanner import FIRST_PATIENCE_SECONDS, in_daemon_thread
from accelplane_devices.sysfs import Trail, outdated


def until_beat(interval: float) -> float:
    """Seconds until the clock's next multiple of `interval`."""
    return interval - time.monotonic() % interval


class _Post(NamedTuple):
    every: int
    changed: Callable[[], None]


class Lookout:
    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._posts: dict[Trail, _Post] = {}

    @contextmanager
    def watching(self, trail: Trail, every: int, changed: Callable[[], None]) -> Iterator[None]:
        """Check `trail` at one beat in `every`, and call `changed` unless it is seen to hold."""
        self._posts[trail] = _Post(every, changed)
        try:
            yield
        finally:
            del self._posts[trail]

    async def run(self) -> None:
        for beat in count():
            await anyio.sleep(until_beat(self._interval))
            doubtful = [trail for trail, post in self._posts.items() if beat % post.every == 0]
            if doubtful:
                # If a read hangs, each family scans by itself, and only the one at fault fails.
                with anyio.move_on_after(FIRST_PATIENCE_SECONDS):
                    doubtful = await in_daemon_thread(partial(outdated, doubtful))
            for trail in doubtful:
                if post := self._posts.get(trail):
                    post.changed()
