"""One round of every kind of fault, on the real control plane and NATS."""

from itertools import islice

from benchmarks.faults import EVIDENCE
from benchmarks.faults.layout import MAPPINGS
from benchmarks.faults.plan import KINDS, plan
from benchmarks.faults.trial import Trial
from benchmarks.faults.truth import Function
from tests.support.waiting import eventually

SEED = 197  # its long faults hit NATS, both webhooks, both agents and both kubelets
MOST_ROUNDS = 4  # in one round, the faults may leave no time for a pod to get a device


async def test_the_invariants_hold_and_all_state_recovers(tmp_path):
    trial = Trial(SEED)
    async with trial.running(tmp_path):
        faults = plan(SEED, KINDS, pause=0.5)
        for _ in range(MOST_ROUNDS):
            await trial.suffer(islice(faults, len(KINDS)))
            if trial.violations or all(trial.truth.seen[what] for what in EVIDENCE):
                break
        trial.require(*EVIDENCE)
        assert not trial.violations

        async with trial.churn.resting():
            await _see_that_the_comparison_can_fail(trial)


async def _see_that_the_comparison_can_fail(trial):
    async def differ(*subjects):
        found = "\n".join(await trial.comparison.differences())
        return all(subject in found for subject in subjects)

    with trial.truth.writing(MAPPINGS[0], Function("never written")):
        await eventually(lambda: differ("webhook-1 gives", "webhook-2 gives", "API server gives"))
    trial.truth.devices["node-1", "gpu"]["never plugged"] = True
    await eventually(lambda: differ("allocatable of node-1", "gpu inventory of node-1"))
