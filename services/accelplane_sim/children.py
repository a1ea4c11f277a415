"""Child processes that cannot outlive this one, however it ends."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO

# Asks the kernel for SIGKILL when the parent dies (PR_SET_PDEATHSIG), then becomes the program.
_LAUNCHER = """
import ctypes, os, signal, sys
ctypes.CDLL(None).prctl(1, signal.SIGKILL)
if os.getppid() == int(sys.argv[1]):
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.execvp(sys.argv[2], sys.argv[2:])
    except OSError as error:
        sys.exit(f"cannot run {sys.argv[2]}: {error.strerror}")
"""
# To the kernel, the parent is the thread that forked. This one lasts as long as the process.
_parent_thread = ThreadPoolExecutor(1, thread_name_prefix="children")

Child = subprocess.Popen[bytes]


def spawn(
    argv: Sequence[object],
    *,
    stdout: IO[bytes] | int | None = None,
    stderr: IO[bytes] | int | None = None,
    env: Mapping[str, str] | None = None,
) -> Child:
    """Start a program in a session of its own, so that Ctrl-C leaves the order of stops to us."""
    launcher = [sys.executable, "-I", "-S", "-c", _LAUNCHER, str(os.getpid())]
    return _parent_thread.submit(
        lambda: subprocess.Popen(
            [*launcher, *map(str, argv)],
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            env=env,
            start_new_session=True,
        )
    ).result()


def ending(child: Child) -> str:
    """How a child that has ended did so."""
    if child.returncode < 0:
        return f"killed by signal {-child.returncode} ({signal.strsignal(-child.returncode)})"
    return f"exit code {child.returncode}"
