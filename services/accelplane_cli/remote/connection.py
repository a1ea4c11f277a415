"""The flags that say which cluster is meant, and running a command against it."""

import argparse
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import anyio

from accelplane_api.flags import dns_label
from accelplane_api.names import NAMESPACE
from accelplane_cli.remote.kubeconfig import choose
from accelplane_cli.remote.terminal import safe
from accelplane_cli.remote.viewer import Viewer, trouble_with
from accelplane_kube import credentials
from accelplane_kube.client import Api, open_api_with
from accelplane_kube.errors import ApiError
from accelplane_runtime.errors import UserError
from accelplane_runtime.flags import add_flag
from accelplane_runtime.logs import configure_logging


class Cluster(NamedTuple):
    api: Api
    viewer: Viewer
    namespace: str
    """That of the kubeconfig's context."""


def add_cluster_flags(parser: argparse.ArgumentParser, *formats: str) -> None:
    """The first of `formats` is the default."""
    where = "default: $KUBECONFIG, or ~/.kube/config"
    add_flag(parser, "--kubeconfig", type=Path, metavar="FILE", help=where)
    parser.add_argument("--context", metavar="NAME", help="default: the kubeconfig's current one")
    add_flag(
        parser,
        "--controller-namespace",
        type=dns_label,
        default=NAMESPACE,
        metavar="NS",
        help="where accelplane is installed (default: %(default)s)",
    )
    parser.add_argument("-o", "--output", choices=formats, default=formats[0])


def add_pod_filters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--pod", type=pattern, metavar="NAME", help="in the context's namespace, unless -n or -A"
    )
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("-n", "--namespace", type=pattern, metavar="NS", help="only its pods")
    scope.add_argument("-A", "--all-namespaces", action="store_true", help="for --pod")


def namespace_filter(args: argparse.Namespace, cluster: Cluster) -> str | None:
    """Devices belong to no namespace, so the context's counts only when a pod is named."""
    implied = cluster.namespace if args.pod and not args.all_namespaces else None
    return args.namespace or implied


def pattern(text: str) -> str:
    if not (text and text.isprintable()):
        raise argparse.ArgumentTypeError(
            f"{text!r} is neither a name nor a pattern such as 'gpu-*'"
        )
    return text


def run_on_cluster(
    args: argparse.Namespace, command: Callable[[argparse.Namespace, Cluster], Awaitable[int]]
) -> int:
    async def main() -> int:
        choice = choose(args.kubeconfig, args.context)
        load = partial(credentials.load, choice.files, lean=True, context=choice.context)
        async with open_api_with(load, "cli") as api:
            viewer = Viewer(api, args.controller_namespace)
            try:
                return await command(args, Cluster(api, viewer, choice.namespace))
            except ApiError as error:
                raise trouble_with(error) from None

    configure_logging("cli", "console", "error")
    try:
        return anyio.run(main)
    except UserError as error:
        raise UserError(safe(str(error))) from None
