"""Ways to break a pod. Each time `explain` names the cause, and its remedy is carried out."""

import re

import pytest

from accelplane_sim.hardware import Dsa, Fpga, Npu
from tests.sre.tools import FAULT, GPU, NPU, PODS, pod
from tests.support.waiting import wait_for

INTERFACE, FUNCTION = Fpga().interface_id, Fpga().afu_id
OTHER_ID = "0123456789abcdef0123456789abcdef"
NLB = "fpga.intel.com/nlb"
HOOKS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/accelplane"


def mapping(**changes):
    return {
        "apiVersion": "fpga.intel.com/v2",
        "kind": "AcceleratorFunction",
        "metadata": {"name": "nlb"},
        "spec": {"mode": "af", "interfaceId": INTERFACE, "afuId": FUNCTION} | changes,
    }


def finding(desk, code, *target, state="pending"):
    """The only cause that is named, once the cluster has taken in the fault."""
    seen = []

    def named():
        seen[:] = desk.json("explain", *target)["pods"]
        codes = {each["code"] for each in seen[0]["findings"]}
        return (codes, seen[0]["state"]) == ({code}, state)

    try:
        wait_for(named, code, timeout=30, interval=0.2)
    finally:
        print(seen)
    return seen[0]["findings"][0]


def carry_out(sim, remedy):
    sim.kubectl(*re.search("`kubectl (.*?)`", remedy)[1].split())


def recreate(desk, manifest):
    desk.delete(manifest["metadata"]["name"])
    desk.start(manifest)


def test_a_file_shows_how_its_resources_translate(desk):
    template = pod("", {NLB: 1, "cpu": "1"})
    deployment = {"kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": template}}
    file = desk.file(mapping(), deployment, pod("plain", {"cpu": "1"}))
    done = desk.run("explain", "-f", file)
    assert done.code == 0
    assert "Deployment default/web: admitted" in done.out
    assert "its devices are free on cards" in done.out
    assert "it asks for no Intel accelerator" in done.out

    desk.create(mapping())
    (given,) = desk.create(pod("real", {NLB: 1}))["spec"]["containers"][0]["resources"]["limits"]
    assert f"asks for 1 of {NLB}, which becomes {given}\n" in done.out
    enclave = desk.run("explain", "-f", desk.file(pod("sgx", {"sgx.intel.com/epc": "1Mi"})))
    assert "is also given 1 of sgx.intel.com/enclave" in enclave.out


def test_no_such_mapping(desk, sim):
    wanted = pod("early", {NLB: 1})
    found = finding(desk, "no_mapping", "-f", desk.file(wanted), state="denied")
    status, refusal = sim.request("POST", sim.admin.collection(wanted), wanted)
    assert status == 400
    assert found["cause"] in refusal["message"]
    assert found["cause"] in finding(desk, "denied", "pod", "early", state="denied")["cause"]
    assert "create the mapping" in found["remedy"]
    desk.create(mapping())
    desk.start(wanted)
    assert "It holds dfl-port.0" in wait_for(
        lambda: "holds" in (out := desk.run("explain", "pod", "early").out) and out
    )


def test_half_a_device(desk):
    found = finding(desk, "denied", "-f", desk.file(pod("p", {GPU: "500m"})), state="denied")
    assert (GPU in found["cause"], found["remedy"]) == (True, "ask for a whole number")
    assert desk.run("explain", "-f", desk.file(pod("p", {GPU: 1}))).code == 0
    desk.start(pod("p", {GPU: 1}))


@pytest.mark.parametrize(
    ("mistake", "code", "cause", "remedy"),
    [
        ({"mode": "region"}, "other_mode", "is in af mode: cards", "set the mapping's mode to af"),
        ({"afuId": OTHER_ID}, "other_function", f"{FUNCTION} (on cards)", "mapping's afuId"),
        ({"interfaceId": OTHER_ID}, "other_interface", f"{INTERFACE} (on cards)", "interfaceId"),
    ],
)
def test_a_mapping_that_no_card_serves(desk, sim, mistake, code, cause, remedy):
    path = f"{sim.admin.collection(mapping())}/nlb"
    desk.create(mapping(**mistake))

    def translated():
        asked = pod("p", {NLB: 1})
        answer = sim.admin.call("POST", sim.admin.collection(asked) + "?dryRun=All", asked)
        return next(iter(answer["spec"]["containers"][0]["resources"]["limits"]))

    right = desk.json("status", "--family=fpga")["devices"][0]["resource"]
    wait_for(lambda: translated() != right, "the webhook to hear of the mapping")
    desk.create(pod("waiting", {NLB: 1}))
    found = finding(desk, code, "pod", "waiting")
    assert cause in found["cause"]
    assert remedy in found["remedy"]
    sim.admin.call("PATCH", path, {"spec": mapping()["spec"]})
    wait_for(lambda: translated() == right, "the webhook to hear of the change")
    recreate(desk, pod("waiting", {NLB: 1}))


