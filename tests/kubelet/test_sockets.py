import pytest

from accelplane_kubelet.offer import why_unservable
from accelplane_kubelet.sockets import SocketInUse, is_live, listen


def test_a_live_socket_is_left_alone_and_a_dead_one_replaced(tmp_path):
    path = tmp_path / "a.sock"
    with listen(path) as first:
        with pytest.raises(SocketInUse), listen(path):
            pass
        assert first.is_reachable()
        first.socket.close()
        assert not is_live(path)
        with listen(path):
            assert is_live(path)
    assert not path.exists()


def test_a_socket_that_has_replaced_ours_is_not_removed(tmp_path):
    path = tmp_path / "a.sock"
    with listen(tmp_path / "b.sock") as theirs:
        with listen(path) as ours:
            theirs.path.rename(path)
            assert not ours.is_reachable()
        assert is_live(path)


def test_names_that_no_kubelet_could_take_are_told_apart():
    assert why_unservable("fpga.intel.com/" + "x" * 55) is None
    assert "75 bytes" in why_unservable("fpga.intel.com/" + "x" * 56)
    assert "refuses the resource name" in why_unservable("qat.intel.com/a/b")
