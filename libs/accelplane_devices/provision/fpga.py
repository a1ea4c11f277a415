"""Installs the OCI hook and `fpga_tool` on a host that may have no Python, shell or usable libc.

Each version lives in a folder named after its content: interpreter, loader, libraries, modules.
The two programs are one-line files that name such a folder, so one rename switches each, and a
program that is running keeps the folder that it started from.

A `#!` line has room for one argument, but its interpreter may be a script too (Linux follows
four), and each level adds its own path to the command. Three levels build this command:

    V/lib/ld.so --library-path V/lib:/dev/null V/bin/python V/start PROGRAM /opt/.../PROGRAM

`V/lib:/dev/null` is the innermost script's own path. To the loader it reads as a search list.
"""

import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from accelplane_devices.fpga_programming.files import make_folders, replacing
from accelplane_devices.host import Host
from accelplane_devices.provision.interpreter import LIBRARIES, PYTHON, gather, output_of
from accelplane_devices.provision.run import Failure, Run
from accelplane_runtime.errors import UserError
from accelplane_runtime.logs import log

FOLDER = "/opt/intel/fpga-sw"
RETIRED_SECONDS = 3600
"""How long a replaced version stays, for the programs that started from it."""

_VERSIONS = f"{FOLDER}/runtime"
_PROGRAMS = {
    "intel-fpga-crihook": "accelplane_devices.fpga_programming.hook",
    "fpga_tool": "accelplane_devices.fpga_programming.tool",
}
_LIBRARY_SCRIPT = f"{LIBRARIES}:/dev/null"
_START = f"""
import importlib, sys

module = {_PROGRAMS!r}[sys.argv[1]]
del sys.argv[:2]
sys.exit(importlib.import_module(module).main())
"""
_REMEDY = f"mount the host's {FOLDER} writable, on a file system with room that allows execution"


def provision(run: Run) -> None:
    with run.attempt(None, remedy=_REMEDY):
        interpreter = gather(list(_PROGRAMS.values()))
        name = _digest(interpreter.files | {"start": _START.encode()})
        home = f"{_VERSIONS}/{name}"
        files = interpreter.files | {
            _LIBRARY_SCRIPT: f"#!{home}/{interpreter.loader} --library-path\n".encode(),
            "start": f"#!{home}/{_LIBRARY_SCRIPT} {home}/{PYTHON}\n{_START}".encode(),
        }
        version = {run.host.path(f"{home}/{path}"): content for path, content in files.items()}
        programs = {
            run.host.path(f"{FOLDER}/{program}"): f"#!{home}/start {program}\n".encode()
            for program in _PROGRAMS
        }
        if run.dry_run:
            changed = not all(_holds(*file) for file in (version | programs).items())
        else:
            with _only_installer(run.host):
                changed = _put(version)
                _try_out(run.host.path(home), interpreter.loader)
                changed |= _put(programs)
                _retire_others(run.host.path(home))
        if changed:
            run.changed(None, f"install version {name} in {FOLDER}")


def _digest(files: dict[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name, content in sorted(files.items()):
        digest.update(os.fsencode(name) + hashlib.sha256(content).digest())
    return digest.hexdigest()[:12]  # kernels before 5.1 read 127 bytes of a #! line


@contextmanager
def _only_installer(host: Host) -> Iterator[None]:
    make_folders(host.path(_VERSIONS))
    folder = os.open(host.path(_VERSIONS), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_mode & 0o777 == 0o755 and path.read_bytes() == content


def _put(files: dict[Path, bytes]) -> bool:
    """Whether any file had to be written."""
    wrong = {path: content for path, content in files.items() if not _holds(path, content)}
    for path, content in wrong.items():
        with replacing(path, 0o755) as file:
            file.write(content)
        if not _holds(path, content):
            raise Failure(f"{path} does not hold what was written to it", _REMEDY)
    return bool(wrong)


def _try_out(home: Path, loader: str) -> None:
    """Before anything points at it. This also leaves compiled modules, for a quick start."""
    imports = f"import {', '.join(_PROGRAMS.values())}"
    command = (home / loader, "--library-path", home / LIBRARIES, home / PYTHON, "-c", imports)
    if os.statvfs(home).f_flag & os.ST_NOEXEC:
        raise Failure(f"{FOLDER} is on a file system mounted with noexec", _REMEDY)
    try:
        output_of(*command)
    except PermissionError as error:  # SELinux may forbid us what it allows the container runtime
        log.warning("provision.not_tried", reason=str(error), remedy="run fpga_tool on the host")
    except UserError as error:
        raise Failure(f"the copy does not start: {error}", f"delete {home} and retry") from None


def _retire_others(current: Path) -> None:
    (current / "retired").unlink(missing_ok=True)
    for version in current.parent.iterdir():
        if version == current or not version.is_dir():
            continue
        mark = version / "retired"
        if not mark.exists():
            mark.touch()
        elif time.time() - mark.stat().st_mtime > RETIRED_SECONDS:
            shutil.rmtree(version)
