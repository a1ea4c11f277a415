"""Finds etcd and the Kubernetes programs: on PATH, else in the cache, filled on first use."""

import fcntl
import os
import platform
import select
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from accelplane_runtime.errors import UserError
from accelplane_sim import children

CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager")
_KUBERNETES = "1.34"
_PACKAGES = (f"kubernetes-server={_KUBERNETES}", f"kubernetes-client={_KUBERNETES}", "etcd>=3.4")
_POLL_SECONDS = 0.1

Progress = Callable[[int, int], None]
"""Told the bytes fetched and the bytes in all. Both are 0 until the size is known."""

Checkpoint = Callable[[], None]
"""Called often during a long wait, which it can end by raising."""


def find_programs(
    names: Iterable[str] = CONTROL_PLANE,
    progress: Progress = lambda done, total: None,
    checkpoint: Checkpoint = lambda: None,
) -> dict[str, Path]:
    """The path of each program. `kubectl` and `kubelet` can be asked for too."""
    found = {name: shutil.which(name) for name in names}
    missing = [name for name, path in found.items() if path is None]
    prefix = cached_prefix()
    if missing and not prefix.is_dir():
        _fill_cache(prefix, missing, progress, checkpoint)
    for name in missing:
        if not os.access(prefix / "bin" / name, os.X_OK):
            raise UserError(f"cannot run {prefix}/bin/{name}; delete {prefix} to fetch it again")
    return {name: Path(path or prefix / "bin" / name).absolute() for name, path in found.items()}


def cached_prefix() -> Path:
    """It appears in one step, so if it is there, it is whole."""
    configured = Path(os.environ.get("XDG_CACHE_HOME", ""))
    cache = configured if configured.is_absolute() else Path(os.path.expanduser("~/.cache"))
    return cache / "accelplane" / f"kubernetes-{_KUBERNETES}-{platform.machine()}"


def _fill_cache(
    prefix: Path, missing: list[str], progress: Progress, checkpoint: Checkpoint
) -> None:
    if find_spec("rattler") is None:
        raise UserError(
            f"not on PATH: {', '.join(missing)}. To have them fetched, install accelplane with "
            "its `sim` extra (in a checkout: pip install '.[sim]')"
        )
    progress(0, 0)
    staging = prefix.with_name(prefix.name + ".partial")
    try:
        with _locked(prefix.with_name(prefix.name + ".lock"), checkpoint):
            if prefix.is_dir():  # another run fetched it meanwhile
                return
            shutil.rmtree(staging, ignore_errors=True)
            try:
                _download(staging, progress, checkpoint)
                (staging / "prefix").rename(prefix)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise UserError(
            f"cannot write to {prefix.parent}: {error.strerror}; "
            "set XDG_CACHE_HOME to a folder of yours with 1 GB free"
        ) from error


@contextmanager
def _locked(path: Path, checkpoint: Checkpoint) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                checkpoint()
                time.sleep(_POLL_SECONDS)
        yield


def _download(staging: Path, progress: Progress, checkpoint: Checkpoint) -> None:
    argv = [sys.executable, "-P", "-m", "accelplane_sim.download", staging, *_PACKAGES]
    with (
        tempfile.TemporaryFile() as complaints,
        children.spawn(argv, stdout=subprocess.PIPE, stderr=complaints) as child,
    ):
        assert child.stdout is not None
        try:
            for line in _lines(child.stdout.fileno(), checkpoint):
                done, total = line.split()
                progress(int(done), int(total))
            child.wait()
        finally:
            child.kill()
        if child.returncode:
            complaints.seek(0)
            reason = " ".join(complaints.read().decode(errors="replace").split())[-500:]
            raise UserError(
                f"could not fetch Kubernetes from conda-forge: {reason or children.ending(child)}. "
                f"Check the network and try again, or put {', '.join(CONTROL_PLANE)} on PATH"
            )


def _lines(pipe: int, checkpoint: Checkpoint) -> Iterator[bytes]:
    rest = b""
    while True:
        checkpoint()
        if select.select([pipe], [], [], _POLL_SECONDS)[0]:
            if not (chunk := os.read(pipe, 65536)):
                return
            *lines, rest = (rest + chunk).split(b"\n")
            yield from lines
