"""`fpga_tool` on a host, and `accelplane fpga`: the same commands, flags and output."""

import argparse
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from accelplane_devices import sysfs
from accelplane_devices.fpga import layout
from accelplane_devices.fpga_programming import reports
from accelplane_devices.fpga_programming.bitstream import open_bitstream
from accelplane_devices.fpga_programming.elf import Malformed
from accelplane_devices.fpga_programming.files import replacing
from accelplane_devices.fpga_programming.ioctl import DRIVERS, IoctlFailed
from accelplane_devices.fpga_programming.programming import check_fit, program
from accelplane_devices.fpga_programming.reports import quoted
from accelplane_devices.host import Host
from accelplane_runtime.errors import UserError, suggest

_VALUE_FLAGS = ("b", "d", "p", "host-root")
_SWITCHES = {
    "dry-run": "check, but neither copy nor change a card",
    "force": "let install replace a file",
    "q": "print less",
}
_TRUTH = dict.fromkeys(("1", "t", "true"), True) | dict.fromkeys(("0", "f", "false"), False)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Every flag may be spelt with one dash or two."
    parser.add_argument("command", nargs="?", default="", help=", ".join(_COMMANDS))
    parser.add_argument("-b", "--b", metavar="FILE", help="a .gbs or .aocx bitstream")
    parser.add_argument("-d", "--d", metavar="DEVICE", help="an FME or port: a name, or a path")
    parser.add_argument(
        "-p", "--p", type=_port_number, default=0, metavar="N", help="for release and assign"
    )
    for name, text in _SWITCHES.items():
        parser.add_argument(f"-{name}", f"--{name}", action="store_true", help=text)
        parser.add_argument(
            f"--no-{name}",
            action="store_false",
            dest=name.replace("-", "_"),
            help=argparse.SUPPRESS,
        )
    parser.add_argument(
        "--host-root", type=Path, default=Path("/"), metavar="DIR", help="holds sys, dev and srv"
    )


def normalise(argv: Sequence[str]) -> list[str]:
    """Go's spellings, as argparse takes them. Left alone, it would read `-dryrun` as `-d ryrun`."""
    result, words = [], iter(argv)
    for word in words:
        name, equals, value = word.lstrip("-").partition("=")
        if not (word.startswith("-") and name):
            result.append(word)
        elif name in _VALUE_FLAGS and not equals and (following := next(words, None)) is not None:
            result.append(f"--{name}={following}")
        elif name in _SWITCHES and value.lower() in _TRUTH:
            result.append(f"--{name}" if _TRUTH[value.lower()] else f"--no-{name}")
        else:
            result.append("--help" if name == "h" else f"--{name}{equals}{value}")
    return result


