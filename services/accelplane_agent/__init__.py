"""The node agent: finds a node's devices and serves them to its kubelet."""
