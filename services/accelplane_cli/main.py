"""Finds the module behind a command and runs it. Only that module is imported.

Every module has `add_arguments(parser)`. A service has `async serve(args, bus, monitor)`, which
runs until cancelled; any other command has `run(args)`, which returns the exit code. A module
whose flags are not spelt the argparse way adds `normalise(argv)` to respell them.
"""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from accelplane_runtime.errors import UserError, suggest


class Command(NamedTuple):
    module: str
    summary: str
    service: str | None = None


COMMANDS = {
    "agent": Command("accelplane_agent.service", "serve a node's devices to its kubelet", "agent"),
    "plugin": Command("accelplane_agent.plugin", "serve one device family", "agent"),
    "webhook": Command("accelplane_webhook.service", "serve the admission webhooks", "webhook"),
    "controller": Command("accelplane_controller.service", "run the controllers", "controller"),
    "bus": Command("accelplane_cli.bus_server", "run NATS and issue its certificates"),
    "status": Command("accelplane_cli.status", "show devices, their health and who holds them"),
    "explain": Command("accelplane_cli.explain.command", "say why a pod does not get its devices"),
    "tail": Command("accelplane_cli.tail", "follow the events of all services and nodes"),
    "doctor": Command("accelplane_cli.doctor.command", "say why a node does not offer a device"),
    "manifests": Command("accelplane_cli.manifests", "print Kubernetes manifests as YAML"),
    "provision": Command("accelplane_cli.provision", "prepare a node's devices for use"),
    "fpga": Command("accelplane_cli.fpga", "inspect and program FPGAs and bitstreams"),
    "sim": Command("accelplane_sim.command", "run a local cluster with simulated devices"),
}


def main(argv: Sequence[str] | None = None) -> int:
    name, *rest = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("-h", "--help", "help"):
        print(_usage())
        return 0
    if name in ("--version", "version"):
        from importlib.metadata import version

        print("accelplane", version("accelplane"))
        return 0
    if name not in COMMANDS:
        print(f"accelplane: no command {name!r}; {suggest(name, COMMANDS)}", file=sys.stderr)
        return 2
    try:
        return _run(name, rest)
    except UserError as error:
        print(f"accelplane {name}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # `accelplane ... | head`; Python would report it again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _usage() -> str:
    rows = "".join(f"  {name:<12}{command.summary}\n" for name, command in COMMANDS.items())
    return (
        "usage: accelplane COMMAND [FLAGS]\n\nIntel accelerators for Kubernetes pods.\n\n"
        f"{rows}\nRun `accelplane COMMAND --help` for a command's flags."
    )


def _run(name: str, argv: list[str]) -> int:
    command = COMMANDS[name]
    module = _import_for_good(command.module) if command.service else import_module(command.module)
    parser = argparse.ArgumentParser(
        prog=f"accelplane {name}", description=command.summary, allow_abbrev=False
    )
    module.add_arguments(parser)
    args = parser.parse_args(getattr(module, "normalise", list)(argv))
    return _serve(command.service, module, args) if command.service else int(module.run(args))


def _import_for_good(name: str) -> ModuleType:
    """What imports make is never garbage, so the collector need not look at it, now or later."""
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def _serve(service: str, module: ModuleType, args: argparse.Namespace) -> int:
    from accelplane_bus import open_bus
    from accelplane_runtime.logs import configure_logging
    from accelplane_runtime.monitor import Monitor
    from accelplane_runtime.process import run_until_stopped

    async def serve() -> None:
        monitor = Monitor(args.health_listen)
        bus = open_bus(args.bus, service, monitor.metrics, args.bus_cert_dir)
        await module.serve(args, bus, monitor)
        raise RuntimeError("every task has ended, though nobody asked the service to stop")

    configure_logging(service, args.log_format, args.log_level)
    # uvloop speaks TLS in C, which only the webhook does often enough to be worth 2 MiB.
    return run_until_stopped(serve, uvloop=service == "webhook")
