"""Seeded faults on every part, under constant use, with the invariants checked throughout."""

import random
from itertools import islice

from benchmarks.faults.plan import KINDS, plan
from benchmarks.faults.trial import Trial

EVIDENCE = (
    "admissions",
    "denials",
    "pods seen holding devices",
    "ledgers checked",
    "ordinary pods created",
    "pods that the audit log shows at a webhook",
    "410s seen by a controller",
    "old tokens shown to be refused",
    "certificates reloaded",
)
"""What a run with every kind of fault must have met."""


def add_seed_flag(parser):
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: any")


def add_arguments(parser):
    add_seed_flag(parser)
    parser.add_argument("--faults", type=int, default=500, help="default: %(default)s")
    parser.add_argument(
        "--checkpoint", type=int, default=50, help="faults between two (default: %(default)s)"
    )
    parser.add_argument(
        "--pause", type=float, default=1.2, help="mean seconds between faults (default: 1.2)"
    )


def needs_sandbox(_):
    return False


async def run(args, folder):
    faults = list(islice(plan(args.seed, KINDS, args.pause), args.faults))
    trial = Trial(args.seed)
    async with trial.running(folder):
        for first in range(0, len(faults), args.checkpoint):
            await trial.suffer(faults[first : first + args.checkpoint])
        if len(faults) >= len(KINDS):
            trial.require(*EVIDENCE)
    return 1 if trial.violations else 0
