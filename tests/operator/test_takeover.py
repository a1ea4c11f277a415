"""What a controller finds when it starts: the reference's objects, leftovers, or too few rights."""

import pytest

from accelplane_api import manifests
from accelplane_api.names import NAMESPACE
from accelplane_api.operator.families import FAMILIES
from tests.operator.site import DAEMON_SETS, OURS, Plugin, passes, unique
from tests.support.waiting import wait_for

ACCOUNT = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/gpu-manager-sa"
BINDING = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/gpu-manager-rolebinding"
MANAGED = {"resourceManager": True, "sharedDevNum": 2}


def as_the_reference_left_it(plugin, name, namespace=NAMESPACE):
    """Written with no apply, under the kind's shared selector, with leftovers of earlier edits."""
    now = plugin.get()
    labels = {"app": f"intel-{plugin.family}-plugin"}
    mount = {"name": "nfd-sources", "mountPath": "/stale"}
    apparmor = {f"container.apparmor.security.beta.kubernetes.io/{labels['app']}": "unconfined"}
    pod = {
        "containers": [
            {"name": labels["app"], "image": now["spec"]["image"], "volumeMounts": [mount]}
        ],
        "initContainers": [{"name": "stale", "image": "stale"}],
        "volumes": [{"name": "nfd-sources", "hostPath": {"path": "/stale"}}],
        "nodeSelector": {"stale": "true"},
        "priorityClassName": "set-by-hand",
    }
    owner = {key: now[key] for key in ("apiVersion", "kind")} | {
        "name": plugin.name,
        "uid": now["metadata"]["uid"],
        "controller": True,
        "blockOwnerDeletion": True,
    }
    daemon_set = {
        "metadata": {"name": name, "labels": labels | {"team": "a"}, "ownerReferences": [owner]},
        "spec": {
            "selector": {"matchLabels": labels},
            "template": {
                "metadata": {"labels": labels, "annotations": apparmor | {"note": "kept"}},
                "spec": pod,
            },
        },
    }
    made = plugin.site.call(
        "POST", f"/apis/apps/v1/namespaces/{namespace}/daemonsets?fieldManager=operator", daemon_set
    )
    reference = {key: made["metadata"][key] for key in ("name", "namespace", "uid")}
    status = {"controlledDaemonSet": reference, "desiredNumberScheduled": 0, "numberReady": 0}
    plugin.site.call("PATCH", f"{plugin.path}/status", {"status": status})
    return made


@pytest.fixture
def with_reference_crds(site, reference_crds):
    def ours_are_served(wanted):
        return all((site.dry_run(family, resources={})[0] == 201) == wanted for family in FAMILIES)

    def move_to_ours():
        site.install_crds(manifests.crds())
        wait_for(lambda: ours_are_served(True), "our CRDs")

    site.install_crds(reference_crds.values())
    wait_for(lambda: ours_are_served(False), "the reference's CRDs")
    yield move_to_ours
    move_to_ours()


def test_the_references_objects_are_adopted(site, samples, with_reference_crds, start_service):
    site.cluster.apply(*samples.values())
    plugins = [Plugin(site, family, each["metadata"]["name"]) for family, each in samples.items()]
    specs = [plugin.get()["spec"] for plugin in plugins]
    old = [  # QAT's is from before names had a suffix
        as_the_reference_left_it(p, f"intel-{p.family}-plugin" + f"-{p.name}" * (p.family != "qat"))
        for p in plugins
    ]
    controller = start_service(*site.controller_flags("--resync-period=1s"))
    for plugin in plugins:
        assert plugin.events("Adopted")
        assert plugin.events("OldCRD")[0]["count"] == 1
    with_reference_crds()

    for plugin, spec, before in zip(plugins, specs, old, strict=True):
        plugin.condition(reason="NoMatchingNodes")
        (after,) = plugin.daemon_sets()
        assert plugin.get()["spec"] == spec
        assert after["metadata"]["uid"] == before["metadata"]["uid"]
        assert after["metadata"]["generation"] == 2, "adoption must take one rollout"
        assert after["metadata"]["labels"]["team"] == "a"
        assert after["spec"]["selector"] == before["spec"]["selector"]
        assert after["spec"]["template"]["metadata"]["annotations"] == {"note": "kept"}
        fresh = site.create(plugin.family, **spec).pod_spec()
        assert after["spec"]["template"]["spec"] == fresh | {"priorityClassName": "set-by-hand"}
    assert len(site.cluster.get(DAEMON_SETS)["items"]) == 16

    for family in FAMILIES.values():
        for each in site.cluster.get(family.kind.path())["items"]:
            Plugin(site, family.name, each["metadata"]["name"]).condition(reason="NoMatchingNodes")
    assert controller.stop() == 0
    before = site.writes()
    successor = start_service(*site.controller_flags())
    wait_for(lambda: all(passes(successor, family) >= 2 for family in FAMILIES), "first passes")
    assert site.writes() == before


