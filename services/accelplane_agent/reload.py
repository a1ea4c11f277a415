"""Follows the config file. A bad one is refused, and the last good one stays in force."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import anyio
import anyio.to_thread
from anyio.abc import TaskStatus

from accelplane_agent.config import plan_from
from accelplane_agent.lookout import until_beat
from accelplane_agent.node import Node
from accelplane_agent.plan import Plan, Selection
from accelplane_runtime.documents import read_bytes
from accelplane_runtime.errors import UserError
from accelplane_runtime.wakeup import Wakeup

_SETTLE_SECONDS = 0.1
_EMPTY_SETTLE_SECONDS = 2.0  # `generate > file` leaves it empty until the command has ended


async def follow_config(
    path: Path,
    node: Node,
    selection: Selection,
    apply: Callable[[Plan], Awaitable[None]],
    *,
    task_status: TaskStatus[None],
) -> None:
    """Raises UserError if the file is bad at the start, when there is no good one to keep."""
    parse = partial(plan_from, source=str(path), node=node.name, selection=selection)
    refused = False
    node.metrics.gauge(
        "config_refused", "1 while the config file is not in force.", [], lambda: {(): refused}
    )
    changed = Wakeup()
    # The directory, since editors and the kubelet replace the file or a link that leads to it.
    with node.kubelet.watcher.watch(path.parent, changed.set, writes=True):
        seen = _read(path)
        await apply(in_force := parse(_content(seen)))
        task_status.started()
        while True:
            seen = await _next_version(path, seen, changed, node.rescan_seconds)
            try:
                plan = await anyio.to_thread.run_sync(parse, _content(seen), abandon_on_cancel=True)
            except UserError as error:
                refused = True
                node.bus.report(
                    "error",
                    "config.refused",
                    reason=str(error),
                    remedy="mend the file; the last good one stays in force until then",
                )
                continue
            if refused or plan != in_force:
                await apply(plan)
                node.bus.report("info", "config.applied", path=str(path))
            in_force, refused = plan, False


async def _next_version(
    path: Path, seen: bytes | str, changed: Wakeup, rescan_seconds: float
) -> bytes | str:
    """Waits until the file differs from `seen` and is no longer being written."""
    while True:
        with anyio.move_on_after(until_beat(rescan_seconds)):
            await changed.wait()
        now = _read(path)
        while now != seen:
            with anyio.move_on_after(0 if now else _EMPTY_SETTLE_SECONDS):
                while _read(path) == now:
                    await changed.wait()
            await anyio.sleep(_SETTLE_SECONDS)
            before, now = now, _read(path)
            if now == before:
                return now


def _read(path: Path) -> bytes | str:
    """The content, or why there is none."""
    try:
        if path.exists() and not path.is_file():  # a pipe would block, and be empty next time
            return f"{path} is not a regular file; give --config the YAML file itself"
        return read_bytes(path)
    except (UserError, OSError) as error:
        return str(error)


def _content(version: bytes | str) -> bytes:
    if isinstance(version, str):
        raise UserError(version)
    return version
