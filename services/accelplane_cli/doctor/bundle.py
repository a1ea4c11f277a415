"""`--bundle`: the examined node as an archive."""

import sys
from pathlib import Path

import anyio
import msgspec

from accelplane_agent.scanner import in_daemon_thread
from accelplane_cli.doctor.examination import Examination
from accelplane_devices.bundle.archive import Bundle, pack
from accelplane_devices.bundle.capture import capture
from accelplane_devices.host import Host
from accelplane_runtime.errors import UserError
from accelplane_runtime.logs import to_json

STDOUT = Path("-")
_PATIENCE_SECONDS = 60


async def make_bundle(host: Host, examined: Examination) -> bytes:
    report, plan, notes = examined
    with anyio.move_on_after(_PATIENCE_SECONDS):
        tree = await in_daemon_thread(lambda: capture(host))
        owners = {path.path: (path.uid, path.gid) for each in report.devices for path in each.paths}
        # From the parsed settings, so the file's comments and other nodes' sections stay behind.
        config = {"version": 1, "families": sorted(plan), **plan}
        notes = msgspec.structs.replace(notes, owners=owners)
        return pack(
            Bundle(
                tree,
                notes,
                _readable(msgspec.to_builtins(config)),
                _readable(msgspec.to_builtins(report)),
            )
        )
    raise UserError("a read of sysfs hangs; send the output of `-o json` and of `dmesg` instead")


def _readable(value: object) -> bytes:
    return msgspec.json.format(to_json(value)).encode() + b"\n"


def write_bundle(path: Path, content: bytes) -> None:
    if path == STDOUT:
        if sys.stdout.isatty():
            raise UserError("the bundle would go to the terminal; redirect it, and drop exec's -t")
        sys.stdout.buffer.write(content)
        return
    try:
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise UserError(
            f"cannot write {path}: {error.strerror}; name a new file, or - for standard output"
        ) from None
