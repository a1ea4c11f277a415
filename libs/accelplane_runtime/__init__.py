"""What every service needs to be a process: flags, logs, metrics, probes and shutdown."""

from accelplane_runtime.errors import UserError

__all__ = ["UserError"]