def test_all_taken_with_and_without_the_controller(desk, sim):
    desk.start(pod("first", {GPU: 1}))
    desk.start(pod("second", {GPU: 1}))
    desk.create(pod("third", {GPU: 1}))
    cause = f"studio has 2 of {GPU}, with 2 taken by default/first, default/second"
    found = finding(desk, "taken", "pod", "third")
    assert found["cause"] == cause
    assert "gpu.sharedDevNum" in found["remedy"]

    alone = desk.run("explain", "pod", "third", "--controller-namespace=default")
    assert alone.code == 1
    assert f"Cause:  {cause}\nRemedy: wait for one of those pods to end, or delete one" in alone.out
    assert "this is only what the API server knows; no controller" in alone.out
    desk.delete("first")
    desk.runs("third")


def test_an_unhealthy_device(desk, sim):
    machine = sim.machine("studio")
    broken = desk.wait_for_device(device="card1")["pciAddress"]
    machine.fail(broken)
    desk.callback(machine.heal, broken)
    sim.wait_for_amounts("studio", GPU, 2, 1)
    desk.create(pod("both", {GPU: 2}))
    found = finding(desk, "unhealthy", "pod", "both")
    assert found["cause"] == f"card1 ({GPU}) on studio is unhealthy: {FAULT}"
    assert "once its fault clears" in found["remedy"]
    machine.heal(broken)
    desk.runs("both")


@pytest.mark.parametrize(
    ("limits", "code", "text", "mended"),
    [
        ({GPU: 3}, "too_many", "studio has only 2", {GPU: 2}),
        ({"gpu.intel.com/i951": 1}, "other_resource", f"did you mean '{GPU}'", {GPU: 1}),
        ({GPU: 1, NPU: 1}, "not_on_one_node", f"{GPU} on studio; {NPU} on laptop", {NPU: 1}),
        ({"qat.intel.com/cy": 1}, "no_device", "or any other qat device", {NPU: 1}),
        ({NPU: 1, "cpu": 9999}, "unschedulable", "Insufficient cpu", {NPU: 1, "cpu": "1m"}),
    ],
)
def test_asking_for_what_no_node_has(desk, limits, code, text, mended):
    desk.create(pod("greedy", limits))
    found = finding(desk, code, "pod", "greedy")
    assert text in f"{found['cause']} {found['remedy']}"
    recreate(desk, pod("greedy", mended))


@pytest.mark.parametrize(
    ("node", "spec", "code"),
    [
        ({"unschedulable": True}, {}, "cordoned"),
        ({"taints": [{"key": "team", "value": "ml", "effect": "NoSchedule"}]}, {}, "taint"),
        ({}, {"nodeSelector": {"room": "b"}}, "node_selector"),
    ],
)
def test_the_node_with_the_device_is_barred(desk, sim, node, spec, code):
    changes = {"spec": node, "metadata": {"labels": {"room": None}}}
    sim.admin.call("PATCH", "/api/v1/nodes/laptop", changes)
    found = finding(desk, code, "-f", desk.file(pod("barred", {NPU: 1}, **spec)))
    desk.create(pod("barred", {NPU: 1}, **spec))
    assert finding(desk, code, "pod", "barred") == found
    carry_out(sim, found["remedy"])
    desk.runs("barred")


def test_a_device_with_no_driver(desk, sim):
    machine, wanted = sim.machine("laptop"), "dsa.intel.com/wq-user-dedicated"
    address = machine.plug(Dsa(bound=False))
    desk.create(pod("copier", {wanted: 1}))
    found = finding(desk, "no_driver", "pod", "copier")
    assert f"{address} on laptop: not offered" in found["cause"]
    assert "idxd" in found["remedy"]
    assert found["remedy"] in desk.run("status", "--problems").out
    machine.unplug(address)
    desk.callback(machine.unplug, machine.plug(Dsa()))
    desk.runs("copier")


def test_a_dead_agent_and_the_boot_race(desk, sim):
    desk.order("stop", "agent", "laptop")
    try:
        sim.wait_for_amounts("laptop", NPU, 1, 0)
        desk.create(pod("patient", {NPU: 1}))
        assert "the agent's pod runs" in finding(desk, "agent_down", "pod", "patient")["remedy"]
        desk.create(pod("hasty", {NPU: 1}, nodeName="laptop"))
        assert sim.wait_for_pod("hasty")["status"]["reason"] == "UnexpectedAdmissionError"
    finally:
        desk.order("start", "agent", "laptop")
    desk.runs("patient")
    desk.delete("patient")
    found = finding(desk, "boot_race", "pod", "hasty", state="rejected")
    carry_out(sim, found["remedy"])
    desk.start(pod("hasty", {NPU: 1}, nodeName="laptop"))


def test_a_quota(desk, sim):
    hard = {f"requests.{GPU}": "1"}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "few"}}
    desk.create(quota | {"spec": {"hard": hard}})
    found = finding(desk, "quota", "-f", desk.file(pod("p", {GPU: 2})), state="denied")
    assert found["cause"].startswith("exceeded quota: few")
    assert found["remedy"].startswith("ask for less")
    desk.start(pod("p", {GPU: 1}))


