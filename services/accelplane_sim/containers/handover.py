"""What the control plane leaves for each node, in the folder that they share."""

from pathlib import Path

import msgspec

from accelplane_runtime.errors import UserError, suggest
from accelplane_runtime.pki import Credential, write_private
from accelplane_sim.description import NodeDescription


class Handover(msgspec.Struct):
    description: NodeDescription
    server: str
    ca: bytes
    kubelet: Credential
    agent_flags: list[str]


def leave(shared: Path, handovers: list[Handover]) -> None:
    write_private(shared / "nodes.json", msgspec.json.encode(handovers))


def take(shared: Path, node: str) -> Handover:
    try:
        handovers = msgspec.json.decode((shared / "nodes.json").read_bytes(), type=list[Handover])
    except (OSError, msgspec.DecodeError) as error:
        raise UserError(
            f"cannot read the list of nodes in {shared} ({error}); "
            "start `accelplane sim control-plane` first, with the same --shared-dir"
        ) from None
    named = {each.description.name: each for each in handovers}
    if node not in named:
        advice = suggest(node, named) if named else "it has none"
        raise UserError(f"the control plane's --nodes or --cluster has no node {node!r}; {advice}")
    return named[node]
