"""`accelplane agent`: finds every family's devices and serves them to the kubelet."""

import argparse
from typing import Any

from accelplane_agent.agent import run_agent
from accelplane_agent.options import add_node_flags
from accelplane_agent.plan import Selection
from accelplane_bus import Bus
from accelplane_runtime.monitor import Monitor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_node_flags(parser)
    parser.add_argument(
        "--config-schema",
        action=_PrintSchema,
        nargs=0,
        help="print the JSON Schema of the config file, and exit",
    )


async def serve(args: argparse.Namespace, bus: Bus, monitor: Monitor) -> None:
    await run_agent(args, bus, monitor, Selection())


class _PrintSchema(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from accelplane_agent.config import json_schema

        print(json_schema())
        parser.exit()
