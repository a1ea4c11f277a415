"""What a family needs beyond its scan: an answer from the API server or from another program."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Generic

from accelplane_agent.labeller import FeatureFiles
from accelplane_agent.node import Node
from accelplane_devices.model import Scan, Settings
from accelplane_kubelet.steering import Steering

_ADVISERS = {
    "fpga": ("accelplane_agent.fpga_mode", "FpgaMode"),
    "gpu": ("accelplane_agent.gpu.adviser", "GpuAdviser"),
}


class Adviser(Generic[Settings]):
    """Only `run` may wait. When it learns something, it calls `rescan`."""

    steering: Steering | None = None

    def __init__(self, node: Node, rescan: Callable[[], None]) -> None:
        self.node = node
        self.rescan = rescan

    async def run(self) -> None:
        pass

    def adjust(self, settings: Settings) -> Settings:
        """The settings to use in place of the configured ones."""
        return settings

    def amend(self, settings: Settings, scan: Scan) -> Scan | None:
        """What to offer, or None if that cannot be said yet."""
        return scan

    def more_labels(self, settings: Settings, scan: Scan) -> FeatureFiles:
        """Besides those of every family. Called in a thread."""
        return {}


def adviser_for(family: str, node: Node, rescan: Callable[[], None]) -> Adviser[Any]:
    if family not in _ADVISERS:
        return Adviser(node, rescan)
    module, name = _ADVISERS[family]
    adviser: Adviser[Any] = getattr(import_module(module), name)(node, rescan)
    return adviser