def test_a_dead_webhook_stops_only_the_pods_that_need_it(desk, sim):
    desk.create(mapping())
    desk.order("stop", "webhook")
    try:
        found = finding(desk, "webhook_down", "-f", desk.file(pod("p", {NLB: 1})), state="denied")
        desk.start(pod("unaffected", {GPU: 1}))
    finally:
        desk.order("start", "webhook")
    assert "webhook's pods are ready" in found["remedy"]
    desk.start(pod("p", {NLB: 1}))


def test_a_webhook_that_is_not_registered(desk, sim):
    desk.create(mapping())
    hooks, wanted = sim.get(HOOKS)["webhooks"], pod("raw", {NLB: 1})
    file = desk.file(wanted)
    sim.admin.call("PATCH", HOOKS, {"webhooks": []})
    try:
        finding(desk, "not_translated", "-f", file, state="pending")
        desk.create(wanted)
        assert "create the pod again" in finding(desk, "not_translated", "pod", "raw")["remedy"]
    finally:
        sim.admin.call("PATCH", HOOKS, {"webhooks": hooks})
    wait_for(lambda: desk.run("explain", "-f", file).code == 0, "the hook to count again")
    recreate(desk, wanted)


def test_a_scheduling_gate(desk, sim):
    desk.create(pod("held", {NPU: 1}, schedulingGates=[{"name": "example.com/queue"}]))
    assert "example.com/queue" in finding(desk, "gated", "pod", "held")["cause"]
    path = "/api/v1/namespaces/default/pods/held"
    sim.admin.call("PATCH", path, {"spec": {"schedulingGates": None}})
    desk.runs("held")


def test_a_pod_pinned_to_a_node_without_the_device(desk):
    pinned = pod("pinned", {NPU: 1}, nodeName="studio")
    (explained,) = desk.json("explain", "-f", desk.file(pinned))["pods"]
    places = [(each["code"], each["node"]) for each in explained["findings"]]
    assert places == [("not_given", "studio"), ("node_name", "laptop")]
    assert explained["state"] == "admitted"
    desk.start(pinned)
    found = finding(desk, "not_given", "pod", "pinned", state="running")
    assert found["remedy"].startswith("remove nodeName")
    recreate(desk, pod("pinned", {NPU: 1}))
    assert desk.run("explain", "pod", "pinned").code == 0


def test_a_pinned_pod_that_the_kubelet_rejects(desk, sim):
    desk.start(pod("first", {NPU: 1}))
    desk.create(pod("late", {NPU: 1}, nodeName="laptop"))
    assert sim.wait_for_pod("late")["status"]["phase"] == "Failed"
    desk.delete("first")
    found = finding(desk, "rejected", "pod", "late", state="rejected")
    assert "Requested: 1, Available: 0" in found["cause"]
    carry_out(sim, found["remedy"])
    desk.start(pod("late", {NPU: 1}, nodeName="laptop"))


def test_an_amount_that_no_node_publishes(desk):
    file = desk.file(pod("p", {GPU: 1, "gpu.intel.com/millicores": 500}))
    assert f"though there is {GPU}" in finding(desk, "not_published", "-f", file)["cause"]


def test_a_container_that_the_runtime_cannot_create(desk, sim):
    desk.start(pod("p", {NPU: 1}))
    waiting = {"reason": "CreateContainerError", "message": "error running createRuntime hook"}
    (container,) = sim.get(f"{PODS}/p")["status"]["containerStatuses"]
    statuses = [container | {"ready": False, "started": False, "state": {"waiting": waiting}}]
    sim.admin.call("PATCH", f"{PODS}/p/status", {"status": {"containerStatuses": statuses}})
    found = finding(desk, "start_failed", "pod", "p", state="running")
    assert found["cause"].endswith(f"container main: {waiting['message']}")


def test_a_kubelet_that_is_away(desk, sim):
    def set_status(**status):
        sim.admin.call("PATCH", "/api/v1/nodes/studio/status", {"status": status})

    desk.start(pod("holder", {GPU: 1}))
    desk.order("stop", "kubelet", "studio")
    try:
        set_status(allocatable={GPU: "0"})
        file = desk.file(pod("p", {GPU: 1}))
        finding(desk, "not_registered", "-f", file)
        finding(desk, "withheld", "-f", file, "--controller-namespace=default")
        set_status(conditions=[{"type": "Ready", "status": "False"}])
        finding(desk, "node_down", "pod", "holder", state="running")
    finally:
        desk.order("start", "kubelet", "studio")
    desk.start(pod("p", {GPU: 1}))


def test_a_held_device_that_is_unplugged(desk, sim):
    machine = sim.machine("laptop")
    desk.start(pod("orphan", {NPU: 1}))
    machine.unplug(desk.wait_for_device("--pod=orphan", resource=NPU)["pciAddress"])
    try:
        assert "accel0" in finding(desk, "gone", "pod", "orphan", state="running")["cause"]
        ((reason, message, _),) = wait_for(lambda: desk.events("orphan"), "an Event on the pod")
        assert (reason, "it has left the node" in message) == ("DeviceUnhealthy", True)
    finally:
        machine.plug(Npu())
    sim.wait_for_amounts("laptop", NPU, 1, 1)
    recreate(desk, pod("orphan", {NPU: 1}))
