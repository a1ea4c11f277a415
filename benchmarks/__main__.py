"""`make bench BENCH_ARGS="NAME [FLAGS]"`. With no name, the node and admission benchmarks run."""

import argparse
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import anyio
import pytest

from accelplane_runtime.logs import configure_logging

BENCHMARKS = ("node", "admission", "scale", "faults", "soak", "compare")


def main(argv):
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    names = parser.add_subparsers(dest="name", required=True)
    for name in BENCHMARKS:
        module = import_module(f"benchmarks.{name}")
        module.add_arguments(names.add_parser(name, help=module.__doc__.partition("\n")[0]))
    args = parser.parse_args(argv)
    module = import_module(f"benchmarks.{args.name}")
    configure_logging("bench", "console", "error")
    if args.inside:
        return anyio.run(module.run, args, args.inside) or 0
    with tempfile.TemporaryDirectory(prefix="accelplane-bench-") as folder:
        if module.needs_sandbox(args):
            return _in_sandbox(argv, Path(folder))
        return anyio.run(module.run, args, Path(folder)) or 0


def _in_sandbox(argv, folder):
    """Other programs have fixed paths and ports, so all get a private /sys, /dev and network."""
    from accelplane_sim.hardware import Machine
    from accelplane_sim.programs import find_programs
    from tests.support.nats import nats_program
    from tests.support.sandbox import Sandbox

    find_programs()  # there is no network inside
    nats_program()
    machine = Machine(folder / "host", mknod=True)
    with Sandbox(folder / "sandbox", hardware=machine.root) as sandbox:
        command = [sys.executable, "-m", "benchmarks", "--inside", folder, *argv]
        return sandbox.start(*command, env={"PYTHONPATH": str(Path(__file__).parents[1])}).wait()


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]) if sys.argv[1:] else main(["node"]) or main(["admission"]))
    except pytest.skip.Exception as missing:
        sys.exit(f"cannot run this benchmark: {missing}")
