"""The flags of `accelplane explain`. It exits with 1 if it finds a cause."""

import argparse

from accelplane_api.flags import dns_label
from accelplane_api.names import is_object_name
from accelplane_cli.explain.existing import explain_existing
from accelplane_cli.explain.manifest_file import read_entries
from accelplane_cli.explain.planned import explain_planned
from accelplane_cli.explain.report import Explanation, show
from accelplane_cli.explain.sites import Fleet
from accelplane_cli.remote.connection import Cluster, add_cluster_flags, run_on_cluster
from accelplane_cli.remote.terminal import Screen
from accelplane_runtime.errors import UserError
from accelplane_runtime.logs import to_json

_POD_WORDS = ("pod", "pods", "po")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (pod NAME | -f FILE) [FLAGS]"
    parser.add_argument("words", nargs="*", default=[], metavar="pod NAME", help="or pod/NAME")
    parser.add_argument(
        "-f",
        "--filename",
        metavar="FILE",
        help="pods or workloads that are not applied yet, with any mappings; - for standard input",
    )
    parser.add_argument(
        "-n", "--namespace", type=dns_label, metavar="NS", help="default: the context's"
    )
    add_cluster_flags(parser, "text", "json")


def normalise(argv: list[str]) -> list[str]:
    """Lets flags stand between `pod` and the name, as kubectl does."""
    return argv[1:] if argv[:1] and argv[0] in _POD_WORDS else argv


def run(args: argparse.Namespace) -> int:
    args.pod = _pod_name(args)
    return run_on_cluster(args, _explain)


def _pod_name(args: argparse.Namespace) -> str | None:
    *kind, name = "/".join(args.words).split("/")
    if bool(args.filename) == bool(name) or len(kind) > 1 or not set(kind) <= set(_POD_WORDS):
        raise UserError("say what to explain: either `pod NAME` or `-f FILE`")
    if args.filename:
        return None
    if not is_object_name(name):
        raise UserError(f"no pod can be named {name[:300]!r}; see `kubectl get pods`")
    return name


async def _explain(args: argparse.Namespace, cluster: Cluster) -> int:
    namespace = args.namespace or cluster.namespace
    if args.pod:
        explanations = [await explain_existing(cluster, namespace, args.pod)]
    else:
        explanations = await _explain_file(cluster, args.filename, namespace)
    screen = Screen()
    if args.output == "json":
        screen.json(to_json({"pods": explanations}))
    else:
        for index, explanation in enumerate(explanations):
            if index:
                screen.line()
            show(screen, explanation)
    return int(any(explanation.findings for explanation in explanations))


async def _explain_file(cluster: Cluster, file: str, namespace: str) -> list[Explanation]:
    entries, fleet = read_entries(file, namespace), Fleet(cluster)
    planned = [(entry, pod) for entry in entries if (pod := entry.pod)]
    if not planned:
        raise UserError(f"{file} holds no Pod, nor a workload such as a Deployment; pass another")
    return [await explain_planned(cluster.api, fleet, *each, entries) for each in planned]
