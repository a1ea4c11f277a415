"""How a bus sees the writers, readers and event streams that are open on it."""

import math
from collections.abc import Iterator

Message = tuple[str, bytes]


class Endpoint:
    """No method may block. Messages are made when they can be sent, so nothing piles up."""

    patterns: tuple[str, ...] = ()
    due = math.inf
    """The `time.monotonic` at which `outgoing` will have something new, unprompted."""

    def receive(self, subject: str, payload: bytes) -> None:
        """Raises one of `messages.UNREADABLE` if the payload is not what it should be."""

    def connected(self) -> None:
        """The link is new, so whatever was said before may have been lost."""

    def outgoing(self) -> Iterator[Message]:
        return iter(())