def test_what_older_installs_left_behind(site, start_service):
    image = "intel/intel-gpu-plugin:0.32.1"
    held = site.create("gpu", image=image, **MANAGED)
    as_the_reference_left_it(held, f"intel-gpu-plugin-{held.name}")
    doubled = site.create("npu", image="intel/intel-npu-plugin:0.32.1")
    for name in ("intel-npu-plugin-first", "intel-npu-plugin-second"):
        as_the_reference_left_it(doubled, name)
    elsewhere = site.create("sgx", image="intel/intel-sgx-plugin:0.36.0")
    as_the_reference_left_it(elsewhere, "intel-sgx-plugin", "kube-system")
    pinned, following, ignored = (
        site.create("dlb", image=OURS),
        site.create("dlb"),
        site.create("qat"),
    )
    pin = "mirror.example/accelplane@sha256:" + "0" * 64
    start_service(*site.controller_flags("--devices=gpu,npu,sgx,dlb"), env={"ACCELPLANE_SHA": pin})

    held.condition("Degraded", saying="Remove spec.image to keep it")
    (container,) = held.pod_spec()["containers"]
    assert (container["image"], "-resource-manager" in container["args"]) == (image, True)
    doubled.condition("Degraded", saying="also owns intel-npu-plugin-first")
    assert doubled.pod_spec()["containers"][0]["image"] == "intel/intel-npu-plugin:0.36.0"
    assert len(doubled.daemon_sets()) == 2
    for plugin, stored in ((pinned, pin), (following, None)):
        assert plugin.pod_spec()["containers"][0]["image"] == pin
        assert plugin.get()["spec"].get("image") == stored
    elsewhere.condition(reason="OtherNamespace", saying="kube-system")
    assert elsewhere.daemon_sets() == []
    site.call("DELETE", "/apis/apps/v1/namespaces/kube-system/daemonsets")
    wait_for(elsewhere.daemon_sets)
    assert "status" not in ignored.get()


def test_shared_objects_come_with_the_first_and_go_with_the_last(site, start_service):
    def both(exist):
        wait_for(lambda: site.exists(ACCOUNT) == site.exists(BINDING) == exist, f"exist={exist}")

    def may(verb, resource, subresource=""):
        review = {
            "user": f"system:serviceaccount:{NAMESPACE}:gpu-manager-sa",
            "resourceAttributes": {"verb": verb, "resource": resource, "subresource": subresource},
        }
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return site.call("POST", path, {"spec": review})["status"]["allowed"]

    controller = start_service(*site.controller_flags())
    first, second = site.create("gpu", **MANAGED), site.create("gpu", **MANAGED)
    both(True)
    wait_for(lambda: may("list", "pods") and may("get", "nodes", "pods"))
    assert not may("get", "nodes", "proxy")
    for path in (ACCOUNT, BINDING):
        site.call("DELETE", path)
        both(True)
    uid = site.cluster.get(ACCOUNT)["metadata"]["uid"]
    first.edit(resourceManager=False)
    assert first.pod_spec()["serviceAccountName"] == "default"
    assert site.cluster.get(ACCOUNT)["metadata"]["uid"] == uid
    second.delete()
    both(False)

    first.edit(resourceManager=True)
    both(True)
    controller.stop()
    first.delete()
    start_service(*site.controller_flags())
    both(False)


