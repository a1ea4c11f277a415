"""`accelplane sim`: a local cluster with simulated devices, and commands to disturb it."""

import argparse
import json
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import cast, get_args

import msgspec

from accelplane_runtime.documents import parse_document
from accelplane_runtime.errors import UserError
from accelplane_runtime.flags import add_flag, add_log_flags, address
from accelplane_runtime.logs import configure_logging, to_json
from accelplane_runtime.process import run_until_stopped
from accelplane_sim import MAX_NODES, orders
from accelplane_sim.hardware import DeviceSpec

_DEVICE_VERBS = {
    "unplug": "take a device out of a node",
    "fail": "make a device show a fault",
    "heal": "clear a device's fault",
}
_PART_VERBS = {
    "stop": "stop a service, a kubelet or an xpumd",
    "start": "start one that was stopped or has died",
    "restart": "stop one and start it again",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(dest="verb", required=True, metavar="COMMAND")

    def command(
        name: str, summary: str, action: Callable[[argparse.Namespace], int | None]
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(action=action)
        if name != "demo":
            where = "the simulator's folder (default: .accelplane)"
            add_flag(sub, "--dir", type=Path, default=Path(".accelplane"), help=where)
        return sub

    up = command("up", "run the cluster in the foreground, until Ctrl-C or SIGTERM", _up)
    _add_size_flags(up).add_argument(
        "--bundle", type=Path, metavar="FILE", help="one node, from `accelplane doctor --bundle`"
    )
    add_flag(
        up,
        "--bus",
        metavar="URL",
        help="a running NATS server; each service is then a process (default: all in this one)",
    )
    add_log_flags(up)

    command("demo", "show two FPGA pods getting their devices, then stop", _demo)
    listing = command("list", "show the running simulator's parts and devices", _list)
    listing.add_argument("-o", "--output", choices=("table", "json"), default="table")

    plug = command("plug", "put a new device into a node, and print its name", _plug)
    plug.add_argument("node", metavar="NODE")
    plug.add_argument("family", metavar="FAMILY", help="dlb, dsa, fpga, gpu, iaa, npu, qat or sgx")
    plug.add_argument("settings", nargs="*", default=[], metavar="KEY=VALUE", help="as driver=xe")
    for verb, summary in _DEVICE_VERBS.items():
        sub = command(verb, summary, _change_device)
        sub.add_argument("node", metavar="NODE")
        sub.add_argument("device", metavar="DEVICE", help="as `accelplane sim list` shows it")
    for verb, summary in _PART_VERBS.items():
        sub = command(verb, summary, _change_part)
        sub.add_argument("part", metavar="PART", help="webhook, controller, agent, kubelet, xpumd")
        sub.add_argument("node", metavar="NODE", nargs="?", help="for the last three")

    fault = command("listing", "make a kubelet's listing fail, or work again", _change_listing)
    fault.add_argument("node", metavar="NODE")
    fault.add_argument("endpoint", choices=get_args(orders.Endpoint))
    fault.add_argument("behaviour", choices=get_args(orders.Behaviour))
    _add_container_flags(
        command("control-plane", "for Compose: run only a lasting control plane", _container),
        command("node", "for Compose: run only one node and its agent", _container),
    )


def _add_size_flags(parser: argparse.ArgumentParser) -> argparse._MutuallyExclusiveGroup:
    size = parser.add_mutually_exclusive_group()
    size.add_argument(
        "--nodes", type=_node_count, metavar="N", help="FPGA nodes, af and region (default: 2)"
    )
    size.add_argument("--cluster", type=Path, metavar="FILE", help="nodes from a YAML description")
    return size


def _add_container_flags(plane: argparse.ArgumentParser, node: argparse.ArgumentParser) -> None:
    at = {"type": address, "metavar": "HOST:PORT", "required": True}
    _add_size_flags(plane)
    add_flag(plane, "--api-server", help="as the others reach it, on every interface", **at)
    add_flag(plane, "--webhook", help="as the API server reaches it", **at)
    add_flag(plane, "--controller", help="its --viewer-listen, as seen from here", **at)
    node.add_argument("node", metavar="NODE", help="one of the control plane's")
    add_flag(node, "--bus", metavar="URL", required=True, help="a NATS server")
    add_flag(node, "--agent-health-listen", help="the agent's /readyz and /metrics", **at)
    for parser in (plane, node):
        shared = "where the control plane leaves the others' credentials"
        add_flag(parser, "--shared-dir", type=Path, metavar="DIR", required=True, help=shared)
        add_flag(parser, "--health-listen", help="serve /readyz here", **at)
        add_log_flags(parser)


def run(args: argparse.Namespace) -> int:
    return int(args.action(args) or 0)


def _node_count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and int(text) <= MAX_NODES):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to {MAX_NODES}")
    return int(text)


def _up(args: argparse.Namespace) -> int:
    async def simulate() -> None:
        from accelplane_sim import up  # after the signal handlers are in place: it takes a second

        await up.simulate(args)

    configure_logging("sim", args.log_format, args.log_level)
    return run_until_stopped(simulate)


def _container(args: argparse.Namespace) -> int:
    async def serve() -> None:
        module = import_module(f"accelplane_sim.containers.{args.verb.replace('-', '_')}")
        try:
            await module.serve(args)
        except OSError as error:
            raise UserError(
                f"cannot set it up: {error}; check the addresses, and the folders' rights and space"
            ) from error

    configure_logging("sim", args.log_format, args.log_level)
    return run_until_stopped(serve)


def _demo(_: argparse.Namespace) -> None:
    from accelplane_sim.demo import run_demo

    run_demo()


def _plug(args: argparse.Namespace) -> None:
    fields = {"family": args.family.lower()}
    for setting in args.settings:
        key, equals, value = setting.partition("=")
        if not equals or key in fields:
            raise UserError(f"cannot use {setting!r}; give each setting once, as KEY=VALUE")
        fields[key] = value
    try:
        spec = parse_document(json.dumps(fields).encode(), cast(type[DeviceSpec], DeviceSpec), "")
    except UserError as error:
        raise UserError(str(error).removeprefix(":1: ")) from None
    print(orders.send(args.dir, orders.Plug(args.node, spec)).device)


def _change_device(args: argparse.Namespace) -> None:
    orders.send(args.dir, orders.ChangeDevice(args.verb, args.node, args.device))


def _change_part(args: argparse.Namespace) -> None:
    orders.send(args.dir, orders.ChangePart(args.verb, args.part, args.node))


def _change_listing(args: argparse.Namespace) -> None:
    orders.send(args.dir, orders.ChangeListing(args.node, args.endpoint, args.behaviour))


def _list(args: argparse.Namespace) -> None:
    listing = orders.send(args.dir, orders.List()).listing
    assert listing is not None
    if args.output == "json":
        print(to_json(listing))
        return
    parts = [(p.part, p.node, p.state, p.pid, p.health_address) for p in listing.parts]
    _print_table([("PART", "NODE", "STATE", "PID", "HEALTH"), *parts])
    print()
    devices = [(d.node, d.device, d.state, _as_typed(d.spec)) for d in listing.devices]
    _print_table([("NODE", "DEVICE", "STATE", "DESCRIPTION"), *devices])


def _as_typed(spec: DeviceSpec) -> str:
    """What `sim plug` would take to make this device."""
    fields, defaults = msgspec.to_builtins(spec), msgspec.to_builtins(type(spec)())
    settings = [f"{key}={value}" for key, value in fields.items() if value != defaults[key]]
    return " ".join([fields["family"], *settings])


def _print_table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[str(cell or "-") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("   ".join(map(str.ljust, row, widths)).rstrip())