def run(args: argparse.Namespace) -> int:
    if args.command not in _COMMANDS:
        cause = f"no command {args.command!r}" if args.command else "a command is needed"
        raise UserError(f"{cause}; {suggest(args.command, _COMMANDS)}")
    try:
        _COMMANDS[args.command](Host(args.host_root), args)
    except sysfs.SysfsError as error:
        raise UserError(f"{error}; check the card and its driver (dmesg)") from None
    except IoctlFailed as error:
        raise UserError(f"the driver refused {args.command}: {error}; see dmesg") from None
    return 0


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    parser = argparse.ArgumentParser(prog="fpga_tool", allow_abbrev=False)
    add_arguments(parser)
    try:
        return run(parser.parse_args(normalise(sys.argv[1:])))
    except UserError as error:
        print(f"fpga_tool: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _port_number(text: str) -> int:
    number = sysfs.parse_number(text)
    if number is None or number >= 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port number")
    return number


def _say(args: argparse.Namespace, text: str, end: str = "\n") -> None:
    if not args.q:
        print(text, end=end, flush=True)


def _bitstream_path(args: argparse.Namespace) -> Path:
    if not args.b:
        raise UserError(f"{args.command} needs a bitstream; give it with -b FILE")
    return Path(args.b)


class _Device(NamedTuple):
    part: layout.Fme | layout.Port
    node: Path
    api_version: int


def _device(host: Host, args: argparse.Namespace) -> _Device:
    if not args.d:
        raise UserError(f"{args.command} needs a device; give it with -d NAME")
    given = args.d if "/" in args.d else f"/dev/{args.d}"
    node = host.path(given) if given.startswith("/") else Path(given)
    name = sysfs.resolve(node).name
    part = layout.find_fme(host, name) or layout.find_port(host, name)
    if part is None:
        known = [each.name for each in (*layout.list_fmes(host), *layout.list_ports(host))]
        hint = suggest(name, known) if known else "this host has none; is the driver loaded?"
        raise UserError(f"unknown FPGA device {args.d!r}; {hint}")
    if not os.access(node, os.R_OK | os.W_OK):
        raise UserError(f"cannot open {str(node)!r}; check that it exists, and run as root")
    try:
        return _Device(part, node, DRIVERS[part.layout.name].api_version.send(node).result)
    except IoctlFailed as error:
        raise UserError(
            f"kernel API mismatch on {str(node)!r}: {error}; check the driver"
        ) from None


def _info(_: Host, args: argparse.Namespace) -> None:
    with open_bitstream(_bitstream_path(args)) as bitstream:
        print(*reports.bitstream_report(args.b, bitstream, quiet=args.q), sep="\n")


def _install(host: Host, args: argparse.Namespace) -> None:
    with open_bitstream(_bitstream_path(args)) as bitstream:
        _say(args, f"Installing bitstream {quoted(args.b)} as {quoted(bitstream.install_path)}")
        if args.dry_run:
            _say(args, "Dry-run: no copying performed")
            return
        target = host.path(bitstream.install_path)
        if os.path.lexists(target) and not args.force:
            raise UserError(f"{target} already exists; replace it with -force")
        try:
            with replacing(target, 0o644) as copy:
                copy.writelines(bitstream.file.chunks())
        except (OSError, Malformed) as error:
            raise UserError(f"cannot install {target}: {error}; nothing was replaced") from None


def _list(host: Host, args: argparse.Namespace) -> None:
    for command, title, patterns in (
        ("list-fme", "FMEs", [each.fme for each in layout.LAYOUTS]),
        ("list-port", "Ports", [each.port for each in layout.LAYOUTS]),
    ):
        if args.command in ("list", command):
            names = sorted(sysfs.names(host.path("/sys/bus/platform/devices"), "|".join(patterns)))
            _say(args, f"Detected FPGA {title}: {len(names)}")
            for name in names:
                print(name)


def _report(host: Host, args: argparse.Namespace) -> None:
    for line in reports.device_report(host, *_device(host, args), quiet=args.q):
        print(line)


def _pr(host: Host, args: argparse.Namespace) -> None:
    path = _bitstream_path(args)
    port, _, _ = _device(host, args)
    if not isinstance(port, layout.Port):
        raise UserError(f"pr needs a port, and {port.name} is an FME; see list-port")
    with open_bitstream(path) as bitstream:
        _say(args, f"Before: {reports.port_state(port)}")
        _say(args, f"Programming {quoted(args.b)} to port {quoted(args.d)}: ", end="")
        outcome = "FAILED"
        try:
            if args.dry_run:
                check_fit(port, bitstream)
            else:
                program(host, port, bitstream)
            outcome = "OK"
        finally:
            _say(args, f"{outcome}\nAfter : {reports.port_state(port)}")


def _hand_over(host: Host, args: argparse.Namespace) -> None:
    fme, node, _ = _device(host, args)
    if not isinstance(fme, layout.Fme):
        raise UserError(f"{args.command} needs an FME, and {fme.name} is a port; see list-fme")
    driver = DRIVERS[fme.layout.name]
    request = driver.port_release if args.command == "release" else driver.port_assign
    if not args.dry_run:
        request.send(node, port_id=args.p)


_COMMANDS: dict[str, Callable[[Host, argparse.Namespace], None]] = {
    "info": _info,
    "install": _install,
    **dict.fromkeys(("list", "list-fme", "list-port"), _list),
    **dict.fromkeys(("fpgainfo", "fmeinfo", "portinfo"), _report),
    "pr": _pr,
    **dict.fromkeys(("release", "assign"), _hand_over),
}