def test_another_installs_binding_is_neither_removed_nor_rewritten(site, start_service):
    role = {
        "apiGroup": "rbac.authorization.k8s.io",
        "kind": "ClusterRole",
        "name": "gpu-manager-role",
    }
    theirs = site.call(
        "POST",
        BINDING.rpartition("/")[0],
        {"metadata": {"name": "gpu-manager-rolebinding"}, "roleRef": role},
    )
    try:
        plugin = site.create("gpu", sharedDevNum=2)
        start_service(*site.controller_flags())
        plugin.condition()
        plugin.edit(resourceManager=True)
        plugin.condition("Degraded", saying="belongs to another install")
        assert site.cluster.get(BINDING) == theirs
    finally:
        site.call("DELETE", BINDING)
    wait_for(lambda: site.exists(BINDING))
    plugin.delete()
    wait_for(lambda: not site.exists(BINDING) and not site.exists(ACCOUNT))


def test_missing_rights_stop_neither_the_mappings_nor_the_explanation(site, start_service):
    """Nor does a list that failed count as a list with no resource in it."""
    user = unique("mappings-only")
    shared = ("gpu-manager-sa", "gpu-manager-rolebinding")
    rules = [
        {"apiGroups": ["fpga.intel.com"], "resources": ["*"], "verbs": ["list", "watch"]},
        {
            "apiGroups": ["*"],
            "resources": ["npudeviceplugins", "npudeviceplugins/status"],
            "verbs": ["*"],
        },
        {"apiGroups": ["*"], "resources": ["*"], "resourceNames": shared, "verbs": ["*"]},
    ]
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": user}}
    site.cluster.apply(
        rbac | {"kind": "ClusterRole", "rules": rules},
        rbac
        | {
            "kind": "ClusterRoleBinding",
            "roleRef": {"kind": "ClusterRole", "name": user},
            "subjects": [{"kind": "User", "name": user}],
        },
        {
            "apiVersion": "v1",
            "kind": "ServiceAccount",
            "metadata": {"name": shared[0], "namespace": NAMESPACE},
        },
    )
    kubeconfig = site.cluster.plane.kubeconfig_for(site.cluster.directory / user, user, ())
    plugin = site.create("npu")
    controller = start_service(*site.controller_flags(f"--kubeconfig={kubeconfig}"))
    plugin.condition(reason="DaemonSetFailed", saying='cannot list resource "daemonsets"')
    assert controller.get("/readyz")[0] == 200
    assert controller.records("informer.started", kind="AcceleratorFunction")
    assert len(controller.records("informer.interrupted", kind="GpuDevicePlugin")) == 1
    site.call("DELETE", ACCOUNT)  # fails if the controller has removed it


def test_with_no_resources_it_is_quiet_and_a_missing_crd_is_one_line(site, start_service):
    (crd,) = [
        each for each in manifests.crds() if each["spec"]["names"]["kind"] == "IaaDevicePlugin"
    ]
    site.call("DELETE", f"{site.cluster.admin.collection(crd)}/{crd['metadata']['name']}")
    try:
        wait_for(
            lambda: (
                not site.exists(f"{site.cluster.admin.collection(crd)}/{crd['metadata']['name']}")
            )
        )
        earlier = len(site.requests())
        controller = start_service("controller", "--kubeconfig", site.kubeconfig)

        def asked():
            return [each["objectRef"]["resource"] for each in site.requests()[earlier:]]

        wait_for(lambda: asked().count("iaadeviceplugins") >= 2, "a second try")
        assert not {"pods", "daemonsets", "fpgaregions", "leases", "events"} & set(asked())
        assert [each["event"] for each in controller.records() if each["level"] != "info"] == [
            "informer.crd_missing"
        ]
    finally:
        site.cluster.apply(crd)
    site.create("iaa").condition()
