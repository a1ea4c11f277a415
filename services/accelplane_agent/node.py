"""What all of a node's family workers share."""

from dataclasses import dataclass
from pathlib import Path

from accelplane_agent.ledger import Ledger
from accelplane_agent.lookout import Lookout
from accelplane_agent.uevents import Uevents
from accelplane_bus import Bus
from accelplane_devices import Host
from accelplane_kubelet.kubelet import Kubelet
from accelplane_kubelet.pod_listing import PodLister
from accelplane_kubelet.pod_resources import PodResources
from accelplane_runtime.metrics import Metrics


@dataclass(frozen=True, kw_only=True)
class Node:
    name: str
    host: Host
    kubelet: Kubelet
    uevents: Uevents
    lookout: Lookout
    bus: Bus
    metrics: Metrics
    rescan_seconds: float
    dedicated: bool
    """This process is `plugin FAMILY`, to which an agent yields."""
    kubeconfig: Path | None
    master: str | None
    levelzero_socket: Path
    features_dir: Path
    pods: PodLister
    pod_resources: PodResources
    ledger: Ledger
