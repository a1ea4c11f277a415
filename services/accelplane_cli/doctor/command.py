"""The command's flags and its exit code."""

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path

import anyio
import msgspec

from accelplane_cli.doctor.bundle import STDOUT, make_bundle, write_bundle
from accelplane_cli.doctor.examination import examine
from accelplane_cli.doctor.target import add_target_flags, agent_flags
from accelplane_cli.doctor.text import show
from accelplane_cli.remote.terminal import Screen
from accelplane_devices import Host
from accelplane_runtime.logs import configure_logging, to_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", choices=("text", "json"), default="text")
    parser.add_argument(
        "--bundle",
        type=Path,
        metavar="FILE",
        help="also write a .tar.gz for a bug report; with -, to standard output",
    )
    add_target_flags(parser)


def run(args: argparse.Namespace) -> int:
    configure_logging("doctor", "console", "error")
    flags = agent_flags(args)
    examined = anyio.run(examine, flags)
    with redirect_stdout(sys.stderr if args.bundle == STDOUT else sys.stdout):
        if args.output == "json":
            Screen().json(to_json(msgspec.to_builtins(examined.report)))
        else:
            show(examined.report, Screen())
    if args.bundle:
        write_bundle(args.bundle, anyio.run(make_bundle, Host(flags.host_root), examined))
    return 1 if examined.report.problems else 0
