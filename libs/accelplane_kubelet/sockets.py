"""Unix sockets at paths of any length.

A socket address holds 107 bytes, so we bind and dial `/proc/self/fd/<directory>/<name>`, which is
short however deep the directory lies.
"""

import errno
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

_ADDRESS_BYTES = 107


class SocketInUse(OSError):
    """A live server answers on the path."""


@dataclass(frozen=True)
class Listener:
    path: Path
    socket: socket.socket
    _identity: tuple[int, int, int] | None

    def is_reachable(self) -> bool:
        """Whether `path` still leads to this socket: not deleted, renamed or replaced."""
        now = identity(self.path)
        return now is not None and self._identity is not None and now[:2] == self._identity[:2]


def identity(path: Path) -> tuple[int, int, int] | None:
    """Tells a file from the one that replaces it, which may reuse its inode. None if absent."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_mtime_ns


@contextmanager
def listen(path: Path) -> Iterator[Listener]:
    """Listen on `path`, in place of a dead socket. The file goes afterwards, if still ours."""
    if is_live(path):
        raise SocketInUse(errno.EADDRINUSE, "another program serves this socket", str(path))
    with socket.socket(socket.AF_UNIX) as server:
        with _address(path) as address:
            path.unlink(missing_ok=True)
            server.bind(address)
        listener = Listener(path, server, identity(path))
        try:
            server.listen()
            server.setblocking(False)
            yield listener
        finally:
            if listener.is_reachable():
                with suppress(OSError):
                    path.unlink()


def dial(path: Path) -> socket.socket:
    """A connected, non-blocking socket, which the caller closes. One attempt that never waits."""
    client = socket.socket(socket.AF_UNIX)
    try:
        client.setblocking(False)
        with _address(path) as address:
            client.connect(address)
    except BaseException:
        client.close()
        raise
    return client


def is_live(path: Path) -> bool:
    """Whether a server listens on `path`."""
    try:
        dial(path).close()
    except BlockingIOError:  # its queue is full
        return True
    except OSError:
        return False
    return True


@contextmanager
def _address(path: Path) -> Iterator[str]:
    directory = os.open(path.parent, os.O_PATH | os.O_DIRECTORY)
    try:
        address = f"/proc/self/fd/{directory}/{path.name}"
        if (excess := len(os.fsencode(address)) - _ADDRESS_BYTES) > 0:
            raise OSError(errno.ENAMETOOLONG, f"the socket's name is {excess} bytes too long")
        yield address
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        os.close(directory)
