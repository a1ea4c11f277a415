"""The nodes of a simulated cluster, as `sim up --cluster FILE` reads them."""

import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from accelplane_runtime.documents import load_document
from accelplane_sim import MAX_NODES
from accelplane_sim.hardware import DeviceSpec, Fpga

if TYPE_CHECKING:
    AgentConfig = Any  # it is put together at run time
else:
    from accelplane_agent.config import AgentConfig

MAX_DEVICES = 64

_LABEL = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_DNS_NAME = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*"
_MAX_NAME = 52  # a certificate's common name holds 64 bytes, and this one starts "system:node:"


class NodeDescription(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    devices: Annotated[tuple[DeviceSpec, ...], msgspec.Meta(max_length=MAX_DEVICES)] = ()
    labels: dict[str, str] = {}
    agent: AgentConfig = AgentConfig()
    """The content of the agent's config file."""
    bundle: str = ""
    """An archive from `accelplane doctor --bundle`, in place of `devices`."""

    def __post_init__(self) -> None:
        if self.bundle and self.devices:
            raise ValueError("a node is made from `devices` or from a `bundle`; drop one")
        if len(self.name) > _MAX_NAME or not re.fullmatch(_DNS_NAME, self.name):
            raise ValueError(
                f"{self.name[:80]!r} cannot name a node; use up to {_MAX_NAME} lower-case letters "
                "and digits, with '-' or '.' between them"
            )
        for key, value in self.labels.items():
            if len(key) > 253 or not (
                re.fullmatch(f"({_DNS_NAME}/)?{_LABEL}", key, re.ASCII)
                and re.fullmatch(f"({_LABEL})?", value, re.ASCII)
            ):
                raise ValueError(
                    f"Kubernetes would refuse the label {key[:80]!r}: {value[:80]!r}; use up to 63 "
                    "letters and digits, with '-', '_' or '.' between them"
                )


class ClusterDescription(msgspec.Struct, frozen=True, kw_only=True):
    nodes: Annotated[tuple[NodeDescription, ...], msgspec.Meta(max_length=MAX_NODES)]

    def __post_init__(self) -> None:
        for name, count in Counter(node.name for node in self.nodes).items():
            if count > 1:
                raise ValueError(f"{count} nodes are named {name!r}; give each its own name")


def chosen_cluster(
    file: Path | None, size: int | None, bundle: Path | None = None
) -> ClusterDescription:
    """From `--cluster`, `--nodes` and `--bundle`."""
    if bundle:
        return ClusterDescription(nodes=(NodeDescription(name="node-1", bundle=str(bundle)),))
    if file:
        return load_document(file, ClusterDescription)
    return default_cluster(2 if size is None else size)


def default_cluster(size: int) -> ClusterDescription:
    """Nodes with two FPGAs each, in `af` mode and `region` mode by turns."""
    return ClusterDescription(
        nodes=tuple(
            NodeDescription(
                name=f"node-{number}",
                devices=(Fpga(), Fpga()),
                agent=msgspec.convert(
                    {"fpga": {"mode": "af" if number % 2 else "region"}}, AgentConfig
                ),
            )
            for number in range(1, size + 1)
        )
    )
