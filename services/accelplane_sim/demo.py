"""`accelplane sim demo`: two pods ask for FPGA functions by name, and a third for an unknown one.

Every result that it prints is read back from the cluster.
"""

import json
import signal
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import TimeoutExpired
from typing import NamedTuple, TypeVar

import msgspec

from accelplane_api.names import FPGA_DOMAIN, af_resource, region_resource
from accelplane_api.objects import POD, Manifest
from accelplane_runtime.errors import UserError
from accelplane_sim import children
from accelplane_sim.access import Admin, Refused
from accelplane_sim.hardware import Fpga
from accelplane_sim.kubelet.allocation import Grant
from accelplane_sim.kubelet.pods import ANNOTATION
from accelplane_sim.programs import cached_prefix, find_programs

_Result = TypeVar("_Result")
_WAIT_SECONDS = 180
_STOP_SECONDS = 15
_CARD = Fpga()


class _Function(NamedTuple):
    name: str
    mode: str
    afu_id: str
    resource: str
    """What the webhook must turn the name into."""


_LOADED = _Function("nlb0", "af", _CARD.afu_id, af_resource(_CARD.interface_id, _CARD.afu_id))
_ON_DEMAND = _Function(
    "nlb3", "region", "f7df405cbd7acf7222f144b0b93acd18", region_resource(_CARD.interface_id)
)
_UNKNOWN = "nbl3"


