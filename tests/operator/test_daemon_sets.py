"""The webhook and the controller together, from resources to DaemonSets."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from accelplane_api.names import NAMESPACE
from accelplane_api.operator.families import FAMILIES
from tests.operator.site import DAEMON_SETS, OURS, Plugin, passes, unique
from tests.operator.specs import specs
from tests.support.waiting import wait_for

SOCKETS = "kubeletsockets=/var/lib/kubelet/device-plugins:rw"
IDXD = "sys-devices=/sys/devices:rw scratch=/idxd-init/scratch:rw"
# Arguments, requests and limits, mounts, and the init container's name and mounts.
EXPECTED = {
    "dlb": (
        "",
        "40m 100m 15Mi 30Mi",
        "devfs=/dev sysfs=/sys/class/dlb2",
        "enable-vfs sysfs-devices=/sys/devices:rw sysfs-driver-dlb2=/sys/bus/pci/drivers/dlb2:rw",
    ),
    "dsa": (
        "-driver idxd -shared-dev-num 10",
        "50m 100m 25Mi 50Mi",
        "devfs=/dev/dsa chardevs=/dev/char sysfs=/sys/bus/dsa",
        "intel-idxd-config-initcontainer sys-bus-dsa=/sys/bus/dsa:rw sys-bus-pci=/sys/bus/pci:rw "
        + IDXD,
    ),
    "fpga": (
        "-mode region",
        "80m 160m 30Mi 60Mi",
        "devfs=/dev sysfs=/sys/class cdidir=/var/run/cdi:rw",
        "intel-fpga-initcontainer intel-fpga-sw=/opt/intel/fpga-sw:rw",
    ),
    "gpu": (
        "-enable-monitoring -shared-dev-num 10 -allocation-policy none",
        "40m 100m 45Mi 90Mi",
        "devfs=/dev/dri sysfsdrm=/sys/class/drm cdipath=/var/run/cdi:rw",
        "",
    ),
    "iaa": (
        "-shared-dev-num 10",
        "60m 120m 25Mi 50Mi",
        "devfs=/dev/iax chardevs=/dev/char sysfs=/sys/bus/dsa/devices",
        "intel-iaa-initcontainer sys-bus-dsa=/sys/bus/dsa:rw " + IDXD,
    ),
    "npu": (
        "-shared-dev-num 1",
        "40m 100m 45Mi 90Mi",
        "devfs=/dev/accel sysfsaccel=/sys/class/accel",
        "",
    ),
    "qat": (
        "-dpdk-driver vfio-pci -kernel-vf-drivers 4xxxvf,420xxvf -max-num-devices 1",
        "70m 140m 15Mi 30Mi",
        "devdir=/dev/vfio debugfsdir=/sys/kernel/debug pcidir=/sys/bus/pci:rw",
        "intel-qat-initcontainer sysfs=/sys:rw",
    ),
    "sgx": (
        "-enclave-limit 110 -provision-limit 110",
        "40m 100m 15Mi 30Mi",
        "sgx-enclave=/dev/sgx_enclave sgx-provision=/dev/sgx_provision cdipath=/var/run/cdi:rw",
        "",
    ),
}


@pytest.fixture(scope="module", autouse=True)
def controller(shared_site):
    flags = shared_site.controller_flags("--resync-period=1s")
    with (
        shared_site.running(*flags, env={"DEVICEPLUGIN_SECRET": "pull"}) as running,
        shared_site.webhook(),
    ):
        yield running


def mounts(container):
    return " ".join(
        f"{each['name']}={each['mountPath']}{'' if each.get('readOnly') else ':rw'}"
        for each in container["volumeMounts"]
    )


def test_the_references_samples_yield_its_daemon_sets(site, samples):
    site.cluster.apply(*samples.values())
    for family, sample in samples.items():
        args, amounts, mounted, init = EXPECTED[family]
        plugin = Plugin(site, family, sample["metadata"]["name"])
        daemon_set = plugin.daemon_set()
        assert daemon_set["metadata"]["name"] == f"intel-{family}-plugin-{plugin.name}"
        (owner,) = daemon_set["metadata"]["ownerReferences"]
        assert (owner["name"], owner["controller"], owner["blockOwnerDeletion"]) == (
            plugin.name,
            True,
            True,
        )
        labels = {"app": f"intel-{family}-plugin", "deviceplugin.intel.com/name": plugin.name}
        template = daemon_set["spec"]["template"]
        assert (
            daemon_set["spec"]["selector"]["matchLabels"]
            == labels
            == template["metadata"]["labels"]
        )
        assert "annotations" not in template["metadata"]
        pod = template["spec"]
        arch = {"kubernetes.io/arch": "amd64"} if family == "iaa" else {}
        assert pod["nodeSelector"] == sample["spec"]["nodeSelector"] | arch
        assert pod["imagePullSecrets"] == [{"name": "pull"}]
        (container,) = pod["containers"]
        assert (container["name"], container["image"]) == (labels["app"], sample["spec"]["image"])
        assert container["args"] == f"-v 4 {args}".split()
        assert not {"command", "ports", "livenessProbe"} & set(container)
        assert (container["terminationMessagePath"] == "/tmp/termination-log") == (
            family in ("dlb", "fpga")
        )
        variables = {"sgx": [], "gpu": ["NODE_NAME", "HOST_IP"]}.get(family, ["NODE_NAME"])
        assert [each["name"] for each in container.get("env", ())] == variables
        bounds = container["resources"]
        assert [
            bounds[p][r] for r in ("cpu", "memory") for p in ("requests", "limits")
        ] == amounts.split()
        assert mounts(container) == f"{mounted} {SOCKETS}"
        inits = pod.get("initContainers", ())
        assert " ".join(f"{each['name']} {mounts(each)}" for each in inits) == init
        assert all(each["image"] == sample["spec"]["initImage"] for each in inits)


def test_the_webhook_denies_warns_and_defaults(site):
    for family in FAMILIES:
        status, answer = site.dry_run(family, image=f"intel/intel-{family}-plugin:0.1.0")
        assert status == 403
        assert "denied the request: invalid resource: version" in answer["message"]
        assert "image" not in site.dry_run(family)[1]["spec"]
    _, answer = site.dry_run("fpga", image="intel/intel-fpga-plugin:0.36.0")
    assert answer["spec"]["initImage"] == "intel/intel-fpga-initcontainer:0.36.0"
    assert site.dry_run("dsa")[1]["spec"] == {"driver": "idxd"}
    status, answer = site.dry_run("fpga", mode="fast")
    assert (status, "supported values" in answer["message"]) == (422, True)
    manifest = """{apiVersion: deviceplugin.intel.com/v1, kind: GpuDevicePlugin,
        metadata: {name: a},
        spec: {image: "intel/intel-gpu-plugin:0.36.0", sharedDevNum: 2, resourceManager: true}}"""
    done = site.cluster.kubectl("create", "--dry-run=server", "-f-", stdin="---\n" + manifest)
    assert "Warning: intel/intel-gpu-plugin:0.36.0 has no resourceManager" in done.stderr


def test_a_resource_with_no_spec_and_the_longest_name_runs_our_image(site):
    name = "a" * 45 + "." + "b" * 207
    kind = FAMILIES["npu"].kind
    site.cluster.apply(
        {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name}}
    )
    plugin = Plugin(site, "npu", name)
    assert plugin.pod_spec()["containers"][0]["image"] == OURS
    assert "spec" not in plugin.get()
    assert plugin.events("Created")


@pytest.mark.parametrize("family", FAMILIES)
def test_edits_end_as_creating_would_and_then_nothing_is_written(site, controller, family):
    edited = site.create(family)

    @settings(max_examples=3, phases=[Phase.generate])
    @given(st.lists(specs(family), min_size=2, max_size=4))
    def check(edits):
        for spec in edits:
            edited.replace(spec)
            edited.condition()
        fresh = site.create(family, **edits[-1])
        assert edited.pod_spec() == fresh.pod_spec()
        fresh.delete()

    check()
    edited.condition(reason="NoMatchingNodes")
    if family == "gpu":  # the shared account and the disagreement with `fresh` take a moment to go
        edited.edit(resourceManager=False)
        wait_for(
            lambda: (
                not site.exists(f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/gpu-manager-sa")
            )
        )
        edited.condition(reason="NoMatchingNodes")
    before, passed = site.writes(), passes(controller, family)
    wait_for(lambda: passes(controller, family) > passed, "another pass")
    assert [each for each in site.writes()[len(before) :] if edited.name in each[1]] == []


POD = "/spec/template/spec"
MAIN = f"{POD}/containers/0"
DRIFTS = [
    ("replace", f"{MAIN}/image", "other"),
    ("replace", f"{MAIN}/resources/limits/memory", "1Gi"),
    ("remove", f"{MAIN}/resources", None),
    ("replace", f"{MAIN}/env/0", {"name": "NODE_NAME", "value": "fixed"}),
    ("add", f"{MAIN}/env/-", {"name": "EXTRA", "value": "1"}),
    ("replace", f"{MAIN}/volumeMounts/0/mountPath", "/elsewhere"),
    ("replace", f"{MAIN}/securityContext", {"privileged": True}),
    ("replace", f"{MAIN}/livenessProbe", {"exec": {"command": ["true"]}}),
    ("replace", f"{POD}/volumes/0", {"name": "host-sys", "emptyDir": {}}),
    ("add", f"{POD}/initContainers", [{"name": "extra", "image": "other"}]),
    ("add", f"{POD}/nodeSelector/extra", "1"),
    ("add", f"{POD}/tolerations", [{"operator": "Exists"}]),
    ("replace", f"{POD}/serviceAccountName", "other"),
    ("replace", "/spec/updateStrategy", {"type": "OnDelete"}),
    ("remove", "/metadata/ownerReferences", None),
]


def test_drift_is_repaired_and_what_we_do_not_set_is_kept(site):
    plugin = site.create("npu")
    path = f"{DAEMON_SETS}/{plugin.daemon_set()['metadata']['name']}"
    own = {
        "metadata": {"annotations": {"restartedAt": "now"}},
        "spec": {"priorityClassName": "high"},
    }
    right = site.call("PATCH", path, {"spec": {"template": own}})

    def repaired():
        now = site.cluster.get(path)
        return now["spec"] == right["spec"] and "ownerReferences" in now["metadata"]

    for op, where, value in DRIFTS:
        patch = [{"op": op, "path": where, "value": value}]
        site.call("PATCH", path, patch, "application/json-patch+json")
        wait_for(repaired, f"the repair of {where}")
    site.call("DELETE", path)
    wait_for(
        lambda: [
            d for d in plugin.daemon_sets() if d["metadata"]["uid"] != right["metadata"]["uid"]
        ]
    )


def test_a_resource_made_again_under_its_name_gets_a_daemon_set_of_its_own(site):
    name = unique("again")
    first = site.create("sgx", name)
    old = first.daemon_set()["metadata"]
    first.delete()
    second = site.create("sgx", name)
    second.condition()
    # What the garbage collector does, once it has heard of the kind.
    site.cluster.request(
        "DELETE", f"{DAEMON_SETS}/{old['name']}", {"preconditions": {"uid": old["uid"]}}
    )
    (new,) = wait_for(second.daemon_sets)
    assert new["metadata"]["uid"] != old["uid"]
