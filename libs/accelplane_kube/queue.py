"""Keys that need work. A worker gets a key, never an event, and works from the current state."""

import math
import time
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

import anyio

from accelplane_kube.errors import ApiError
from accelplane_runtime.backoff import Backoff
from accelplane_runtime.wakeup import Wakeup

_Key = TypeVar("_Key", bound=Hashable)


class WorkQueue(Generic[_Key]):
    """A key waits once however often it is added, and is never worked on twice at a time."""

    def __init__(self, first_retry: float = 0.1, longest_retry: float = 30) -> None:
        self._retries = (first_retry, longest_retry)
        self._due: dict[_Key, float] = {}
        self._active: set[_Key] = set()
        self._backoffs: dict[_Key, Backoff] = {}
        self._news = Wakeup()

    def __len__(self) -> int:
        return len(self._due)

    def add(self, key: _Key, after: float = 0) -> None:
        """The earliest time asked for wins. A key added during its work is worked on again."""
        self._due[key] = min(self._due.get(key, math.inf), time.monotonic() + after)
        self._news.set()

    def discard(self, key: _Key) -> None:
        self._due.pop(key, None)
        self._backoffs.pop(key, None)

    async def run(self, work: Callable[[_Key], Awaitable[None]], workers: int = 1) -> None:
        """Until cancelled. If `work` raises ApiError its key is tried again, later each time.

        Saying why is up to `work`. Any other error is a bug, and ends the run.
        """
        async with anyio.create_task_group() as tasks:
            while True:
                next_due = math.inf
                for key, due in list(self._due.items()):
                    if len(self._active) == workers:
                        break
                    if key in self._active:
                        continue
                    if due > time.monotonic():
                        next_due = min(next_due, due)
                        continue
                    del self._due[key]
                    self._active.add(key)
                    tasks.start_soon(self._work_on, key, work)
                with anyio.move_on_after(next_due - time.monotonic()):
                    await self._news.wait()

    async def _work_on(self, key: _Key, work: Callable[[_Key], Awaitable[None]]) -> None:
        try:
            await work(key)
        except ApiError:
            self.add(key, self._backoffs.setdefault(key, Backoff(*self._retries)).next())
        else:
            self._backoffs.pop(key, None)
        finally:
            self._active.discard(key)
            self._news.set()
