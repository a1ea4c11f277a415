"""The wire formats of xpumd and the Level Zero sidecar. `make protos` generates the modules."""
