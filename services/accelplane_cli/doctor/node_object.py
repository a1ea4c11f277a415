"""What the Node object adds, where there are credentials to read it, as in the agent's pod."""

from pathlib import Path
from urllib.parse import quote

import anyio
import msgspec

from accelplane_agent.fpga_mode import ANNOTATION
from accelplane_agent.plan import Plan
from accelplane_cli.doctor.report import Check
from accelplane_devices.bundle.notes import Runtime
from accelplane_devices.fpga.family import FpgaSettings
from accelplane_kube import credentials
from accelplane_kube.errors import ApiError
from accelplane_runtime.errors import UserError, describe

_PATIENCE_SECONDS = 5


class _Metadata(msgspec.Struct):
    annotations: dict[str, str] = {}


class _Info(msgspec.Struct, rename="camel"):
    container_runtime_version: str = ""


class _Status(msgspec.Struct, rename="camel"):
    node_info: _Info = msgspec.field(default_factory=_Info)


class NodeObject(msgspec.Struct):
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    status: _Status = msgspec.field(default_factory=_Status)

    def runtime(self) -> Runtime | None:
        name, _, version = self.status.node_info.container_runtime_version.partition("://")
        return Runtime(name=name, version=version) if version else None


async def read_node(kubeconfig: Path | None, name: str) -> tuple[NodeObject, list[Check]]:
    """An empty one if it cannot be read."""
    if not credentials.available(kubeconfig):
        return NodeObject(), []
    from accelplane_kube.client import open_api

    try:
        async with open_api(kubeconfig, "doctor", lean=True) as api:
            with anyio.fail_after(_PATIENCE_SECONDS):
                return await api.get(f"/api/v1/nodes/{quote(name, safe='')}", NodeObject), []
    except (ApiError, UserError, TimeoutError) as error:
        reason = f"cannot read the Node, which may set the FPGA mode: {describe(error)}"
        remedy = "check --node-name, the credentials and their right to get nodes"
        return NodeObject(), [Check("node", "note", "node_unread", reason, remedy)]


def with_fpga_mode(plan: Plan, node: NodeObject) -> tuple[Plan, list[Check]]:
    mode = node.metadata.annotations.get(ANNOTATION)
    if mode is None or "fpga" not in plan:
        return plan, []
    said = f"the Node's annotation {ANNOTATION} is {mode[:64]!r}"
    try:
        msgspec.convert({"mode": mode}, FpgaSettings)
    except msgspec.ValidationError:
        remedy = "set it to af, region or regiondevel, and restart the agent"
        return plan, [Check("node", "problem", "bad_mode", f"{said}, which is no mode", remedy)]
    changed = {**plan, "fpga": msgspec.structs.replace(plan["fpga"], mode=mode)}
    return changed, [Check("node", "ok", "mode_set", f"{said}, which beats the config")]
