import os

import pytest

from accelplane_devices.sgx import SgxSettings
from accelplane_sim.hardware import Dlb, Machine, Npu, Sgx
from tests.devices.scanning import allocate, codes, offered, scan

SGX_NODES = ("/dev/sgx_enclave", "/dev/sgx_provision")


def test_sgx_resources(either_machine):
    either_machine.plug(Sgx(epc_bytes=65536))
    result = scan(either_machine, "sgx", enclave_limit=2, provision_limit=1)
    assert offered(result) == {
        "sgx.intel.com/enclave": ["sgx-enclave-0", "sgx-enclave-1"],
        "sgx.intel.com/provision": ["sgx-provision-0"],
    }
    assert [(d.nodes, d.numa_nodes, d.memory_bytes) for d in result.devices] == [
        (("/dev/sgx_enclave",), None, 65536),
        (("/dev/sgx_provision",), None, None),
    ]


def test_sgx_infrastructure_resources(machine):
    machine.plug(Sgx())
    settings = {"enclave_limit": 0, "provision_limit": 0, "dcap_infra_resources": True}
    assert offered(scan(machine, "sgx", **settings)) == {
        "sgx.intel.com/qe": ["qe-1"],
        "sgx.intel.com/registration": ["registration-1"],
    }
    qe = allocate(machine, "sgx", "qe-1", **settings)
    registration = allocate(machine, "sgx", "registration-1", **settings)
    assert (qe.nodes, qe.cdi, registration.nodes) == (SGX_NODES, (), SGX_NODES)
    [cdi] = registration.cdi
    assert (cdi.device_class, cdi.name, cdi.essential) == ("sgx", "efivarfs", True)
    assert cdi.edits["mounts"] == [
        {
            "hostPath": "efivarfs",
            "containerPath": "/run/efivars",
            "type": "efivarfs",
            "options": ["rw", "nosuid", "nodev", "noexec", "relatime"],
        }
    ]


def test_sgx_needs_both_nodes(machine):
    machine.plug(Sgx())
    (machine.root / "dev/sgx_provision").unlink()
    result = scan(machine, "sgx")
    assert result.devices == ()
    assert [f.reason for f in result.findings] == ["there is no device node /dev/sgx_provision"]


@pytest.mark.parametrize(("value", "limit"), [("5", 20), ("0", 110), ("-1", 110), ("", 110)])
def test_sgx_limits_follow_pods_per_core(monkeypatch, value, limit):
    monkeypatch.setenv("PODS_PER_CORE", value)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 3})
    assert (SgxSettings().enclave_limit, SgxSettings().provision_limit) == (limit, limit)


def test_dlb_physical_and_virtual_functions(either_machine):
    either_machine.plug(Dlb())
    either_machine.plug(Dlb(vfs=1))
    result = scan(either_machine, "dlb")
    assert offered(result) == {"dlb.intel.com/pf": ["/dev/dlb0"], "dlb.intel.com/vf": ["/dev/dlb2"]}
    assert codes(result) == {"dlb1": "pf_with_vfs"}
    assert allocate(either_machine, "dlb", "/dev/dlb2").nodes == ("/dev/dlb2",)


def test_dlb_does_not_guess_that_something_is_a_virtual_function(machine):
    machine.plug(Dlb())
    count = machine.root / "sys/class/dlb2/dlb0/device/sriov_numvfs"
    count.unlink()
    count.mkdir()
    (machine.root / "dev/dlb7").touch()
    (machine.root / "dev/dlb-notes").touch()
    result = scan(machine, "dlb")
    assert (result.devices, codes(result)) == ((), {"dlb0": "unreadable", "dlb7": "no_sysfs_entry"})


def test_npu_shares(either_machine):
    either_machine.plug(Npu())
    assert offered(scan(either_machine, "npu", shared_dev_num=2)) == {
        "npu.intel.com/accel": ["accel0-0", "accel0-1"]
    }
    assert allocate(either_machine, "npu", "accel0-0").nodes == ("/dev/accel/accel0",)


def test_npu_prefix(machine):
    Machine(machine.root / "fake").plug(Npu())
    assert allocate(machine, "npu", "accel0-0", prefix="/fake").nodes == ("/fake/dev/accel/accel0",)


def test_a_newer_npu_is_reported_until_its_id_is_added(machine):
    machine.plug(Npu(device_id="0xabcd"))
    assert codes(scan(machine, "npu")) == {"accel0": "unknown_id"}
    assert offered(scan(machine, "npu", extra_ids=["ABCD"])) == {
        "npu.intel.com/accel": ["accel0-0"]
    }
