"""Works out a family's node labels, off the scan's path, and keeps NFD's feature files."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import anyio
import anyio.to_thread

from accelplane_devices.model import FamilySettings, Scan
from accelplane_kubelet.cdi import replace_file
from accelplane_runtime.errors import describe
from accelplane_runtime.logs import log
from accelplane_runtime.wakeup import Wakeup

FeatureFiles = Mapping[str, Mapping[str, str]]
"""Labels, by the name of the file that they go in."""

_RECHECK_SECONDS = 300.0


class Labeller:
    def __init__(
        self,
        directory: Path,
        labels_for: Callable[[FamilySettings, Scan], FeatureFiles],
        changed: Callable[[], None],
    ) -> None:
        """`labels_for` is called in a thread, so it may read sysfs."""
        self.labels: dict[str, str] | None = None
        self._directory = directory
        self._changed = changed
        self._labels_for = labels_for
        self._found: tuple[FamilySettings, Scan] | None = None
        self._written: set[str] = set()
        self._complaint: str | None = None
        self._wanted = Wakeup()

    def update(self, found: tuple[FamilySettings, Scan] | None) -> None:
        """None while another process speaks for the family, whose files are then left alone."""
        if found != self._found:
            self._found = found
            self._wanted.set()

    async def run(self) -> None:
        """Until cancelled. Then the files go, as nobody would keep them true."""
        try:
            while True:
                with anyio.move_on_after(_RECHECK_SECONDS):
                    await self._wanted.wait()
                try:
                    await self._refresh()
                except Exception as error:  # labels must never cost a node its devices
                    self._complain(describe(error))
                else:
                    self._complaint = None
        finally:
            for name in self._written:
                with suppress(OSError):
                    (self._directory / name).unlink()

    async def _refresh(self) -> None:
        if self._found is None:
            self.labels, self._written = None, set()
            return
        files = await anyio.to_thread.run_sync(
            self._labels_for, *self._found, abandon_on_cancel=True
        )
        labels = {name: value for each in files.values() for name, value in each.items()}
        if labels != self.labels:
            self.labels = labels
            self._changed()
        if self._directory.is_dir():
            for name, content in files.items():
                _keep(self._directory / name, content)
            self._written = {name for name, content in files.items() if content}

    def _complain(self, reason: str) -> None:
        if reason != self._complaint:
            self._complaint = reason
            log.warning(
                "labels.unwritten",
                reason=reason,
                remedy=f"if NFD is installed, mount its {self._directory} here, writable",
            )


def _keep(path: Path, labels: Mapping[str, str]) -> None:
    if not labels:
        if path.exists():  # even a missing file cannot be removed from a read-only mount
            path.unlink()
        return
    content = "".join(f"{name}={value}\n" for name, value in sorted(labels.items())).encode()
    with suppress(OSError):
        if path.read_bytes() == content:
            return
    replace_file(path, content)
