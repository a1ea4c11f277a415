"""`accelplane controller`."""

import argparse

import anyio

from accelplane_bus import Bus
from accelplane_controller.mappings import run_mappings
from accelplane_kube.client import open_api
from accelplane_kube.credentials import add_kubeconfig_flag
from accelplane_runtime.flags import add_service_flags
from accelplane_runtime.monitor import Monitor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_kubeconfig_flag(parser)
    add_service_flags(parser)


async def serve(args: argparse.Namespace, bus: Bus, monitor: Monitor) -> None:
    async with open_api(args.kubeconfig, "controller") as api, anyio.create_task_group() as tasks:
        tasks.start_soon(bus.run)
        tasks.start_soon(monitor.serve)
        tasks.start_soon(run_mappings, api, bus, monitor)
