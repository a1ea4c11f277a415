"""The simulator's folder. It may hold other people's files, which are never touched."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from accelplane_runtime.errors import UserError

_LOCK = "accelplane-sim.lock"
"""Locked while a simulator runs. It stays afterwards, to say that the names below are ours."""
_OURS = ("kubeconfig", "audit.log", "control-plane", "nodes", "services")


def control_socket(directory: Path) -> Path:
    return directory / "services" / "control.sock"


@contextmanager
def claimed(directory: Path) -> Iterator[None]:
    """Keep other simulators out of `directory`, and clear away what the last one left."""
    try:
        lock = _claim(directory)
    except OSError as error:
        raise UserError(
            f"cannot use {error.filename or directory}: {error.strerror}; choose another --dir"
        ) from error
    with lock:
        yield


def _claim(directory: Path) -> IO[str]:
    if os.pathsep in str(directory) or not str(directory).isprintable():
        raise UserError(
            f"KUBECONFIG cannot name a file in {str(directory)!r}; "
            "choose a --dir with no colon and only printable characters"
        )
    directory.mkdir(parents=True, exist_ok=True)
    present = [directory / name for name in _OURS if os.path.lexists(directory / name)]
    if present and not (directory / _LOCK).exists():
        raise UserError(
            f"{present[0]} was not made by the simulator, which needs that name; "
            "move it or choose another --dir"
        )
    descriptor = os.open(directory / _LOCK, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    lock = open(descriptor, "r+")  # noqa: SIM115 (the caller closes it)
    try:
        _take(lock, directory)
        for path in (directory / name for name in _OURS):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        (directory / "services").mkdir(mode=0o700)
    except BaseException:
        lock.close()
        raise
    return lock


def _take(lock: IO[str], directory: Path) -> None:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UserError(
            f"another simulator (pid {lock.read(20).strip() or 'unknown'}) is using {directory}; "
            "stop it or choose another --dir"
        ) from None
    lock.truncate()
    print(os.getpid(), file=lock, flush=True)
