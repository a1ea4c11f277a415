"""Where to look, and with what settings: as told, or else as the agent beside us does."""

import argparse
import os
from pathlib import Path

from accelplane_agent import plugin, service
from accelplane_agent.config import plan_from
from accelplane_agent.plan import Plan, Selection
from accelplane_runtime.documents import read_bytes
from accelplane_runtime.errors import UserError

_PROGRAMS = ("accelplane", "accelplane_cli")
_SERVERS = {"agent": service, "plugin": plugin}
_FLAGS = {
    "--node-name": (str, "NAME", "picks the node's section of the config"),
    "--config": (Path, "FILE", "the agent's config file"),
    "--host-root": (Path, "DIR", "where sys/ and dev/ are read"),
    "--kubelet-dir": (Path, "DIR", "holds device-plugins/"),
    "--cdi-dir": (Path, "DIR", "where the agent writes CDI specs"),
    "--levelzero-socket": (Path, "PATH", "where the Level Zero sidecar listens"),
    "--kubeconfig": (Path, "FILE", "to read the Node, for its FPGA mode and its runtime"),
}


def add_target_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "the agent's flags", "Each defaults to what the agent's process was given, if there is one."
    )
    for flag, (kind, metavar, purpose) in _FLAGS.items():
        group.add_argument(flag, type=kind, metavar=metavar, help=purpose)
    group.add_argument(
        "--agent-pid", type=int, metavar="PID", help="that process (default: 1, as in its pod)"
    )


def agent_flags(args: argparse.Namespace) -> argparse.Namespace:
    """The flags as the agent's own parser gives them, with those in `args` laid over them."""
    command = _server_command(1 if args.agent_pid is None else args.agent_pid)
    if command is None and args.agent_pid is not None:
        raise UserError(
            f"process {args.agent_pid} is no `accelplane agent` or `accelplane plugin`; "
            "give its id, or leave --agent-pid out"
        )
    name, *argv = command or ["agent"]
    parser = argparse.ArgumentParser(prog=f"accelplane {name}", allow_abbrev=False)
    _SERVERS[name].add_arguments(parser)
    flags = parser.parse_args(argv, argparse.Namespace(selection=Selection()))
    for key in (flag[2:].replace("-", "_") for flag in _FLAGS):
        if (given := getattr(args, key)) is not None:
            setattr(flags, key, given)
    if not os.path.isdir(flags.host_root / "sys"):
        raise UserError(
            f"there is no folder {flags.host_root / 'sys'}; --host-root must hold sys/ and dev/"
        )
    flags.host_root = flags.host_root.resolve()
    return flags


def read_plan(flags: argparse.Namespace) -> Plan:
    """Raises UserError, as the agent would."""
    selection: Selection = flags.selection
    if flags.config is None:
        text = (flags.config_text or "").encode(errors="replace")
        return plan_from(text, "--config-text", flags.node_name, selection)
    return plan_from(read_bytes(flags.config), str(flags.config), flags.node_name, selection)


def _server_command(pid: int) -> list[str] | None:
    """From `agent` or `plugin` on, whatever interpreter or init comes before."""
    try:
        line = Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return None
    words = os.fsdecode(line.removesuffix(b"\0")).split("\0")
    for place in range(1, len(words)):
        if os.path.basename(words[place - 1]) in _PROGRAMS and words[place] in _SERVERS:
            return words[place:]
    return None
