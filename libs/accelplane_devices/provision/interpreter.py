"""The files that the running Python needs in order to run some modules on a bare host."""

import encodings
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from accelplane_devices.fpga_programming.elf import Malformed, Span, sections
from accelplane_runtime.errors import UserError

PYTHON = "bin/python"
LIBRARIES = "lib"
_MODULES = "modules"

# The standard library imports some modules only on first use: for help, errors and tracebacks.
_PROBE = """
import sys
sys.path[:] = sys.argv[1].split(":")
import argparse, copy, importlib, json, textwrap, traceback
for name in sys.argv[2:]:
    importlib.import_module(name)
argparse.ArgumentParser(description="-").format_help()
traceback.format_exception(ValueError())
specs = (getattr(module, "__spec__", None) for module in list(sys.modules.values()))
print(json.dumps({spec.name: spec.origin for spec in specs if spec and spec.has_location}))
"""


class Interpreter(NamedTuple):
    files: dict[str, bytes]
    """By their paths in a folder that can be put anywhere."""
    loader: str
    """Which of them is the dynamic loader."""


def gather(modules: Sequence[str]) -> Interpreter:
    python = Path(sys.executable).resolve()
    loader = _loader_of(python)
    sources = dict(_module_files(modules))
    binaries = [python, *(path for path in sources.values() if path.suffix == ".so")]
    libraries = {loader, *(path for binary in binaries for path in _needed_by(binary, loader))}
    sources |= {f"{LIBRARIES}/{path.name}": path for path in sorted(libraries)}
    sources[PYTHON] = python
    files = {name: path.read_bytes() for name, path in sorted(sources.items())}
    # With this file Python takes no module from the host and ignores PYTHONPATH.
    files[f"{PYTHON}._pth"] = f"../{_MODULES}\n".encode()
    return Interpreter(files, f"{LIBRARIES}/{loader.name}")


def output_of(*command: str | Path) -> str:
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise UserError(f"{command[0]} ended with {done.returncode}: {done.stderr.strip()[-500:]}")
    return done.stdout


def _module_files(modules: Sequence[str]) -> Iterable[tuple[str, Path]]:
    found = output_of(sys.executable, "-I", "-S", "-c", _PROBE, ":".join(sys.path), *modules)
    for name, origin in json.loads(found).items():
        path, folders = Path(origin), name.split(".")
        if not path.name.startswith("__init__."):
            folders.pop()
        yield "/".join([_MODULES, *folders, path.name]), path
    # The host's locale decides which of these Python needs in order to start.
    for path in Path(encodings.__file__).parent.glob("*.py"):
        yield f"{_MODULES}/encodings/{path.name}", path


def _loader_of(program: Path) -> Path:
    with program.open("rb") as file:
        try:
            whole = Span(file.fileno(), 0, program.stat().st_size)
            name = sections(whole, (".interp",), "it")[".interp"].read(4096, ".interp")
        except (Malformed, KeyError):
            raise UserError(f"{program} is not a dynamically linked program") from None
    return Path(os.fsdecode(name.rstrip(b"\0")))


def _needed_by(binary: Path, loader: Path) -> Iterable[Path]:
    """The loader lists `name => path (address)` or `path (address)`, with indirect needs too."""
    for line in output_of(loader, "--list", binary).splitlines():
        path = line.rpartition(" => ")[2].rpartition(" (0x")[0].strip()
        if path.startswith("/"):
            yield Path(path)
