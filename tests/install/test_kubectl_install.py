"""The methods that need only kubectl, on the real node."""

import pytest

from accelplane_api.install.names import WEBHOOK_AUTHORITY
from accelplane_sim.hardware import Fpga, Gpu
from tests.install.helm import DEPLOY
from tests.install.rendering import manifests
from tests.install.site import PREPROGRAMMED, REGISTRATIONS
from tests.real_node.bench import PODS, container
from tests.real_node.mappings import ARRIA10, ARRIA10_NLB0, NLB0
from tests.support.waiting import wait_for

OURS = "--selector=app.kubernetes.io/name=accelplane"
CLUSTER = DEPLOY / "kustomize/cluster"
APPLY_AGAIN = ("apply", "-f", CLUSTER / "webhook.yaml", "--openapi-patch=false")  # for speed


@pytest.fixture
def clean_site(site):
    yield site
    site.cluster.kubectl("delete", "-k", CLUSTER, OURS, "--ignore-not-found")
    site.clear()
    site.wait_until_ready(0)


def test_the_node_profile_shares_one_gpu_in_one_step(clean_site):
    site = clean_site
    site.machine.plug(Gpu())

    text = manifests("--profile=node", "--set=agent.config.gpu.sharedDevNum=10")
    site.cluster.kubectl("apply", "-f", "-", stdin=text)

    site.wait_for_allocatable({"gpu.intel.com/i915": 10})
    for name in ("first", "second"):
        site.create(name, container("main", {"gpu.intel.com/i915": 1}))
    for name in ("first", "second"):
        site.wait_until_running(name)
        assert site.device_nodes(name, "main") == {"/dev/dri/card0", "/dev/dri/renderD128"}
    site.wait_until_ready(1)
    assert {record["level"] for record in site.records()} == {"info"}


def test_kustomize_with_only_af_mappings_admits_an_af_pod_and_logs_no_error(clean_site):
    site = clean_site
    site.machine.plug(Fpga(interface_id=ARRIA10, afu_id=NLB0))

    site.cluster.kubectl("apply", "-k", CLUSTER)
    site.wait_until_ready(5)
    site.cluster.kubectl("apply", "-f", DEPLOY / "samples/mappings/preprogrammed.yaml")
    site.run("af", container("main", PREPROGRAMMED))

    pod = site.cluster.get(f"{PODS}/af")
    assert pod["spec"]["containers"][0]["resources"]["limits"] == {ARRIA10_NLB0: "1"}
    site.wait_until_on_the_bus()
    site.assert_no_errors()
    assert not [record for record in site.records() if record.get("kind") == "FpgaRegion"]

    bundles = site.bundles()
    site.cluster.kubectl(*APPLY_AGAIN)
    assert site.bundles() == bundles

    site.kubectl("delete", "secret", WEBHOOK_AUTHORITY)
    wait_for(lambda: "certificate.not_kept" in str(site.records("webhook")), "a warning", 60, 0.3)
    assert site.admit()[0] == 201
    site.cluster.kubectl(*APPLY_AGAIN)
    wait_for(
        lambda: site.bundles().isdisjoint(bundles) and site.admit()[0] == 201, "a new authority"
    )

    site.cluster.kubectl("delete", "-k", CLUSTER, OURS)
    assert "arria10.dcp1.2-nlb0-preprogrammed" in site.cluster.kubectl("get", "af").stdout
    assert not any(site.cluster.get(path)["items"] for path in REGISTRATIONS)
