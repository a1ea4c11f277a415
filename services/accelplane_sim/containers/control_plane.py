"""`accelplane sim control-plane`: a cluster that lasts, with accelplane installed but not run."""

import argparse
from contextlib import closing
from pathlib import Path

import anyio
from anyio import from_thread, to_thread

from accelplane_runtime.flags import Address
from accelplane_runtime.logs import log
from accelplane_runtime.pki import Authority, Credential, write_private
from accelplane_sim import installation, viewer_path, workspace
from accelplane_sim.access import Admin
from accelplane_sim.containers import handover
from accelplane_sim.containers.health import first_reason, serve_health
from accelplane_sim.control_plane import ControlPlane, Flags
from accelplane_sim.description import ClusterDescription, chosen_cluster
from accelplane_sim.parts import in_thread, keep_checking, until_ready
from accelplane_sim.programs import CONTROL_PLANE, find_programs


async def serve(args: argparse.Namespace) -> None:
    """Runs until cancelled, or until one of its programs fails."""
    cluster = chosen_cluster(args.cluster, args.nodes)
    directory = args.dir.absolute()
    with workspace.claimed(directory), closing(viewer_path.Tunnel(args.controller)) as tunnel:
        log.info("sim.starting", directory=str(directory))
        programs = await to_thread.run_sync(
            find_programs, CONTROL_PLANE, lambda *_: None, from_thread.check_cancelled
        )
        egress = tunnel.api_server_flags(directory / "services")
        plane = _lasting_plane(directory, programs, args.api_server, egress)
        try:
            await to_thread.run_sync(plane.start, from_thread.check_cancelled)
            for name, child in plane.children.items():
                log.info("sim.program_started", program=str(programs[name]), pid=child.pid)
            await to_thread.run_sync(_install, args, plane, cluster)
            await until_ready([in_thread(installation.waiting_for_crds, plane.admin)])
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(tunnel.serve)
                tasks.start_soon(keep_checking, [plane.check])
                tasks.start_soon(_announce, plane.admin, [node.name for node in cluster.nodes])
                await serve_health(args.health_listen, [in_thread(_waiting_for_api, plane.admin)])
        finally:
            plane.stop()


def _lasting_plane(
    directory: Path, programs: dict[str, Path], api: Address, egress: Flags
) -> ControlPlane:
    """With the same data and keys at each start, so that certificates and tokens stay valid."""
    kept = directory / "kept"
    signing_key = kept / "tokens.key"
    authority = _kept_authority(kept, "accelplane-sim")
    if not signing_key.exists():
        write_private(signing_key, authority.issue("tokens").key)
    return ControlPlane(
        directory,
        programs,
        listen=Address("", api.port),
        hosts=[api.host],
        authority=authority,
        flags={
            "etcd": {"data-dir": kept / "etcd", "unsafe-no-fsync": None},
            "kube-apiserver": {
                **egress,
                "service-account-key-file": signing_key,
                "service-account-signing-key-file": signing_key,
            },
            "kube-controller-manager": {"service-account-private-key-file": signing_key},
        },
    )


def _kept_authority(kept: Path, name: str) -> Authority:
    certificate, key = kept / f"{name}.crt", kept / f"{name}.key"
    if not certificate.exists():  # it is written last
        Authority.create(name).credential.write(kept, name)
    return Authority(Credential(certificate.read_bytes(), key.read_bytes()))


def _install(args: argparse.Namespace, plane: ControlPlane, cluster: ClusterDescription) -> None:
    """The kubeconfigs that it leaves name the API server as the other containers know it."""
    shared, url = args.shared_dir.absolute(), f"https://{args.api_server}"
    credential = plane.authority.issue("admin", groups=["system:masters"])
    admin = Admin(url, plane.authority.certificate, credential)
    authority = _kept_authority(args.dir / "kept", "accelplane-sim-webhook")
    flags = installation.install(admin, shared, args.webhook, authority)
    viewer_path.install(admin)
    handovers = [
        handover.Handover(
            node,
            url,
            admin.ca,
            plane.authority.issue(f"system:node:{node.name}", groups=["system:nodes"]),
            flags["agent"],
        )
        for node in cluster.nodes
    ]
    handover.leave(shared, handovers)


def _waiting_for_api(admin: Admin) -> str | None:
    return None if admin.request("GET", "/readyz", timeout=5)[0] == 200 else "the API server"


async def _announce(admin: Admin, nodes: list[str]) -> None:
    """The others start once we are healthy, so health cannot wait for them. This does."""
    checks = [
        in_thread(installation.waiting_for_nodes, admin, nodes),
        in_thread(installation.waiting_for_admission, admin),
        in_thread(viewer_path.waiting_for_viewer, admin),
    ]
    while await first_reason(checks):  # noqa: ASYNC110 (they are other processes)
        await anyio.sleep(1)
    log.info("sim.ready", nodes=nodes)
