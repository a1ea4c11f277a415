"""Keeping optional dependencies of our dependencies out of memory."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hidden(module: str) -> Iterator[None]:
    """Make `module` look uninstalled inside the block, unless it is loaded already."""
    if module in sys.modules:
        yield
        return
    sys.modules[module] = None  # type: ignore[assignment]  # the documented way to fail an import
    try:
        yield
    finally:
        del sys.modules[module]
