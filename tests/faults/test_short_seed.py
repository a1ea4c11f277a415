"""One round of every kind of fault, on the real control plane and NATS."""

from itertools import islice

from benchmarks.faults import EVIDENCE
from benchmarks.faults.layout import MAPPINGS
from benchmarks.faults.plan import KINDS, plan
from benchmarks.faults.trial import Trial
from benchmarks.faults.truth import Function
from tests.support.waiting import eventually

SEED = 197  # its long faults hit NATS, both webhooks, both agents and both kubelets


async def test_the_invariants_hold_and_all_state_recovers(tmp_path):
    trial = Trial(SEED)
    async with trial.running(tmp_path):
        await trial.suffer(islice(plan(SEED, KINDS, pause=0.5), len(KINDS)))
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
