"""Each check of the fault run fails when it is shown a violation, and only then."""

import asyncio
import json
import sys
from itertools import islice
from types import SimpleNamespace

import pytest

from accelplane_api.inventory import FamilyInventory, Holding
from accelplane_runtime.monitor import Monitor
from accelplane_sim.kubelet.pods import ANNOTATION, REJECTED
from benchmarks.faults.conduct import Conduct
from benchmarks.faults.layout import GPU, GPU_SHARES, ORDINARY
from benchmarks.faults.plan import KINDS, plan
from benchmarks.faults.rig import Process
from benchmarks.faults.trial import Trial
from benchmarks.faults.truth import Answer, Function, Truth
from benchmarks.soak import growth
from tests.support.pods import AF_NLB0, AF_NLB3, NLB0, NLB3, REGION

MAPPING = ("red", "f0")
OLD, NEW = Function(AF_NLB0), Function(AF_NLB3)
UNKNOWN = Answer(denial="no such resource")


class Judge(Truth):
    """A record on a clock that the test sets."""

    def __init__(self):
        self.found, self.now = [], 0
        super().__init__(self.found.append, lambda: self.now)

    def write(self, function, sent, confirmed, mapping=MAPPING):
        self.now = sent
        with self.writing(mapping, function):
            self.now = confirmed

    def verdict(self):
        return [text.partition(":")[0] for text in self.found]


@pytest.fixture
def judge():
    return Judge()


@pytest.mark.parametrize(
    ("later", "asked", "verdict"),
    [
        ([], 11, ["valid pod denied"]),
        ([NEW], 20.5, ["valid pod denied"]),  # an edit is no gap
        ([], 10.5, []),  # its creation was not confirmed yet
        ([None], 19, []),  # the deletion was sent before the answer came
        ([None, NEW], 19, []),
    ],
)
def test_denying_a_name_that_existed_throughout(judge, later, asked, verdict):
    judge.write(OLD, 10, 11)
    for step, function in enumerate(later):
        judge.write(function, 20 + step, 21 + step)
    judge.judge_answer(MAPPING, asked, UNKNOWN, "webhook-1")
    assert judge.verdict() == verdict


@pytest.mark.parametrize("successor", [None, NEW])
@pytest.mark.parametrize(("asked", "verdict"), [(26, []), (26.1, ["stale function"])])
def test_admitting_a_function_that_is_over_5_seconds_gone(judge, successor, asked, verdict):
    judge.write(OLD, 10, 11)
    judge.write(successor, 20, 21)
    judge.judge_answer(MAPPING, asked, Answer(OLD), "webhook-1")
    assert judge.verdict() == verdict


def test_admitting_another_namespaces_function(judge):
    judge.write(Function(REGION, NLB0), 10, 11)
    judge.write(Function(REGION, NLB3), 10, 11, mapping=("blue", "f0"))
    judge.judge_answer(MAPPING, 12, Answer(Function(REGION, NLB3)), "webhook-1")
    assert judge.verdict() == ["stale function"]


def holder(name, share, path, resource=GPU, node="node-1", **metadata):
    grants = json.dumps([{"resource": resource, "ids": [share], "nodes": [path]}])
    metadata |= {"name": name, "namespace": "red", "annotations": {ANNOTATION: grants}}
    return {"metadata": metadata, "spec": {"nodeName": node}, "status": {"phase": "Running"}}


@pytest.mark.parametrize(
    ("second", "verdict"),
    [
        (holder("b", "card0-0", "/dev/dri/card0"), ["share booked twice"]),
        (holder("b", "card0-1", "/dev/dri/card0"), []),
        (holder("b", "card0-0", "/dev/dri/card0", node="node-2"), []),
        (holder("b", "card0-0", "/dev/dri/card0", deletionTimestamp="now"), []),
        (holder("b", "dfl-fme.0", "/dev/dfl-port.0", REGION), []),
        (holder("b", "dfl-port.1", "/dev/dfl-port.9", AF_NLB0), ["share booked twice"]),
    ],
)
def test_two_pods_with_one_share_or_one_unshared_file(judge, second, verdict):
    port = holder("c", "dfl-port.9", "/dev/dfl-port.9", AF_NLB0)
    judge.judge_pods([holder("a", "card0-0", "/dev/dri/card0"), port, second])
    assert judge.verdict() == verdict


