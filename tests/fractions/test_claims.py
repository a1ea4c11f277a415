"""Telling whom the kubelet is admitting, from listings that a real one gives only by chance."""

import msgspec

from accelplane_agent.gpu.claims import Admissions
from accelplane_api.objects import Key
from accelplane_devices.gpu.placement import Amounts
from accelplane_kubelet.pods import ListedPod
from tests.support.pods import container

GPU = "gpu.intel.com/i915"


def user(name="main", shares=1, memory=0, **fields):
    return container({GPU: shares, "gpu.intel.com/memory.max": memory}, name, **fields)


def pod(name, *containers, init=(), status=None, **metadata):
    spec = {"containers": containers or [user()], "initContainers": init}
    metadata = {"name": name, "namespace": "a", "uid": name} | metadata
    return msgspec.convert({"metadata": metadata, "spec": spec, "status": status or {}}, ListedPod)


def holders(**pods):
    return {
        Key("a", name): {each: {GPU: ids} if ids else {} for each, ids in held.items()}
        for name, held in pods.items()
    }


def next_up(admissions, pods, held, shares=1):
    tenant = admissions.current(admissions.tenants(pods, held, GPU), shares)
    return tenant and (tenant.pod.metadata.name, tenant.waiting[0].container.name)


def test_pods_that_came_together_go_by_bind_time_as_a_number_then_by_name():
    times = {"x": "100", "z": "99", "y": "99"}
    pods = [pod(name, annotations={"gas-ts": at}) for name, at in times.items()] + [pod("a")]
    held = holders(**{name: {"main": ()} for name in "axyz"})
    assert next_up(Admissions(), pods, held) == ("y", "main")


def test_a_rejected_pod_that_lingers_does_not_take_the_next_ones_turn():
    admissions, old = Admissions(), pod("old", annotations={"gas-ts": "1"})
    assert next_up(admissions, [old], holders(old={"main": ()})) == ("old", "main")
    both = holders(old={"main": ()}, new={"main": ()})
    assert next_up(admissions, [old, pod("new")], both) == ("new", "main")


def test_pods_that_leave_or_want_something_else_or_are_still_queued_are_passed_over():
    pods = [
        pod("leaving", deletionTimestamp="2030-01-01T00:00:00Z"),
        pod("ended", status={"phase": "Failed"}),
        pod("larger", user(shares=2)),
        pod("other", container({"gpu.intel.com/xe": 1})),
        pod("queued"),
    ]
    held = holders(**{name: {"main": ()} for name in ("leaving", "ended", "larger", "other")})
    assert next_up(Admissions(), pods, held) is None
    assert next_up(Admissions(), pods, held, shares=2) == ("larger", "main")


def test_a_pod_that_is_made_again_under_its_name_starts_afresh():
    admissions, held = Admissions(), holders(p={"main": ()})
    first, second = (pod("p", init=[user("setup")], uid=uid) for uid in "12")
    admissions.serve(admissions.tenants([first], held, GPU)[0], GPU, ["card0-0"])
    assert next_up(admissions, [first], held) == ("p", "main")
    assert next_up(admissions, [second], held) == ("p", "setup")


def test_after_a_restart_a_started_pod_whose_only_claim_is_unlisted_waits_for_nothing():
    started = pod("p", container({}), init=[user("setup")], status={"startTime": "2030"})
    assert next_up(Admissions(), [started], holders(p={"main": ()})) is None


def test_sidecars_add_to_the_load_and_an_init_container_counts_only_while_it_may_run():
    init = [user("setup", memory=12), user("side", memory=1, restartPolicy="Always")]
    held = holders(p={"side": ("card0-0",), "main": ("card0-1", "card1-0")})
    loads = {}
    for phase in ("Pending", "Running"):
        listed = pod("p", user(shares=2, memory=8), init=init, status={"phase": phase})
        loads[phase] = Admissions().tenants([listed], held, GPU)[0].load()
    assert loads == {
        "Pending": {"card0": Amounts(12), "card1": Amounts(4)},
        "Running": {"card0": Amounts(5), "card1": Amounts(4)},
    }
