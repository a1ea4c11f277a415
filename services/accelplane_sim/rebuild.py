"""A node's hardware and settings from the bundle that `accelplane doctor --bundle` wrote."""

from pathlib import Path
from typing import Any

import msgspec

from accelplane_agent.config import plan_from
from accelplane_agent.plan import Selection
from accelplane_devices.bundle.archive import lay_out, read_bundle
from accelplane_runtime.errors import UserError

_OF_THE_REAL_HOST = ("prefix", "xpumdEndpoint", "healthManagement", "wsl")
"""Settings that lead to paths and sockets outside the node's folder."""


def rebuild(file: Path, root: Path) -> dict[str, Any]:
    """Lays the host out in `root`, unless it is there, and returns the agent's config."""
    bundle = read_bundle(file)
    plan = plan_from(bundle.config, f"{file}: agent.yaml", "", Selection())
    try:
        if not root.exists():
            lay_out(bundle, root)
    except OSError as error:
        raise UserError(
            f"cannot lay {file} out in {root}: {error.strerror}; check the free space, "
            "or make the bundle again"
        ) from None
    sections = msgspec.json.decode(msgspec.json.encode(plan))
    return {"families": sorted(plan)} | {
        family: {key: value for key, value in settings.items() if key not in _OF_THE_REAL_HOST}
        for family, settings in sections.items()
    }
