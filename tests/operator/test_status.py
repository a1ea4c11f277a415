"""Whatever keeps a resource's pods from running is named on the resource."""

import json

import pytest

from accelplane_api.names import NAMESPACE
from tests.operator.site import AT_ONCE, DAEMON_SETS, PODS, unique
from tests.support.waiting import wait_for


@pytest.fixture(scope="module", autouse=True)
def controller(shared_site):
    with shared_site.running(*shared_site.controller_flags("--resync-period=0")) as running:
        yield running


def on_a_node(site, family="npu", **spec):
    node = unique("node")
    site.add_node(node, only=node)
    return site.create(family, nodeSelector={"only": node}, **spec)


def test_from_no_node_to_ready_and_through_an_edit(site, controller):
    plugin = site.create("gpu", nodeSelector={"has": "gpu"})
    assert plugin.condition(reason="NoMatchingNodes", saying="has=gpu")["status"] == "False"
    assert plugin.events("NoMatchingNodes")[0]["type"] == "Warning"
    assert "no node has the labels has=gpu" in plugin.describe().partition("Events:")[2]

    for node in ("node-b", "node-a"):
        site.add_node(node, has="gpu")
    pods = plugin.pods(2)
    plugin.condition(reason="Progressing", saying="kubelet has not started")
    assert plugin.condition("Degraded")["status"] == "False"
    for pod in pods:
        site.report(pod, ready=True)
    site.cluster.kubectl(
        "wait", "--for=condition=Ready", f"gpudeviceplugin/{plugin.name}", "--timeout=60s"
    )
    status = plugin.get()["status"]
    assert (status["desiredNumberScheduled"], status["numberReady"]) == (2, 2)
    assert status["nodeNames"] == ["node-a", "node-b"]
    assert status["controlledDaemonSet"]["uid"] == plugin.daemon_set()["metadata"]["uid"]
    assert plugin.events("Ready")
    assert controller.metric('accelplane_device_plugins{family="gpu",ready="true"}') == 1

    plugin.edit(sharedDevNum=5)
    assert plugin.condition()["status"] == "False"
    plugin.edit(nodeSelector={"has": "none"})
    plugin.condition(reason="NoMatchingNodes")
    site.call("DELETE", PODS, AT_ONCE)
    wait_for(lambda: "nodeNames" not in plugin.get()["status"], "the nodes to leave the status")
    assert plugin.get()["status"]["controlledDaemonSet"] == status["controlledDaemonSet"]


def test_what_the_kubelet_reports(site):
    plugin = on_a_node(site)
    (pod,) = plugin.pods()
    looping = {"waiting": {"reason": "CrashLoopBackOff"}}
    record = json.dumps(
        {"event": "service.failed", "reason": "no \x1b[2Jroom", "remedy": "make some"}
    )
    for state, last, reason, words in (
        (
            {"waiting": {"reason": "ErrImagePull", "message": "not found"}},
            {},
            "ImagePullFailed",
            "not found",
        ),
        (
            {"waiting": {"reason": "CreateContainerError", "message": "no user"}},
            {},
            "CreateContainerError",
            "no user",
        ),
        (
            looping,
            {"exitCode": 137, "reason": "OOMKilled"},
            "OOMKilled",
            "spec.resources.limits.memory",
        ),
        (
            looping,
            {"exitCode": 1, "message": f"earlier\n{record}\n"},
            "CrashLoopBackOff",
            "code 1: no [2Jroom; make some",
        ),
    ):
        site.report(pod, ready=False, state=state, lastState={"terminated": last} if last else {})
        message = plugin.condition(reason=reason, saying=words)["message"]
        assert f"pod {pod['metadata']['name']} on {pod['spec']['nodeName']}" in message
        assert plugin.condition("Degraded", reason)["status"] == "True"
    site.report(pod, ready=True)
    plugin.condition("Degraded", "AsExpected")


def test_a_volume_that_cannot_be_mounted(site):
    plugin = on_a_node(site)
    (pod,) = plugin.pods()
    about = {key: pod["metadata"][key] for key in ("name", "namespace", "uid")}
    event = {
        "metadata": {"name": unique("mount")},
        "involvedObject": about | {"kind": "Pod"},
        "type": "Warning",
        "reason": "FailedMount",
        "message": 'configmap "absent" not found',
    }
    site.call("POST", f"/api/v1/namespaces/{NAMESPACE}/events", event)
    starting = {"reason": "Unhealthy", "message": "Startup probe failed: connection refused"}
    starting["metadata"] = {"name": unique("probe")}
    site.call("POST", f"/api/v1/namespaces/{NAMESPACE}/events", event | starting)
    plugin.condition(reason="FailedMount", saying='configmap "absent" not found')


