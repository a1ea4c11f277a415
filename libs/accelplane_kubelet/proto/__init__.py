"""The kubelet's wire formats. `make protos` generates the Python modules."""
