"""The container runtime, and what devices need of it: CDI, and the FPGA hook."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from accelplane_cli.doctor.proto import cri_pb2 as pb
from accelplane_cli.doctor.report import Check, Verdict
from accelplane_devices.bundle.notes import Runtime
from accelplane_devices.fpga.family import HOOK_PATH
from accelplane_devices.host import Host
from accelplane_devices.model import Device
from accelplane_kubelet.rpc import CALL_ERRORS, Unary, UnixChannel

VERSION = Unary("/runtime.v1.RuntimeService/Version", pb.VersionRequest, pb.VersionResponse)
STATUS = Unary("/runtime.v1.RuntimeService/Status", pb.StatusRequest, pb.StatusResponse)

# A Docker engine's containerd may sit at the usual place too, so the distributions' own go first.
_SOCKETS = (
    "/run/k3s/containerd/containerd.sock",
    "/run/k0s/containerd.sock",
    "/run/crio/crio.sock",
    "/run/containerd/containerd.sock",
)
_CALL_SECONDS = 3.0


class _Config(msgspec.Struct):
    """These keys of containerd's settings, and none of the others, which may hold passwords."""

    enable_cdi: bool | None = msgspec.field(name="enableCDI", default=None)
    spec_dirs: list[str] | None = msgspec.field(name="cdiSpecDirs", default=None)
    device_ownership_from_security_context: bool | None = None


async def ask_runtime(host: Host, cdi_dir: Path) -> Runtime | None:
    """From the first socket under the host root that answers."""
    for socket in _SOCKETS:
        with suppress(*CALL_ERRORS):
            async with UnixChannel(host.path(socket)) as channel:
                named = await VERSION.call(channel, pb.VersionRequest(), timeout=_CALL_SECONDS)
                request = pb.StatusRequest(verbose=True)
                status = await STATUS.call(channel, request, timeout=_CALL_SECONDS)
            return _described(named, status, cdi_dir)
    return None


def _described(named: pb.VersionResponse, status: pb.StatusResponse, cdi_dir: Path) -> Runtime:
    try:
        config = msgspec.json.decode(status.info.get("config", "{}"), type=_Config)
    except (ValueError, RecursionError):
        config = _Config()
    folders = {os.path.realpath(folder) for folder in config.spec_dirs or ()}
    return Runtime(
        name=named.runtime_name[:64],
        version=named.runtime_version[:64],
        cdi_enabled=config.enable_cdi,
        reads_cdi_dir=os.path.realpath(cdi_dir) in folders if folders else None,
        device_ownership=config.device_ownership_from_security_context,
    )


def check_cdi(
    host: Host, devices: Sequence[Device], cdi_dir: Path, runtime: Runtime | None
) -> Iterator[Check]:
    """Only a device whose CDI spec carries more than its nodes makes a lack of CDI a problem."""
    specs = [device.cdi for device in devices if device.cdi]
    needy = sorted({device.resource for device in devices if device.cdi and device.cdi.essential})
    if not specs:
        return
    verdict: Verdict = "problem" if needy else "note"
    effect = f"{', '.join(needy)} cannot work without" if needy else "these devices work without"
    for fault in (_folder_fault(cdi_dir), runtime and _runtime_fault(runtime)):
        if fault:
            code, reason, remedy = fault
            yield Check("cdi", verdict, code, f"{reason}; {effect} CDI", remedy)
    if runtime and runtime.cdi_enabled and not _runtime_fault(runtime):
        yield Check("cdi", "ok", "cdi_on", f"{runtime.name} {runtime.version} has CDI turned on")
    elif needy and not (runtime and _runtime_fault(runtime)):
        who = f"{runtime.name} {runtime.version}" if runtime else "the container runtime"
        reason = f"cannot tell from here whether {who} has CDI turned on"
        remedy = "run this as root on the node; containerd needs 1.7 or later, and `enable_cdi`"
        yield Check("cdi", "note", "cdi_unchecked", reason, remedy)
    if any("hooks" in spec.edits for spec in specs):
        yield _check_hook(host)


def _folder_fault(cdi_dir: Path) -> tuple[str, str, str] | None:
    """The agent is root, and makes the folder if it is missing."""
    nearest = next(p for p in (cdi_dir, *cdi_dir.absolute().parents) if os.path.lexists(p))
    if not os.path.isdir(nearest):
        obstacle = f"{nearest} is not a folder"
    elif os.statvfs(nearest).f_flag & os.ST_RDONLY:
        obstacle = f"{nearest} is read-only"
    else:
        return None
    remedy = f"make {cdi_dir} a writable folder: in a pod, the host's /var/run/cdi"
    return "cdi_unwritable", f"no spec can be written, as {obstacle}", remedy


def _runtime_fault(runtime: Runtime) -> tuple[str, str, str] | None:
    who = f"{runtime.name} {runtime.version}"
    if runtime.name == "containerd" and re.match(r"v?1\.[0-6](?![0-9])", runtime.version):
        remedy = "upgrade to containerd 1.7 or later, and set `enable_cdi = true`"
        return "cdi_unsupported", f"{who} ignores CDI devices, and says nothing", remedy
    if runtime.cdi_enabled is False:
        remedy = "set `enable_cdi = true` in the CRI section of its config, and restart it"
        return "cdi_off", f"{who} has CDI turned off", remedy
    if runtime.reads_cdi_dir is False:
        remedy = "add the agent's --cdi-dir to its `cdi_spec_dirs`, and restart it"
        return "cdi_dir_unread", f"{who} does not read the folder of our specs", remedy
    return None


def _check_hook(host: Host) -> Check:
    if host.root != Path("/") and not os.path.isdir(host.path("/opt")):
        reason = f"cannot look for {HOOK_PATH}, as the host's /opt is not under the host root"
        return Check("hook", "note", "hook_unchecked", reason, "run this on the node itself")
    hook = host.path(HOOK_PATH)
    if os.path.isfile(hook) and hook.stat().st_mode & 0o100:
        return Check("hook", "ok", "hook_installed", f"{HOOK_PATH} is installed")
    state = "is not a program" if os.path.lexists(hook) else "is missing"
    reason = f"{HOOK_PATH} {state}, so no container can start on an FPGA in region mode"
    return Check(
        "hook", "problem", "no_hook", reason, "run `accelplane provision fpga` on the node"
    )
