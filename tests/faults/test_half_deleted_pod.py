"""The API server deletes a pod in two writes to etcd, and a fault can fall between them."""

from types import SimpleNamespace

import msgspec

from accelplane_sim.kubelet.admission import Admission
from accelplane_sim.kubelet.pods import Pod


async def test_the_simulated_kubelet_finishes_a_deletion_that_was_half_done():
    sent = []

    async def send(method, path, *_):
        sent.append((method, path))

    metadata = {"name": "p", "namespace": "red", "deletionGracePeriodSeconds": 0}
    pod = msgspec.convert({"metadata": metadata, "status": {"phase": "Failed"}}, Pod)
    await Admission(SimpleNamespace(send=send), "node-1", {}, {}, lambda: None)._try(pod)
    assert sent == [("DELETE", "/api/v1/namespaces/red/pods/p")]
