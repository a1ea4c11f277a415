"""What a kubelet keeps on disk, so that running pods keep their devices over a restart."""

from pathlib import Path

import msgspec

from accelplane_runtime.pki import write_private
from accelplane_sim.kubelet.allocation import Grant


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """A pod is admitted or rejected once, however often reporting that fails."""

    time: str
    grants: list[Grant] = []
    rejection: str | None = None


class Checkpoint(msgspec.Struct):
    resources: list[str] = []
    verdicts: dict[str, Verdict] = {}
    """By pod UID."""

    @staticmethod
    def load(path: Path) -> "Checkpoint":
        if not path.exists():
            return Checkpoint()
        return msgspec.json.decode(path.read_bytes(), type=Checkpoint)

    def save(self, path: Path) -> None:
        write_private(path, msgspec.json.encode(self))
