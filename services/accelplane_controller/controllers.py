"""The controllers, by the names that `--controllers` takes."""

from argparse import Namespace
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, NamedTuple

from accelplane_controller.boot_race import BootRace
from accelplane_controller.context import Context
from accelplane_controller.device_events.teller import run_device_events
from accelplane_controller.mappings import run_mappings
from accelplane_controller.nodes.loop import run_nodes
from accelplane_controller.operator.loop import Operator
from accelplane_controller.operator.settings import operator_settings
from accelplane_controller.viewer.server import ViewerSettings, run_viewer

Run = Callable[[], Coroutine[Any, Any, None]]


class Controller(NamedTuple):
    create: Callable[[Context, Namespace], Run]
    """Called once. Picks the controller's own settings from the flags, and declares its gauges."""
    writes: bool
    """A writer runs only on the leader: it is cancelled with the Lease, and run again with it."""
    by_default: bool = True


def _mappings(context: Context, _: Namespace) -> Run:
    return partial(run_mappings, context.api, context.bus, context.monitor, context.watches)


def _nodes(context: Context, _: Namespace) -> Run:
    return partial(run_nodes, context)


def _operator(context: Context, args: Namespace) -> Run:
    return Operator(context, operator_settings(args)).run


def _viewer(context: Context, args: Namespace) -> Run:
    return partial(run_viewer, context, ViewerSettings(args.viewer_listen, args.namespace))


def _device_events(context: Context, _: Namespace) -> Run:
    return partial(run_device_events, context)


def _boot_race(context: Context, _: Namespace) -> Run:
    return BootRace(context).run


CONTROLLERS = {
    "mappings": Controller(_mappings, writes=False),
    "nodes": Controller(_nodes, writes=True),
    "operator": Controller(_operator, writes=True),
    "viewer": Controller(_viewer, writes=False),
    "device-events": Controller(_device_events, writes=True),
    "boot-race": Controller(_boot_race, writes=True, by_default=False),
}
