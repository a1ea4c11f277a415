"""Runs the control plane in the sandbox, where it can reach pods and pods can reach it."""

import signal
import sys
from pathlib import Path

from accelplane_runtime.flags import Address
from accelplane_runtime.pki import Authority, Credential
from accelplane_sim.control_plane import ControlPlane
from accelplane_sim.programs import find_programs

folder, node_address = Path(sys.argv[1]), sys.argv[2]
authority = Authority(
    Credential((folder / "ca.crt").read_bytes(), (folder / "ca.key").read_bytes())
)
certificate, key = authority.issue("apiserver", groups=["system:masters"]).write(folder, "client")
flags = {
    "advertise-address": node_address,
    "endpoint-reconciler-type": None,
    "kubelet-client-certificate": certificate,
    "kubelet-client-key": key,
    "kubelet-certificate-authority": folder / "ca.crt",
    "kubelet-preferred-address-types": "InternalIP",
}
ControlPlane(
    folder,
    find_programs(),
    listen=Address("0.0.0.0", 443),  # the sandbox's network, which nothing else can reach
    hosts=[node_address],
    flags={"kube-apiserver": flags},
    authority=authority,
).start()
signal.pause()
