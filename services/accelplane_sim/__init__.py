"""A local cluster: a real control plane and our real services, on simulated nodes."""

MAX_NODES = 100
