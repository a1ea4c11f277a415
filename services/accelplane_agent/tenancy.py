"""Which process serves a family on this node.

The locks are on bytes of the kubelet's plugin directory itself. That is the one thing that all
such processes share, a lock file would not survive the kubelet's clean-up, and the kernel drops
the locks of a process that dies. A directory takes only shared locks, so a process locks first and
then looks for another's lock: two may both step back, but never both go ahead.
"""

import fcntl
import os
import struct
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from accelplane_api.inventory import FamilyState
from accelplane_kubelet.sockets import is_live
from accelplane_runtime.logs import log

_FLOCK = struct.Struct("hhqqi4x")
# A starting kubelet deletes the other program's socket, and the reference takes a second to return.
_RETURN_SECONDS = 3.0


class Obstacle(NamedTuple):
    state: FamilyState
    reason: str
    remedy: str


class Tenancy:
    """`owns` says whether a socket in the directory is this process's own."""

    def __init__(
        self, directory: Path, family: str, owns: Callable[[str], bool], *, dedicated: bool
    ) -> None:
        self._directory = directory
        self._family = family
        self._owns = owns
        self._dedicated = dedicated
        self._serving_byte = 2 * zlib.crc32(family.encode())  # the same in every release
        self._claim_byte = self._serving_byte + 1
        self._fd: int | None = None
        self._holding = False
        self._lockable = True
        self._rival: Path | None = None
        self._rival_due: float | None = None

    def obstacle(self) -> Obstacle | None:
        """Take the family if it is free. Otherwise say why not."""
        try:
            fd = self._open()
            sockets = os.listdir(fd)
        except OSError as error:
            return Obstacle(
                "waiting",
                f"cannot open {self._directory}: {error.strerror}",
                "start the kubelet, or check --kubelet-dir and that it is mounted here",
            )
        return self._peer(fd) or self._other_program(sockets)

    def step_back(self) -> None:
        """Call while nothing is served. Lets go of the family if `plugin FAMILY` has claimed it."""
        if self._fd is not None and self._holding and self._must_yield(self._fd):
            self._lock(self._fd, fcntl.F_UNLCK, self._serving_byte)
            self._holding = False
            self._nudge()

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd, self._holding = None, False
            self._nudge()

    def _open(self) -> int:
        if self._fd is not None and not os.path.samestat(
            os.fstat(self._fd), self._directory.stat()
        ):
            self.close()
        if self._fd is None:
            self._fd = os.open(self._directory, os.O_RDONLY | os.O_DIRECTORY)
            if self._dedicated:
                self._lock(self._fd, fcntl.F_RDLCK, self._claim_byte)
                self._nudge()
        return self._fd

    def _peer(self, fd: int) -> Obstacle | None:
        if self._must_yield(fd):
            return Obstacle(
                "standing_by",
                f"`accelplane plugin {self._family}` runs on this node",
                "none needed; the agent takes the family back when that stops",
            )
        if not self._holding and not self._taken(fd, self._serving_byte):
            self._lock(fd, fcntl.F_RDLCK, self._serving_byte)
            self._holding = not self._taken(fd, self._serving_byte)
            if not self._holding:
                self._lock(fd, fcntl.F_UNLCK, self._serving_byte)
        if self._holding:
            return None
        return Obstacle(
            "standing_by",
            "another accelplane process serves this family on this node",
            "none needed; this one takes over when that one lets go",
        )

    def _other_program(self, names: list[str]) -> Obstacle | None:
        prefix = f"{self._family}.intel.com-"
        paths = (
            self._directory / name
            for name in sorted(names)
            if name.startswith(prefix) and name.endswith(".sock") and not self._owns(name)
        )
        if live := next(filter(is_live, paths), None):
            self._rival, self._rival_due = live, None
        elif self._rival is not None:
            self._rival_due = self._rival_due or time.monotonic() + _RETURN_SECONDS
            if self._rival.name in names or time.monotonic() > self._rival_due:
                self._rival = None
        if self._rival is None:
            return None
        return Obstacle(
            "standing_by",
            f"another program serves {self._rival}",
            f"to have accelplane serve it, remove the other {self._family} device plugin",
        )

    def _must_yield(self, fd: int) -> bool:
        return not self._dedicated and self._taken(fd, self._claim_byte)

    def _taken(self, fd: int, byte: int) -> bool:
        return self._call(fd, fcntl.F_OFD_GETLK, fcntl.F_WRLCK, byte) != fcntl.F_UNLCK

    def _lock(self, fd: int, kind: int, byte: int) -> None:
        self._call(fd, fcntl.F_OFD_SETLK, kind, byte)

    def _call(self, fd: int, command: int, kind: int, byte: int) -> int:
        try:
            answer = fcntl.fcntl(fd, command, _FLOCK.pack(kind, os.SEEK_SET, byte, 1, 0))
        except OSError as error:  # live sockets still keep two servers apart
            if self._lockable:
                self._lockable = False
                log.warning(
                    "lock.unavailable",
                    reason=f"cannot lock {self._directory}: {error.strerror}",
                    remedy="run either the agent or `plugin FAMILY` for this family, not both",
                )
            return fcntl.F_UNLCK
        return int(_FLOCK.unpack(answer)[0])

    def _nudge(self) -> None:
        """Locks send no event, so touch the directory, which the others watch."""
        with suppress(OSError):
            os.utime(self._directory)
