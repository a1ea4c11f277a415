"""The machine whose devices are scanned."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Host:
    """`root` is where `sys/` and `dev/` are read. It is never part of a path that we hand out."""

    root: Path = Path("/")
    memo: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """What readers keep between scans. Scans are cheaper when they share one `Host`."""

    def path(self, absolute: str) -> Path:
        """Where the host's `absolute` path, such as `/dev/dri/card0`, is found from here."""
        return self.root / absolute.lstrip("/")
