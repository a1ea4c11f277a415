"""`accelplane sim node`: one node's hardware, kubelet and xpumd, and its agent as a process."""

import argparse
import shutil
from contextlib import closing, suppress
from pathlib import Path

import anyio
import msgspec

from accelplane_runtime.pki import write_private
from accelplane_sim import workspace
from accelplane_sim.access import write_kubeconfig
from accelplane_sim.containers import handover
from accelplane_sim.containers.health import serve_health
from accelplane_sim.control import Control
from accelplane_sim.description import NodeDescription
from accelplane_sim.node import Node
from accelplane_sim.parts import running
from accelplane_sim.ports import Ports
from accelplane_sim.services import Service


async def serve(args: argparse.Namespace) -> None:
    """Runs until cancelled, and obeys the `sim` commands that name this node."""
    given = handover.take(args.shared_dir, args.node)
    directory = args.dir.absolute()
    with workspace.claimed(directory), closing(Ports()) as ports:
        node = lasting_node(given.description, directory / "kept" / "node")
        node.pods_address = ports.reserve()
        write_kubeconfig(node.kubeconfig, given.server, given.ca, given.kubelet)
        agent = Service(
            "agent",
            node.agent_flags() + given.agent_flags,
            node=node.name,
            bus=args.bus,
            health=args.agent_health_listen,
            log_level=args.log_level,
        )
        stand_ins = node.stand_ins()
        parts = [agent, *stand_ins]
        async with (
            running(stand_ins, directory),
            running([agent], directory),
            anyio.create_task_group() as tasks,
        ):
            control = Control({node.name: node.machine}, parts)
            await tasks.start(control.serve, workspace.control_socket(directory))
            await serve_health(args.health_listen, [part.readiness for part in parts])


def lasting_node(description: NodeDescription, directory: Path) -> Node:
    """With its devices and allocations as they were left, unless other hardware is described."""
    stamp = directory / "described.json"
    hardware = msgspec.json.encode([description.devices, description.bundle])
    if stamp.exists() and stamp.read_bytes() == hardware:
        return Node(msgspec.structs.replace(description, devices=()), directory)
    with suppress(FileNotFoundError):
        shutil.rmtree(directory)
    node = Node(description, directory)
    write_private(stamp, hardware)
    return node
