"""Installs conda-forge packages into FOLDER/prefix: `python -m ... FOLDER PACKAGE...`.

It is a process of its own so that it can be stopped at any moment, and so that py-rattler's
memory and output stay out of the simulator. Each line on stdout is "BYTES_DONE BYTES_IN_ALL".
"""

import asyncio
import os
import sys
import threading
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve
from rattler.install import InstallerReporter


class _Reporter(InstallerReporter):
    """Prints a line for each whole percent. py-rattler calls it from several threads."""

    def __init__(self, total: int) -> None:
        self._total = max(total, 1)
        self._done: dict[int, int] = {}
        self._percent = -1
        self._lock = threading.Lock()

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        with self._lock:
            self._done[download_idx] = progress
            self._show(min(sum(self._done.values()), self._total - 1))

    def on_transaction_complete(self) -> None:
        self._show(self._total)

    def _show(self, done: int) -> None:
        if (percent := 100 * done // self._total) > self._percent:
            self._percent = percent
            print(done, self._total, flush=True)


async def _install(folder: Path, packages: list[str]) -> None:
    records = await solve(
        [os.environ.get("ACCELPLANE_CONDA_CHANNEL") or "conda-forge"],
        packages,
        gateway=Gateway(cache_dir=folder / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    size = sum(record.size or 0 for record in records)
    await install(
        records,
        target_prefix=folder / "prefix",
        cache_dir=folder / "packages",
        execute_link_scripts=False,
        show_progress=False,
        reporter=_Reporter(size),  # type: ignore[abstract]  # the other methods do nothing
    )


def _main(folder: str, *packages: str) -> int:
    try:
        asyncio.run(_install(Path(folder), list(packages)))
    except Exception as error:  # py-rattler's errors have no common base
        print(error, file=sys.stderr, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    os._exit(_main(*sys.argv[1:]))  # native threads may still call into Python during a normal exit
