import pytest

from accelplane_api.objects import Key
from accelplane_kubelet import pod_resources
from accelplane_kubelet.pod_resources import NoPodResources, PodResources
from tests.kubelet.peer import KubeletPeer, background


async def test_a_kept_connection_is_used_again_and_outlasts_no_kubelet(tmp_path, monkeypatch):
    dials, dial = [], pod_resources.UnixChannel._create_connection
    monkeypatch.setattr(
        pod_resources.UnixChannel, "_create_connection", lambda self: dials.append(1) or dial(self)
    )
    source = PodResources(tmp_path)
    async with background() as tasks, source.kept_open():
        kubelet = KubeletPeer(tasks, tmp_path)
        await kubelet.start()
        assert [await source.list() for _ in range(3)] == [{}] * 3
        assert len(dials) == 1
        kubelet.holders.pod_resources.add(namespace="default", name="new")
        await kubelet.restart()
        assert await source.list() == {Key("default", "new"): {}}
        await kubelet.stop()
        with pytest.raises(NoPodResources):
            await source.list()
        await kubelet.start()
        assert await source.list()
