"""The Event recorder, under the controller's account."""

from contextlib import asynccontextmanager

import anyio

from accelplane_api.objects import POD
from accelplane_kube.client import open_api
from accelplane_kube.events import MAX_SUBJECTS, EventRecorder, Rate, Subject
from accelplane_runtime.metrics import Metrics
from tests.operator.site import unique
from tests.support.waiting import eventually

EVENTS = "/api/v1/namespaces/kube-public/events"


@asynccontextmanager
async def recording(site, rate=None):
    subject = Subject(POD, unique("pod"), unique("uid"), "kube-public")

    def counts():
        found = site.cluster.get(f"{EVENTS}?fieldSelector=involvedObject.uid={subject.uid}")
        return sorted((each["message"], each["count"]) for each in found["items"])

    async with open_api(site.kubeconfig, "test") as api, anyio.create_task_group() as tasks:
        recorder = EventRecorder(api, "test", Metrics(), rate)
        tasks.start_soon(recorder.run)
        yield recorder, subject, counts
        tasks.cancel_scope.cancel()


async def test_repeats_merge_and_outlive_the_events_expiry(shared_site):
    async with recording(shared_site) as (recorder, subject, counts):
        for message in "aaab":
            recorder.record(subject, "Warning", "Failed", message)
        await eventually(lambda: counts() == [("a", 3), ("b", 1)])
        recorder.record(subject, "Warning", "Failed", "b")
        await eventually(lambda: counts() == [("a", 3), ("b", 2)])
        shared_site.call("DELETE", EVENTS)
        recorder.record(subject, "Warning", "Failed", "a")
        await eventually(lambda: counts() == [("a", 4)])


async def test_a_noisy_object_waits_and_holds_up_no_other(shared_site):
    async with recording(shared_site, Rate(burst=2, every=3600)) as (recorder, subject, counts):
        for message in "abcd":
            recorder.record(subject, "Normal", "Noise", message)
        recorder.record(subject._replace(name="other"), "Normal", "Noise", "other")
        await eventually(lambda: ("other", 1) in counts())
        assert counts() == [("a", 1), ("b", 1), ("other", 1)]


async def test_what_cannot_be_written_yet_is_bounded_and_counted():
    metrics = Metrics()
    recorder = EventRecorder(None, "test", metrics)
    for number in range(MAX_SUBJECTS + 5):
        recorder.record(Subject(POD, f"p{number}", str(number)), "Normal", "Noise", "")
    assert b'accelplane_events_total{outcome="dropped"} 5.0' in metrics.render()
