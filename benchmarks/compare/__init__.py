"""Our answers and the reference's to the same generated inputs (needs root).

It fails on any difference that no rule explains. docs/migrating.md lists what the rules allow.
"""

import itertools
import shlex

from benchmarks.compare import plugins, services
from benchmarks.measure import OURS

PARTS = ("plugins", "pods", "resources", "daemonsets")


def add_arguments(parser):
    for flag, purpose in (
        ("--plugin", "the reference's plugins; {family} stands for gpu, qat and so on"),
        ("--operator", "the reference's operator, which also serves all its webhooks"),
    ):
        parser.add_argument(flag, type=shlex.split, required=True, metavar="COMMAND", help=purpose)
    parser.add_argument("--ours", type=shlex.split, default=OURS, metavar="COMMAND")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--trees", type=int, default=20, help="each goes to all eight plugins")
    parser.add_argument("--pods", type=int, default=2000, help="for each of the two hooks")
    parser.add_argument("--resources", type=int, default=800)
    parser.add_argument("--daemonsets", type=int, default=64)


def needs_sandbox(_):
    return True


async def run(args, folder):
    parts, failed = set(args.only or PARTS), False
    first = [await plugins.compare(args, folder)] if "plugins" in parts else []
    others = services.compare(args, folder, parts) if parts - {"plugins"} else []
    for tally in itertools.chain(first, others):
        tally.report()
        failed |= bool(tally.unexplained)
    return int(failed)
