"""A kubelet that speaks the real one's protocols and runs no containers."""

from accelplane_sim.kubelet.kubelet import Kubelet

__all__ = ["Kubelet"]
