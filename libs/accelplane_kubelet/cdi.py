"""CDI spec files: one device each, written when the device is allocated."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from accelplane_devices.model import CdiDevice

_VENDOR = "intel.cdi.k8s.io"


def write_spec(directory: Path, device: CdiDevice) -> str:
    """Make the device's file current, atomically, and return its CDI name. Raises OSError."""
    kind = f"{_VENDOR}/{device.device_class}"
    spec = {
        "cdiVersion": "0.5.0",
        "kind": kind,
        "devices": [{"name": device.name, "containerEdits": device.edits}],
    }
    content = msgspec.json.format(msgspec.json.encode(spec)) + b"\n"  # JSON is YAML too
    path = directory / f"{_VENDOR}-{device.device_class}-{device.name}.yaml"
    if _read(path) != content:
        replace_file(path, content)
    return f"{kind}={device.name}"


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def replace_file(path: Path, content: bytes) -> None:
    """In one step, and readable by all. Raises OSError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.tmp")  # neither runtimes nor NFD read such a name
    try:
        draft.write_bytes(content)
        draft.chmod(0o644)
        os.replace(draft, path)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        raise
