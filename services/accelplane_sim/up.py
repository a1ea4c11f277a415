"""`accelplane sim up`: the whole simulation, from an empty folder to `sim.ready`."""

import argparse
import shutil
from contextlib import closing
from functools import partial
from pathlib import Path

import anyio
from anyio import from_thread, to_thread

from accelplane_bus import Hub, open_bus
from accelplane_runtime.errors import UserError
from accelplane_runtime.flags import Address
from accelplane_runtime.logs import log
from accelplane_runtime.metrics import Metrics
from accelplane_sim import installation, viewer_path, workspace
from accelplane_sim.control import Control
from accelplane_sim.control_plane import ControlPlane
from accelplane_sim.description import ClusterDescription, chosen_cluster
from accelplane_sim.node import Node
from accelplane_sim.parts import Check, Part, in_thread, keep_checking, running, until_ready
from accelplane_sim.ports import Ports
from accelplane_sim.programs import CONTROL_PLANE, cached_prefix, find_programs
from accelplane_sim.services import Service


async def simulate(args: argparse.Namespace) -> None:
    """Runs until cancelled, or until the control plane fails."""
    open_bus(args.bus, "sim", Metrics())  # refuses a bad URL before anything has started
    cluster = chosen_cluster(args.cluster, args.nodes, args.bundle)
    try:
        await _simulate(args, cluster, args.dir.absolute())
    except OSError as error:
        raise UserError(
            f"cannot set the simulator up: {error}; check --dir's length, rights and free space"
        ) from error


async def _simulate(args: argparse.Namespace, cluster: ClusterDescription, directory: Path) -> None:
    with (
        workspace.claimed(directory),
        closing(Ports()) as ports,
        closing(viewer_path.Tunnel(ports.reserve())) as tunnel,
    ):
        log.info("sim.starting", directory=str(directory))
        nodes = [
            Node(each, directory / "nodes" / each.name, ports.reserve()) for each in cluster.nodes
        ]
        programs = await to_thread.run_sync(
            find_programs, CONTROL_PLANE, _DownloadLog(), from_thread.check_cancelled
        )
        egress = tunnel.api_server_flags(directory / "services")
        plane = ControlPlane(directory, programs, flags={"kube-apiserver": egress})
        try:
            await to_thread.run_sync(plane.start, from_thread.check_cancelled)
            for name, child in plane.children.items():
                log.info("sim.program_started", program=str(programs[name]), pid=child.pid)
            services = await _install(args, directory, plane, nodes, ports, tunnel.controller)
            await _run(directory, plane, nodes, services, tunnel)
        finally:
            plane.stop()


class _DownloadLog:
    """The progress display, as one record for each tenth."""

    def __init__(self) -> None:
        self._tenths = -1

    def __call__(self, done: int, total: int) -> None:
        if not total:
            log.info("sim.fetching", source="conda-forge", directory=str(cached_prefix()))
        elif (tenths := 10 * done // total) > self._tenths:
            self._tenths = tenths
            log.info("sim.fetch_progress", percent=10 * tenths, total_mb=round(total / 1e6))


async def _install(
    args: argparse.Namespace,
    directory: Path,
    plane: ControlPlane,
    nodes: list[Node],
    ports: Ports,
    viewer: Address,
) -> list[Part]:
    """Install into the cluster, and return the services, not yet started."""
    flags = await to_thread.run_sync(
        installation.install, plane.admin, directory / "services", ports.reserve()
    )
    flags["controller"].append(f"--viewer-listen={viewer}")
    await to_thread.run_sync(viewer_path.install, plane.admin)
    await until_ready([in_thread(installation.waiting_for_crds, plane.admin)])
    service = partial(Service, bus=args.bus or Hub(), log_level=args.log_level)
    services: list[Part] = [
        service(name, flags[name], node=None, health=ports.reserve())
        for name in ("controller", "webhook")
    ]
    for node in nodes:
        plane.kubeconfig_for(node.kubeconfig, f"system:node:{node.name}", ["system:nodes"])
        agent_flags = node.agent_flags() + flags["agent"]
        services.append(service("agent", agent_flags, node=node.name, health=ports.reserve()))
    return services


async def _run(
    directory: Path,
    plane: ControlPlane,
    nodes: list[Node],
    services: list[Part],
    tunnel: viewer_path.Tunnel,
) -> None:
    """As in a real cluster, the services start after the kubelets and stop before them."""
    stand_ins = [part for node in nodes for part in node.stand_ins()]
    parts = services + stand_ins  # a kubelet is ready once it has reported what its agent offers
    names = [node.name for node in nodes]
    async with running(stand_ins, directory):
        await _until(
            [in_thread(installation.waiting_for_nodes, plane.admin, names)], plane, stand_ins
        )
        async with running(services, directory), anyio.create_task_group() as tasks:
            admission = in_thread(installation.waiting_for_admission, plane.admin)
            viewer = in_thread(viewer_path.waiting_for_viewer, plane.admin)
            tasks.start_soon(tunnel.serve)
            await _until([*(part.readiness for part in parts), admission, viewer], plane, parts)
            control = Control({node.name: node.machine for node in nodes}, parts)
            await tasks.start(control.serve, workspace.control_socket(directory))
            log.info(
                "sim.ready",
                kubeconfig=str(plane.kubeconfig),
                kubectl=shutil.which("kubectl") or shutil.which(cached_prefix() / "bin/kubectl"),
                server=plane.url,
                nodes=names,
            )
            await keep_checking([plane.check])


async def _until(checks: list[Check], plane: ControlPlane, parts: list[Part]) -> None:
    """`until_ready`, but it fails as soon as the control plane or one of the parts does."""
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(keep_checking, [plane.check, *(part.require_running for part in parts)])
        await until_ready(checks)
        tasks.cancel_scope.cancel()
