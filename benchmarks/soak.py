"""Steady use, and faults that restart none of our services, whose size must stay flat."""

import statistics
import time
from collections import defaultdict

import anyio

from benchmarks.faults import EVIDENCE, add_seed_flag, needs_sandbox
from benchmarks.faults.layout import PARTS
from benchmarks.faults.plan import SPARING_SERVICES, plan
from benchmarks.faults.trial import Trial
from benchmarks.measure import number

__all__ = ["add_arguments", "needs_sandbox", "run"]

MEASURES = {  # the series, its unit, and how far it may rise
    "RSS, MiB": ("process_resident_memory_bytes", 2**20, 2),
    "descriptors": ("process_open_fds", 1, 3),
    "tasks": ("accelplane_tasks", 1, 3),
}
# The leader has some ten more watches, so controllers are compared by role as the Lease moves.
_CONTROLLERS = ("controller, standing by", "controller, leading")
_SAMPLE_SECONDS = 5
_PAUSE_SECONDS = 6
_CHECKPOINT_SECONDS = 300


def add_arguments(parser):
    add_seed_flag(parser)
    parser.add_argument("--minutes", type=float, default=30, help="default: %(default)s")


async def run(args, folder):
    trial, samples = Trial(args.seed), defaultdict(list)
    faults = plan(args.seed, SPARING_SERVICES, _PAUSE_SECONDS)
    async with trial.running(folder), anyio.create_task_group() as tasks:
        tasks.start_soon(_sample, trial, samples)
        end = time.monotonic() + 60 * args.minutes
        while (now := time.monotonic()) < end:
            await trial.suffer(_until(min(end, now + _CHECKPOINT_SECONDS), faults))
        tasks.cancel_scope.cancel()
        if trial.truth.seen["faults"] >= len(SPARING_SERVICES):
            trial.require(*EVIDENCE)
        print(f"\n| Median of each quarter | {' | '.join(MEASURES)} |\n|---|---|---|---|")
        for service in (*PARTS["webhook"], *_CONTROLLERS, *PARTS["agent"]):
            cells = (map(number, quarters(samples[service, name])) for name in MEASURES)
            print(f"| {service} | {' | '.join(map(', '.join, cells))} |")
            for name in MEASURES:
                if problem := growth(name, samples[service, name]):
                    trial.truth.violated(f"not flat: {service}: {problem}")
    return 1 if trial.violations else 0


def quarters(samples):
    """The median of each, or nothing if there are too few samples."""
    size = len(samples)
    parts = [samples[n * size // 4 : (n + 1) * size // 4] for n in range(4)]
    return [statistics.median(part) for part in parts] if all(parts) else []


def growth(name, samples):
    """Why the samples are not flat, or None. The first quarter is for warming up."""
    if not (medians := quarters(samples)):
        return f"{name}: only {len(samples)} samples"
    rise, allowed = medians[3] - medians[1], MEASURES[name][2]
    return f"{name}: up by {rise:.3g}, over the {allowed} allowed" if rise > allowed else None


def _until(deadline, faults):
    while time.monotonic() < deadline:
        yield next(faults)


async def _sample(trial, samples):
    while True:
        for service in trial.rig.health:
            metrics = await trial.clients.metrics(service)
            leads = metrics.get("accelplane_leader")
            role = service if leads is None else _CONTROLLERS[int(leads)]
            for name, (series, unit, _) in MEASURES.items():
                if series in metrics:
                    samples[role, name].append(metrics[series] / unit)
        await anyio.sleep(_SAMPLE_SECONDS)
