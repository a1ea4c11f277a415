"""Short ways to scan a fake machine and to read the result."""

import os
from contextlib import contextmanager

import pytest

from accelplane_devices import Host, Scan, load_family
from accelplane_sim.hardware import Dlb, Dsa, Fpga, Gpu, Iaa, Npu, Qat, Sgx

CASES = {
    "dlb": ("dlb", Dlb(), {}),
    "dsa": ("dsa", Dsa(), {}),
    "dsa-vfio": ("dsa", Dsa(driver="vfio-pci"), {"driver": "vfio-pci"}),
    "fpga-af": ("fpga", Fpga(), {}),
    "fpga-region": ("fpga", Fpga(layout="opae", ports=2, vfs=1), {"mode": "region"}),
    "gpu": ("gpu", Gpu(), {"enable_monitoring": True, "monitoring_mode": "split"}),
    "iaa": ("iaa", Iaa(), {}),
    "npu": ("npu", Npu(), {}),
    "qat": ("qat", Qat(vfs=1), {}),
    "qat-uio": ("qat", Qat(vfs=1, vf_driver="igb_uio"), {"dpdk_driver": "igb_uio"}),
    "sgx": ("sgx", Sgx(), {}),
}
every_case = pytest.mark.parametrize(("name", "spec", "options"), CASES.values(), ids=CASES)
NO_SCAN = Scan()


def scan(machine, name, previous=NO_SCAN, **settings):
    family = load_family(name)
    return family.scan(Host(machine.root), family.settings(**settings), previous)


def allocate(machine, name, *ids, **settings):
    family = load_family(name)
    by_id = {each: d for d in scan(machine, name, **settings).devices for each in d.ids}
    return family.allocate(family.settings(**settings), [by_id[each] for each in ids])


def offered(result):
    """The ids under each resource."""
    resources = {}
    for device in result.devices:
        resources.setdefault(device.resource, []).extend(device.ids)
    return resources


def codes(result):
    return {finding.device: finding.code for finding in result.findings}


def function(machine, address):
    return machine.root / "sys/devices/pci0000:00" / address


def relink(link, target):
    link.unlink(missing_ok=True)
    link.symlink_to(target)


@contextmanager
def damaged(path, damage, aside):
    path.rename(aside)
    if isinstance(damage, bytes):
        path.write_bytes(damage)
    elif damage == "directory":
        path.mkdir()
    elif damage == "pipe":
        os.mkfifo(path)
    elif damage != "missing":
        path.symlink_to(path.name if damage == "loop" else "../no such thing")
    yield
    if damage == "directory":
        path.rmdir()
    path.unlink(missing_ok=True)
    aside.rename(path)


def tree(root):
    return {
        os.path.join(parent, name) for parent, dirs, files in os.walk(root) for name in dirs + files
    }
