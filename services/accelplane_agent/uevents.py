"""The kernel's announcements of devices that come, go or change drivers.

Sysfs sends no inotify events, and binding a driver need not touch /dev. A message only ever causes
a scan, so nothing in it has to be trusted.
"""

import socket
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

import anyio
from anyio.abc import TaskStatus

from accelplane_runtime.logs import log

_NETLINK_KOBJECT_UEVENT = 15
_KERNEL_GROUP = 1
_MESSAGE_BYTES = 8192


class Uevents:
    def __init__(self) -> None:
        self._listeners: dict[Callable[[], None], set[bytes]] = {}

    @contextmanager
    def listen(self, subsystems: Collection[str], changed: Callable[[], None]) -> Iterator[None]:
        self._listeners[changed] = {f"SUBSYSTEM={name}".encode() for name in subsystems}
        try:
            yield
        finally:
            del self._listeners[changed]

    async def run(self, *, task_status: TaskStatus[None]) -> None:
        with _open() as kernel:
            task_status.started()
            while kernel is not None:
                await anyio.wait_readable(kernel)
                try:
                    fields = kernel.recv(_MESSAGE_BYTES).split(b"\0")
                except BlockingIOError:
                    continue
                except OSError:  # the queue ran over, so anything may have happened
                    fields = None
                for changed, wanted in self._listeners.items():
                    if fields is None or not wanted.isdisjoint(fields):
                        changed()


@contextmanager
def _open() -> Iterator[socket.socket | None]:
    kernel = None
    try:
        kind = socket.SOCK_DGRAM | socket.SOCK_NONBLOCK
        kernel = socket.socket(socket.AF_NETLINK, kind, _NETLINK_KOBJECT_UEVENT)
        kernel.bind((0, _KERNEL_GROUP))
    except OSError as error:
        if kernel is not None:
            kernel.close()
        log.warning(
            "uevents.unavailable",
            reason=f"cannot hear the kernel ({error.strerror}), so some changes wait for a rescan",
            remedy="allow netlink sockets in the container's seccomp or SELinux profile",
        )
        yield None
    else:
        with kernel:
            yield kernel
