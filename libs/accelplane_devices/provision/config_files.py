"""Finding and reading a family's file in a ConfigMap."""

import codecs
from collections.abc import Iterable
from pathlib import Path

from accelplane_devices.provision.run import Failure

MAX_BYTES = 1024 * 1024  # also the most that a ConfigMap holds


def candidates(folder: Path, family: str, node: str) -> list[Path]:
    """The node's own file, which replaces the common one entirely, and then the common one."""
    own = [folder / f"{family}-{node}.conf"] if node else []
    return [*own, folder / f"{family}.conf"]


def read_first(paths: Iterable[Path]) -> tuple[Path, str] | None:
    """The first that exists. One that cannot be read is a failure, not a reason to pass on."""
    for path in paths:
        try:
            with path.open("rb") as file:
                raw = file.read(MAX_BYTES + 1)
        except FileNotFoundError:
            continue
        except OSError as error:
            raise Failure(
                f"cannot read {path}: {error.strerror}", "make it a readable file"
            ) from None
        if len(raw) > MAX_BYTES:
            raise Failure(f"{path} is larger than {MAX_BYTES >> 20} MiB", "shorten it")
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return path, raw.decode("utf-16" if wide else "utf-8-sig", errors="replace")
    return None
