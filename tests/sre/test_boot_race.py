"""The opt-in controller that deletes rejected pods."""

from accelplane_api.manifests.rbac import boot_race_rights
from accelplane_api.names import NAMESPACE
from tests.sre.tools import GPU, PODS, pod
from tests.support.waiting import wait_for


def test_only_our_rejected_pods_with_an_owner_are_deleted(desk, sim, start_service):
    template = pod("", {"cpu": "1m"}) | {"metadata": {"labels": {"app": "idle"}}}
    owner = desk.create(
        {
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": "owner"},
            "spec": {
                "suspend": True,
                "managedBy": "example.com/nobody",  # or it would let go of these pods
                "template": template | {"spec": template["spec"] | {"restartPolicy": "Never"}},
            },
        }
    )
    job = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "name": "owner",
        "uid": owner["metadata"]["uid"],
    }
    node = sim.get("/api/v1/nodes/studio")["metadata"]
    mirror = {"apiVersion": "v1", "kind": "Node", "name": "studio", "uid": node["uid"]}

    def failed(name, limits, reference=None, reason=None):
        """The node has two GPUs, so its kubelet rejects a pod that asks for three."""
        manifest = pod(name, limits, nodeName="studio")
        if reference:
            manifest["metadata"]["ownerReferences"] = [reference | {"controller": True}]
        desk.create(manifest)
        sim.wait_for_pod(name)
        if reason:
            status = {"status": {"phase": "Failed", "reason": reason}}
            sim.admin.call("PATCH", f"{PODS}/{name}/status", status)
        assert sim.get(f"{PODS}/{name}")["status"]["phase"] == "Failed"

    failed("bare", {GPU: 3})
    failed("static", {GPU: 3}, mirror)
    failed("evicted", {GPU: 3}, job, "Evicted")
    failed("foreign", {"cpu": "1m"}, job, "UnexpectedAdmissionError")
    failed("lost", {GPU: 3}, job)
    assert "boot-race" not in sim.log.records("controller.started")[-1]["controllers"]

    for manifest in boot_race_rights(NAMESPACE):
        desk.create(manifest)
    kubeconfig = sim.kubeconfig_for(NAMESPACE, "accelplane-controller")
    controller = start_service("controller", "--controllers=boot-race", "--kubeconfig", kubeconfig)
    assert (
        "devices unavailable" in controller.wait_for("boot_race.pod_deleted", pod="lost")["reason"]
    )
    failed_later = pod("later", {GPU: 3}, nodeName="studio")
    failed_later["metadata"]["ownerReferences"] = [job | {"controller": True}]
    desk.create(failed_later)
    controller.wait_for("boot_race.pod_deleted", pod="later")

    def left():
        return {each["metadata"]["name"] for each in sim.get(PODS)["items"]}

    wait_for(lambda: not left() & {"lost", "later"}, "the two to go")
    assert left() == {"bare", "static", "evicted", "foreign"}
    watches = [
        entry["requestURI"]
        for entry in sim.audit()
        if entry["requestURI"].startswith("/api/v1/pods")
        and entry["user"]["username"].endswith(":accelplane-controller")
    ]
    assert watches
    assert all("status.phase%3DFailed" in uri for uri in watches)
