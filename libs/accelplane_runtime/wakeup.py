"""A wake-up call between tasks."""

import anyio


class Wakeup:
    """Calls to `set` merge, and none is lost: `wait` returns at once if one came in between."""

    def __init__(self) -> None:
        self._pending = False
        self._event: anyio.Event | None = None

    def set(self) -> None:
        self._pending = True
        if self._event is not None:
            self._event.set()

    async def wait(self) -> None:
        """For one waiter at a time."""
        if not self._pending:
            self._event = anyio.Event()
            await self._event.wait()
        self._pending = False
