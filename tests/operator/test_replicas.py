"""Two controllers with the shipped Lease timing. tests/kube/test_election.py has the faults."""

from accelplane_api.manifests.rbac import LEASE_NAME
from accelplane_api.names import NAMESPACE
from accelplane_kube.election import LEASE, Timing


def test_the_timing_bounds_a_handover_by_20_seconds():
    timing = Timing()
    assert timing.renew_deadline + timing.retry < timing.lease <= 20 - 2 * timing.retry


def test_only_the_leader_reconciles_and_the_other_takes_over_when_it_is_killed(site, start_service):
    leader = start_service(*site.controller_flags("--leader-elect"))
    identity = leader.wait_for("election.won")["identity"]
    follower = start_service(*site.controller_flags("--leader-elect"))
    follower.wait_for("election.standing_by", leader=identity)
    follower.wait_for("informer.started", kind="AcceleratorFunction")
    assert follower.get("/readyz")[0] == 200
    assert (leader.metric("accelplane_leader"), follower.metric("accelplane_leader")) == (1, 0)
    plugin = site.create("npu")
    plugin.condition()
    assert not follower.records(kind="NpuDevicePlugin")

    leader.kill()
    plugin.edit(sharedDevNum=7)
    assert "7" in plugin.pod_spec()["containers"][0]["args"]
    lease = site.cluster.get(LEASE.path(NAMESPACE, LEASE_NAME))
    assert lease["spec"]["holderIdentity"] == follower.wait_for("election.won")["identity"]
