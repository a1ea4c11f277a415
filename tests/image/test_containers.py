"""The parts of `sim control-plane` and `sim node` that need no cluster."""

import pytest

from accelplane_runtime.documents import load_document
from accelplane_runtime.errors import UserError
from accelplane_runtime.pki import Credential
from accelplane_sim.containers import handover
from accelplane_sim.containers.node import lasting_node
from accelplane_sim.description import ClusterDescription, NodeDescription
from accelplane_sim.hardware import Gpu, Npu
from tests.support.docker import CHECKOUT


def test_a_node_keeps_its_devices_until_others_are_described(tmp_path):
    described = NodeDescription(name="a", devices=(Gpu(),))
    lasting_node(described, tmp_path / "a").machine.plug(Npu())
    relabelled = NodeDescription(name="a", devices=(Gpu(),), labels={"room": "lab"})
    assert [*lasting_node(relabelled, tmp_path / "a").machine.devices().values()] == [Gpu(), Npu()]
    other = NodeDescription(name="a", devices=(Npu(),))
    assert [*lasting_node(other, tmp_path / "a").machine.devices().values()] == [Npu()]


def test_a_node_gets_its_description_whole_or_is_told_why_not(tmp_path):
    with pytest.raises(UserError, match="start `accelplane sim control-plane` first"):
        handover.take(tmp_path, "node-1")
    cluster = load_document(CHECKOUT / "examples/clusters/all-families.yaml", ClusterDescription)
    left = [
        handover.Handover(each, "url", b"ca", Credential(b"c", b"k"), []) for each in cluster.nodes
    ]
    handover.leave(tmp_path, left)
    assert [handover.take(tmp_path, each.name) for each in cluster.nodes] == left
    with pytest.raises(UserError, match="has no node 'other'"):
        handover.take(tmp_path, "other")
