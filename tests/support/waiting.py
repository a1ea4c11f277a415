"""Waiting for a condition. The limits only stop a hang; they are not claims about speed."""

import inspect
import time

import anyio


def wait_for(check, what="the condition", timeout=60, interval=0.05):
    """Return the first truthy result of `check()`."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}; last saw {result!r}"
        time.sleep(interval)
    return result


async def eventually(check, what="the condition", timeout=60, interval=0.02):
    """`wait_for` for async tests. `check` may be async."""
    deadline = time.monotonic() + timeout
    while True:
        result = check()
        if inspect.isawaitable(result):
            result = await result
        if result:
            return result
        assert time.monotonic() < deadline, f"gave up waiting for {what}; last saw {result!r}"
        await anyio.sleep(interval)