def run_demo() -> None:
    """Raises UserError if a step does not turn out as it should."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    find_programs(progress=_show_download)
    began = time.monotonic()
    _heading("Starting Kubernetes and accelplane, on two simulated nodes")
    with _simulator() as admin:
        try:
            tell_story(admin)
        except OSError as error:
            if isinstance(error, BrokenPipeError):
                raise
            raise UserError(f"lost the API server: {error}") from None
    _heading(f"Stopped everything, after {time.monotonic() - began:.0f} s")
    _say("The control plane and the services were real; the FPGAs and the kubelets were simulated,")
    _say("so no container ran and no card was programmed. For your own pods: accelplane sim up")


def tell_story(admin: Admin) -> None:
    for node in admin.call("GET", "/api/v1/nodes")["items"]:
        for name, count in _fpgas(node["status"]["allocatable"]).items():
            _row(node["metadata"]["name"], f"offers {count} x {name}")
    _heading("Mapping names to FPGA functions")
    for function in (_LOADED, _ON_DEMAND):
        spec = admin.apply(_mapping(function))["spec"]
        _row(function.name, f"function {spec['afuId']}, in {spec['mode']} mode")
    _heading("A pod asks for a function that a card already holds")
    _run_pod(admin, _LOADED)
    _heading("A pod asks for a function that is to be programmed when its container starts")
    _run_pod(admin, _ON_DEMAND)
    _heading("A pod asks for a name that nobody has mapped")
    _row("asked for", f"{FPGA_DOMAIN}/{_UNKNOWN}")
    try:
        admin.call("POST", POD.path("default"), _pod("misspelt", _UNKNOWN))
    except Refused as refusal:
        _row("refused", str(refusal))
        _expect("no such resource" in str(refusal), "the pod was refused for another reason")
    else:
        raise UserError("the pod with an unknown name was admitted")


def _run_pod(admin: Admin, function: _Function) -> None:
    name = f"{function.mode}-pod"
    _row("asked for", f"{FPGA_DOMAIN}/{function.name}")
    admin.call("POST", POD.path("default"), _pod(name, function.name))

    def started() -> Manifest | None:
        pod: Manifest = admin.call("GET", POD.path("default", name))
        return None if pod["status"]["phase"] == "Pending" else pod

    pod = _until(started, f"{name} is still Pending")
    container, status = pod["spec"]["containers"][0], pod["status"]
    resources = list(_fpgas(container["resources"]["limits"]))
    env = {entry["name"]: entry["value"] for entry in container.get("env", ())}
    recorded = pod["metadata"].get("annotations", {}).get(ANNOTATION, "[]")
    grants = msgspec.json.decode(recorded, type=list[Grant])
    _row("webhook", f"translated it to {', '.join(resources)}")
    for variable, value in env.items():
        _row("", f"set {variable}={value}")
    _row("scheduler", f"chose {pod['spec']['nodeName']}")
    for grant in grants:
        _row("agent", f"allocated {', '.join(grant.ids)}, with {', '.join(grant.nodes)}")
        for device in grant.cdi:
            _row("", f"added the CDI device {device}")
    _row("kubelet", f"reports {name} as {status['phase']}")
    _expect(resources == [function.resource], f"{name} does not ask for {function.resource}")
    _expect(status["phase"] == "Running", f"{name} did not start: {status.get('message')}")
    _expect(any(grant.nodes for grant in grants), f"{name} got no device")
    if function.mode == "region":
        _expect(env.get("FPGA_AFU_1") == function.afu_id, f"{name} does not name its function")
        _expect(any(grant.cdi for grant in grants), f"{name} got no hook to program its card")


def _mapping(function: _Function) -> Manifest:
    return {
        "apiVersion": f"{FPGA_DOMAIN}/v2",
        "kind": "AcceleratorFunction",
        "metadata": {"name": function.name},
        "spec": {
            "afuId": function.afu_id,
            "interfaceId": _CARD.interface_id,
            "mode": function.mode,
        },
    }


def _pod(name: str, function: str) -> Manifest:
    resources = {"limits": {f"{FPGA_DOMAIN}/{function}": 1}}
    container = {"name": "main", "image": "busybox", "resources": resources}
    return {"metadata": {"name": name}, "spec": {"containers": [container]}}


def _fpgas(amounts: Manifest) -> Manifest:
    return {name: count for name, count in amounts.items() if name.startswith(f"{FPGA_DOMAIN}/")}


@contextmanager
def _simulator() -> Iterator[Admin]:
    """`sim up` as people run it. After a failure, its warnings and errors are shown."""
    with tempfile.TemporaryDirectory(prefix="accelplane-demo-") as folder:
        log_file = Path(folder, "sim.log")
        flags = [f"--dir={folder}", "--bus=", "--log-format=json", "--log-level=info"]
        with log_file.open("wb") as output:
            child = children.spawn(
                [sys.executable, "-P", "-m", "accelplane_cli", "sim", "up", *flags], stderr=output
            )

        def ready() -> bool:
            _expect(child.poll() is None, "the simulator did not start")
            return any(record["event"] == "sim.ready" for record in _records(log_file))

        try:
            _until(ready, "the simulator is not ready")
            yield Admin.from_kubeconfig(Path(folder, "kubeconfig"))
            _stop(child)
            _expect(child.returncode == 0, f"the simulator stopped badly: {children.ending(child)}")
        except UserError:
            for record in _records(log_file):
                if record["level"] in ("warning", "error"):
                    print(json.dumps(record), file=sys.stderr)
            raise
        finally:
            _stop(child)


def _stop(child: children.Child) -> None:
    child.terminate()
    with suppress(TimeoutExpired):
        child.wait(_STOP_SECONDS)
    child.kill()
    child.wait()


def _records(log_file: Path) -> Iterator[Manifest]:
    for line in log_file.read_text(errors="replace").split("\n")[:-1]:
        try:
            yield json.loads(line)
        except ValueError:
            yield {"level": "error", "event": "library.message", "reason": line}


def _until(check: Callable[[], _Result | None], complaint: str) -> _Result:
    deadline = time.monotonic() + _WAIT_SECONDS
    while not (result := check()):
        _expect(time.monotonic() < deadline, f"{complaint} after {_WAIT_SECONDS} s")
        time.sleep(0.05)
    return result


def _expect(holds: bool, complaint: str) -> None:
    if not holds:
        raise UserError(complaint)


def _show_download(done: int, total: int) -> None:
    if not total:
        _heading("Fetching Kubernetes and etcd from conda-forge, this once")
        _say(f"into {cached_prefix()}")
    elif sys.stdout.isatty() or done == total:
        bar = f"  [{'#' * (40 * done // total):<40}] {done / 1e6:.0f} of {total / 1e6:.0f} MB"
        print(bar, end="\n" if done == total else "\r", flush=True)


def _heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def _say(text: str) -> None:
    print(f"  {text}", flush=True)


def _row(label: str, text: str) -> None:
    first, *rest = textwrap.wrap(text, 100, break_long_words=False, break_on_hyphens=False)
    _say(f"{label:<11}{first}")
    for line in rest:
        _say(f"{'':<11}{line}")
