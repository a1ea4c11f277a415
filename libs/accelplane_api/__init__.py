"""Custom resource types, resource names, validation and manifests. No I/O."""
