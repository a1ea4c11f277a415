"""Noticing changes in directories, which need not exist yet.

inotify is called through ctypes: its three calls need no more, and asyncinotify runs `ldconfig`
when it is imported. Where inotify is unavailable, the directories are polled.
"""

import ctypes
import os
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import anyio
from anyio.abc import TaskStatus

from accelplane_kubelet.sockets import identity
from accelplane_runtime.logs import log
from accelplane_runtime.wakeup import Wakeup

_ATTRIB, _CLOSE_WRITE, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 4, 8, 0x40, 0x80, 0x100, 0x200
_DELETE_SELF, _MOVE_SELF, _UNMOUNT, _OVERFLOW, _IGNORED = 0x400, 0x800, 0x2000, 0x4000, 0x8000
_ONLY_DIRECTORY, _ADD_TO_MASK = 0x1000000, 0x20000000
_ENTRIES = _ATTRIB | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE
_GONE = _DELETE_SELF | _MOVE_SELF | _UNMOUNT | _IGNORED
_EVENT = struct.Struct("iIII")
_POLL_SECONDS = 0.25

_libc = ctypes.CDLL(None, use_errno=True)


@dataclass(eq=False)
class _Subscription:
    directory: Path
    changed: Callable[[], None]
    mask: int
    inside: int | None = None
    """The watch on the directory."""
    above: int | None = None
    """The watch on its nearest ancestor that exists, and the entry there that leads to it."""
    entry: bytes = b""
    polled: object = None


class Watcher:
    """One inotify instance for a whole service, since a user may have only 128 by default."""

    def __init__(self) -> None:
        self._subscriptions: set[_Subscription] = set()
        self._fd: int | None = None
        self._watches: set[int] = set()
        self._polling = False
        self._failed = Wakeup()

    @contextmanager
    def watch(
        self, directory: Path, changed: Callable[[], None], *, writes: bool = False
    ) -> Iterator[None]:
        """Call `changed` when the directory or an entry comes, goes or has its attributes changed.

        With `writes`, also when a file in it has been written. Watch first, then look.
        """
        mask = _ENTRIES | _GONE | (_CLOSE_WRITE if writes else 0)
        subscription = _Subscription(directory.absolute(), changed, mask)
        self._subscriptions.add(subscription)
        self._arm(subscription)
        try:
            yield
        finally:
            self._subscriptions.remove(subscription)
            self._drop_unused()

    async def run(self, *, task_status: TaskStatus[None]) -> None:
        """Start this before the first `watch`."""
        try:
            self._fd = _check(_libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        except OSError as error:
            self._fall_back(error)
        task_status.started()
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._poll)
                while self._fd is not None:
                    await anyio.wait_readable(self._fd)
                    with suppress(BlockingIOError):
                        self._dispatch(os.read(self._fd, 65536))
        finally:
            if self._fd is not None:
                os.close(self._fd)
                self._fd = None

    def _dispatch(self, data: bytes) -> None:
        moved: set[_Subscription] = set()
        touched: set[_Subscription] = set()
        for watch, mask, name in _events(data):
            for each in self._subscriptions:
                above = watch == each.above and name == each.entry
                if (
                    mask & _OVERFLOW
                    or above
                    or (mask & _GONE and watch in (each.above, each.inside))
                ):
                    moved.add(each)
                elif watch == each.inside and mask & each.mask:
                    touched.add(each)
        for each in moved:
            self._arm(each)
        if moved:
            self._drop_unused()
        for each in moved | touched:
            each.changed()

    def _arm(self, subscription: _Subscription) -> None:
        """Top down, so that what appears after a failed step sends an event to the step above."""
        directory = subscription.directory
        subscription.polled = identity(directory)
        subscription.above = subscription.inside = None
        ancestor = next((path for path in directory.parents if os.path.isdir(path)), directory)
        for name in directory.relative_to(ancestor).parts:
            if (watch := self._add(ancestor, _ENTRIES | _GONE)) is None:
                break
            subscription.above, subscription.entry = watch, os.fsencode(name)
            ancestor /= name
        subscription.inside = self._add(directory, subscription.mask)

    def _add(self, directory: Path, mask: int) -> int | None:
        if self._fd is None:
            return None
        flags = mask & ~(_UNMOUNT | _IGNORED) | _ONLY_DIRECTORY | _ADD_TO_MASK
        try:
            watch = _check(_libc.inotify_add_watch(self._fd, os.fsencode(directory), flags))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            self._fall_back(error)
            return None
        self._watches.add(watch)
        return watch

    def _drop_unused(self) -> None:
        used = {watch for each in self._subscriptions for watch in (each.above, each.inside)}
        for watch in self._watches - used:
            self._watches.remove(watch)
            if self._fd is not None:
                _libc.inotify_rm_watch(self._fd, watch)

    def _fall_back(self, error: OSError) -> None:
        if not self._polling:
            self._polling = True
            self._failed.set()
            log.warning(
                "watch.unavailable",
                reason=f"inotify failed ({error.strerror}), so directories are polled",
                remedy="raise the sysctls fs.inotify.max_user_instances and max_user_watches",
            )

    async def _poll(self) -> None:
        await self._failed.wait()
        while True:
            await anyio.sleep(_POLL_SECONDS)
            for each in list(self._subscriptions):
                if (now := identity(each.directory)) != each.polled:
                    each.polled = now
                    each.changed()


def _events(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    at = 0
    while at < len(data):
        watch, mask, _, length = _EVENT.unpack_from(data, at)
        at += _EVENT.size + length
        yield watch, mask, data[at - length : at].rstrip(b"\0")


def _check(result: int) -> int:
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result
