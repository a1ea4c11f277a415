import os
import stat
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from accelplane_runtime.errors import UserError
from accelplane_sim.hardware import DeviceSpec, Dlb, Dsa, Fpga, Gpu, Iaa, Machine, Npu, Qat, Sgx

ONE_OF_EACH = [Fpga(), Gpu(), Qat(), Sgx(), Dsa(), Iaa(), Dlb(vfs=1), Npu()]


def entries(root):
    return [root / top / name for top, dirs, files in os.walk(root) for name in dirs + files]


def test_links_are_relative_as_the_kernels_and_lead_somewhere(machine):
    for spec in ONE_OF_EACH:
        machine.plug(spec)
    links = {
        str(path.relative_to(machine.root)): os.readlink(path)
        for path in entries(machine.root)
        if path.is_symlink()
    }
    assert links["sys/class/drm/card0"] == "../../devices/pci0000:00/0000:04:00.0/drm/card0"
    assert links["sys/devices/pci0000:00/0000:04:00.0/drm/card0/device"] == "../../../0000:04:00.0"
    assert links["dev/char/120:1"] == "../dfl-fme.0"
    assert [link for link, target in links.items() if target.startswith("/")] == []
    assert [link for link in links if not (machine.root / link).exists()] == []


def test_unplugging_leaves_only_what_a_loaded_driver_would(machine):
    for name in [machine.plug(spec) for spec in ONE_OF_EACH]:
        machine.unplug(name)
    left = {path.name for path in entries(machine.root) if path.is_symlink() or path.is_file()}
    drivers = {"bind", "unbind", "new_id", "vfio", "dev", "120:0"}
    assert left == drivers | {"machine.json", "machine.lock"}


@pytest.mark.skipif(os.geteuid() != 0, reason="making character devices needs root")
def test_each_real_node_has_its_own_number_whoever_heals_it(tmp_path):
    machine = Machine(tmp_path, mknod=True)
    for spec in ONE_OF_EACH:
        name = machine.plug(spec)
        Machine(tmp_path).fail(name)
        Machine(tmp_path).heal(name)
    nodes = [p.stat() for p in entries(tmp_path / "dev") if not (p.is_dir() or p.is_symlink())]
    assert all(stat.S_ISCHR(node.st_mode) for node in nodes)
    assert len({node.st_rdev for node in nodes}) == len(nodes) == 21


def test_several_users_share_one_machine(machine):
    with ThreadPoolExecutor(4) as pool:
        names = list(pool.map(lambda _: Machine(machine.root).plug(Gpu()), range(4)))
    assert machine.devices() == dict.fromkeys(names, Gpu())
    assert len(list((machine.root / "dev/dri").glob("card*"))) == 4


def test_healing_restores_what_the_port_was_last_programmed_with(machine):
    name = machine.plug(Fpga())
    afu_id = machine.root / "sys/bus/platform/devices/dfl-port.0/afu_id"
    afu_id.write_text("f7df405cbd7acf7222f144b0b93acd18\n")
    machine.fail(name)
    machine.fail(name)
    assert afu_id.read_text() == "ffffffffffffffffffffffffffffffff\n"
    machine.heal(name)
    assert (afu_id.read_text(), machine.failed()) == ("f7df405cbd7acf7222f144b0b93acd18\n", set())


def test_a_spec_is_tagged_by_family():
    written = {"family": "gpu", "deviceId": "E20B", "memoryBytes": 1024}
    assert msgspec.convert(written, DeviceSpec) == Gpu(device_id="0xe20b", memory_bytes=1024)


def test_mistakes_are_refused_and_change_nothing(machine):
    machine.plug(Sgx())
    with pytest.raises(UserError, match="already has SGX"):
        machine.plug(Sgx())
    with pytest.raises(UserError, match="ports"):
        machine.plug(Fpga(ports=9))
    with pytest.raises(UserError, match="no device 'sxg'; did you mean 'sgx'"):
        machine.fail("sxg")
    assert machine.devices() == {"sgx": Sgx()}