@pytest.mark.parametrize(("shares", "verdict"), [(1, []), (2, ["share booked twice"])])
def test_a_ledger_with_more_shares_than_the_device_has(judge, shares, verdict):
    holdings = tuple(
        Holding(namespace="red", pod=pod, container="main", resource=GPU, device="card0", shares=n)
        for pod, n in (("a", GPU_SHARES - 1), ("b", shares))
    )
    judge.judge_ledger("node-1", FamilyInventory(family="gpu", state="serving", holdings=holdings))
    assert judge.verdict() == verdict


def test_an_ordinary_pod_that_meets_a_webhook_or_a_plugin(judge):
    called = {"mutation.webhook.admission.k8s.io/round_0_index_0": "{}"}
    for namespace, annotations in (("red", called), (ORDINARY, {})):
        about = {"resource": "pods", "namespace": namespace}
        judge.judge_audit({"objectRef": about, "annotations": annotations})
    judge.judge_ordinary_refusal("cannot reach the API server")
    assert not judge.found

    judge.judge_audit({"objectRef": about, "annotations": called})
    judge.judge_ordinary_refusal('failed calling webhook "fpga.mutator.webhooks.intel.com"')
    status = {"phase": "Failed", "reason": REJECTED, "message": "no healthy devices"}
    judge.judge_pods(
        [{"metadata": {"name": "a", "namespace": ORDINARY}, "spec": {}, "status": status}]
    )
    assert judge.verdict() == ["ordinary pod depends on us"] * 3


def test_a_process_that_ends_or_logs_badly(judge, tmp_path):
    record = {"timestamp": "now", "level": "info", "service": "agent", "event": "a.b"}
    lines = [json.dumps(record), "plain", json.dumps(record | {"exception": "KeyError"})]
    process = Process([sys.executable, "-c", f"print(*{lines}, sep='\\n')"], tmp_path / "agent.log")
    (tmp_path / "audit.log").touch()
    process.start()
    process.child.wait()
    Conduct({"agent-1": process}, tmp_path / "audit.log", judge).check()
    process.kill()
    assert judge.verdict()[:3] == [
        "agent-1 ended by itself",
        "agent-1 wrote a line that is no record",
        "agent-1 logged a traceback",
    ]


def test_a_run_that_met_nothing_fails():
    trial = Trial(seed=1)
    trial.conduct = SimpleNamespace(check=lambda: None)
    trial.require("denials")
    assert trial.violations == ["the run had no denials"]


def test_a_seed_fixes_the_faults_and_each_round_has_every_kind():
    first, again, other = (list(islice(plan(seed, KINDS, 1), len(KINDS))) for seed in (1, 1, 2))
    assert first == again != other
    assert {(fault.action, fault.role) for fault in first} == set(KINDS)


def test_a_leak_is_not_flat_but_warming_up_and_spikes_are():
    assert (
        growth("tasks", [20 + n // 25 for n in range(360)]) == "tasks: up by 7, over the 3 allowed"
    )
    assert growth("tasks", [5] * 60 + [20, 20, 90] * 100) is None
    assert "only 0 samples" in growth("tasks", [])


async def test_the_tasks_gauge_follows_the_tasks():
    def gauge():
        lines = monitor.metrics.render().decode().splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith("accelplane_tasks"))

    monitor = Monitor()
    before, task = gauge(), asyncio.create_task(asyncio.sleep(0))
    assert gauge() == before + 1
    await task