def test_a_pod_that_does_not_fit(site):
    plugin = on_a_node(site, resources={"requests": {"memory": "1Ti"}})
    plugin.condition(reason="Unschedulable", saying="Insufficient memory")


def test_pods_that_pod_security_refuses(site):
    def enforce(level):
        labels = {"pod-security.kubernetes.io/enforce": level}
        site.call("PATCH", f"/api/v1/namespaces/{NAMESPACE}", {"metadata": {"labels": labels}})

    enforce("baseline")
    try:
        plugin = on_a_node(site)
        plugin.condition(reason="FailedCreate", saying="violates PodSecurity")
    finally:
        enforce("privileged")
    plugin.condition(reason="Progressing", saying="kubelet has not started")


def test_a_spec_that_came_in_with_no_webhook_or_that_kubernetes_refuses(site):
    plugin = site.create("gpu", allowIDs="56c0")
    plugin.condition(reason="InvalidSpec", saying="Invalid PCI Device ID: 56c0")
    assert plugin.daemon_sets() == []
    plugin.edit(allowIDs=None, nodeSelector={"not a label": "x"})
    plugin.condition(reason="DaemonSetFailed", saying="not a label")
    plugin.edit(nodeSelector=None)
    plugin.condition(reason="NoMatchingNodes")


def test_a_daemon_set_in_the_way_is_left_alone(site):
    name, labels = unique("clash"), {"app": "intel-sgx-plugin"}
    template = {
        "metadata": {"labels": labels},
        "spec": {"containers": [{"name": "a", "image": "a"}]},
    }
    foreign = {
        "metadata": {"name": f"intel-sgx-plugin-{name}"},
        "spec": {"selector": {"matchLabels": labels}, "template": template},
    }
    spec = site.call("POST", DAEMON_SETS, foreign)["spec"]
    plugin = site.create("sgx", name)
    plugin.condition(reason="NameClash", saying=f"intel-sgx-plugin-{name}")
    assert site.call("GET", f"{DAEMON_SETS}/intel-sgx-plugin-{name}")["spec"] == spec
    site.call("DELETE", DAEMON_SETS)
    plugin.condition(reason="NoMatchingNodes")


def test_two_of_a_kind_that_share_a_node_or_disagree(site):
    site.add_node("shared", a="1", b="1")
    first = site.create("gpu", nodeSelector={"a": "1"})
    second = site.create("gpu", nodeSelector={"b": "1"}, sharedDevNum=2, resourceManager=True)
    first.condition("Degraded", "Overlap", f"{second.name} also runs on shared")
    second.condition("Degraded", "Overlap", f"{first.name} differs in resourceManager")
    second.delete()
    first.condition("Degraded", "AsExpected")


def test_an_upgrade_that_is_refused_changes_nothing_until_it_is_let_through(site):
    group = "admissionregistration.k8s.io/v1"
    rule = {
        "apiGroups": ["deviceplugin.intel.com"],
        "apiVersions": ["v1"],
        "operations": ["*"],
        "resources": ["dlbdeviceplugins"],
    }
    policy = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [
            {"expression": "!object.spec.image.endsWith('0.36.0')", "message": "frozen"}
        ],
    }
    binding = {"policyName": "freeze", "validationActions": ["Deny"]}
    named = {"apiVersion": group, "metadata": {"name": "freeze"}}
    site.cluster.apply(
        named | {"kind": "ValidatingAdmissionPolicy", "spec": policy},
        named | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
    )
    try:
        wait_for(lambda: site.dry_run("dlb", image="a:0.36.0")[0] == 422, "the policy")
        plugin = site.create("dlb", image="host:5000/intel-dlb-plugin:0.35.0")
        plugin.condition("Degraded", saying="frozen")
        assert plugin.events("UpgradeRefused")
        assert plugin.daemon_sets() == []
    finally:
        site.call("DELETE", f"/apis/{group}/validatingadmissionpolicybindings/freeze")
    plugin.events("Upgraded")
    assert plugin.get()["spec"]["image"] == "host:5000/intel-dlb-plugin:0.36.0"
    assert plugin.pod_spec()["containers"][0]["image"] == "host:5000/intel-dlb-plugin:0.36.0"


def test_deleting_a_resource_is_no_error(site, controller):
    plugin = site.create("iaa")
    plugin.condition(reason="NoMatchingNodes")
    plugin.delete()
    wait_for(lambda: 'accelplane_device_plugins{family="iaa"' not in controller.get("/metrics")[1])
    assert not controller.records("reconcile.deferred", name=plugin.name)
