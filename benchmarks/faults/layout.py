"""What the cluster under test consists of."""

NODES = {"node-1": "af", "node-2": "region"}
"""With each one's FPGA mode."""
GPU = "gpu.intel.com/i915"
GPU_SHARES = 3

NAMESPACES = ("red", "green", "blue")
FUNCTION_NAMES = ("f0", "f1", "f2", "f3")
REGION_NAMES = ("r0",)
MAPPINGS = [(space, name) for space in NAMESPACES for name in FUNCTION_NAMES + REGION_NAMES]
"""Every namespace uses the same names, for different functions."""
ORDINARY = "ordinary"
"""The namespace of the pods that ask for no accelerator."""

SERVICES = ("webhook", "controller", "agent")
PARTS = {
    **{role: (f"{role}-1", f"{role}-2") for role in (*SERVICES, "kubelet")},
    "nats": ("nats",),
    "api": ("api",),
}
"""The processes of each role."""
