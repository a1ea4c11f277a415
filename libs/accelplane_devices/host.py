"""The machine whose devices are scanned."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Host:
    """`root` is where `sys/` and `dev/` are read. It is never part of a path that we hand out."""

    root: Path = Path("/")

    def path(self, absolute: str) -> Path:
        """Where the host's `absolute` path, such as `/dev/dri/card0`, is found from here."""
        return self.root / absolute.lstrip("/")
