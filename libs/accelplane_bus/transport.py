"""What the bus needs from a transport: messages by subject, in order, until the link breaks."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Protocol

Receive = Callable[[str, str, bytes], None]
"""Given the pattern that was subscribed to, the subject and the payload. Never raises."""

Dropped = Callable[[str], None]
"""Counts one lost message, given the reason."""


class LinkDown(Exception):
    """The connection could not be made, or has broken."""


class Connection(Protocol):
    async def subscribe(self, pattern: str) -> None: ...

    async def unsubscribe(self, pattern: str) -> None: ...

    async def publish(self, subject: str, payload: bytes) -> None: ...

    async def lost(self) -> str:
        """Wait until the connection breaks, and say why."""


class Transport(Protocol):
    @property
    def address(self) -> str:
        """For logs, so without any credential."""

    def connect(
        self, receive: Receive, dropped: Dropped
    ) -> AbstractAsyncContextManager[Connection]:
        """One connection, which never reconnects by itself. Every failure is a `LinkDown`."""
