"""`accelplane controller`."""

import argparse
from functools import partial

import anyio

from accelplane_api.flags import dns_label
from accelplane_api.manifests.rbac import LEASE_NAME
from accelplane_api.names import NAMESPACE
from accelplane_api.operator.images import DEFAULT_IMAGE, image_flag
from accelplane_bus import Bus
from accelplane_controller.context import Context
from accelplane_controller.controllers import CONTROLLERS, Run
from accelplane_controller.flags import names_from, period
from accelplane_controller.operator.settings import add_operator_flags
from accelplane_controller.watches import Watches
from accelplane_kube.client import open_api
from accelplane_kube.credentials import add_kubeconfig_flag
from accelplane_kube.election import Election
from accelplane_kube.events import EventRecorder
from accelplane_runtime.flags import add_flag, add_service_flags, address, boolean
from accelplane_runtime.logs import log
from accelplane_runtime.monitor import Monitor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_kubeconfig_flag(parser)
    add_flag(
        parser,
        "--namespace",
        type=dns_label,
        default=NAMESPACE,
        metavar="NS",
        help="where the plugins and the Lease are (default: %(default)s)",
    )
    add_flag(
        parser, "--leader-elect", type=boolean, help="write only while this replica holds the Lease"
    )
    add_flag(
        parser,
        "--controllers",
        type=names_from(CONTROLLERS),
        default=",".join(name for name, each in CONTROLLERS.items() if each.by_default),
        metavar="A,B",
        help=f"which to run, of {', '.join(CONTROLLERS)} (default: %(default)s)",
    )
    add_flag(
        parser,
        "--resync-period",
        type=period,
        default="10m",
        metavar="DURATION",
        help="look at everything again this often, or with 0 never (default: %(default)s)",
    )
    add_flag(
        parser,
        "--plugin-image",
        type=image_flag,
        default=DEFAULT_IMAGE,
        metavar="IMAGE",
        help="accelplane's image, for resources that name none (default: %(default)s)",
    )
    add_flag(
        parser,
        "--viewer-listen",
        type=address,
        metavar="HOST:PORT",
        help="serve `status`, `tail` and `explain` here (default: nowhere)",
    )
    add_operator_flags(parser)
    add_service_flags(parser)


async def serve(args: argparse.Namespace, bus: Bus, monitor: Monitor) -> None:
    async with open_api(args.kubeconfig, "controller") as api, anyio.create_task_group() as tasks:
        election = Election(api, args.namespace, LEASE_NAME) if args.leader_elect else None
        fenced = election.api if election else api
        events = EventRecorder(fenced, api.field_manager, monitor.metrics)
        context = Context(fenced, bus, monitor, events, Watches(monitor.metrics))
        writers: list[Run] = []
        for name in args.controllers:
            run = CONTROLLERS[name].create(context, args)
            if CONTROLLERS[name].writes:
                writers.append(run)
            else:
                tasks.start_soon(run)
        if writers:
            write = partial(_run_all, events.run, *writers)
            tasks.start_soon(partial(election.run, write) if election else write)
        monitor.metrics.gauge(
            "leader",
            "1 while this replica runs the controllers that write.",
            [],
            lambda: {(): election.leading if election else bool(writers)},
        )
        monitor.ready_when(lambda: None)  # a replica that stands by is ready too
        tasks.start_soon(bus.run)
        tasks.start_soon(monitor.serve)
        log.info("controller.started", controllers=args.controllers)


async def _run_all(*runs: Run) -> None:
    async with anyio.create_task_group() as tasks:
        for run in runs:
            tasks.start_soon(run)
