"""Giving memory back, so that a service stays as small as what it holds.

A broken connection leaves cycles with large buffers behind. Python looks at old objects only once
their number has grown by a quarter, which in a steady service takes hours. And glibc keeps freed
pages that lie below one in use, so each burst of reconnections would raise the size for good.
"""

import gc
import os
from pathlib import Path

import anyio

_CHECK_SECONDS = 30
_SLACK_BYTES = 512 * 1024


async def keep_small() -> None:
    """Until cancelled. A process that does not grow pays only for reading its size."""
    settled = resident_bytes()
    while True:
        await anyio.sleep(_CHECK_SECONDS)
        if resident_bytes() > settled + _SLACK_BYTES:
            _give_back()
            settled = resident_bytes()


def resident_bytes() -> int:
    """0 where there is no /proc."""
    try:
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        return 0


def _give_back() -> None:
    import ctypes

    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # only glibc has it
        trim(0)
