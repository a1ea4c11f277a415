import platform
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from accelplane_api.node_labels import FEATURE_DOMAIN, why_refused
from accelplane_devices import Host, cpuid, load_family
from accelplane_devices.gpu.labels import chunks, fraction_labels, pci_groups
from accelplane_devices.gpu.placement import with_usable_memory
from accelplane_devices.labels import family_labels
from accelplane_devices.model import Scan
from accelplane_sim.hardware import Dlb, Dsa, Fpga, Gpu, Iaa, Machine, Npu, Qat, Sgx

GIB = 2**30


def scanned(root, family, *specs):
    machine = Machine(root)
    for spec in specs:
        machine.plug(spec)
    host, kind = Host(machine.root), load_family(family)
    return host, kind.scan(host, kind.settings(), Scan())


@pytest.mark.parametrize("kind", [Dlb, Dsa, Fpga, Gpu, Iaa, Npu, Qat, Sgx])
def test_each_family_has_the_label_that_node_selectors_use(tmp_path, kind):
    family = kind.__name__.lower()
    assert family_labels(family, *scanned(tmp_path / "bare", family)) == {}
    labels = family_labels(family, *scanned(tmp_path / "fitted", family, kind()))
    assert labels[f"{FEATURE_DOMAIN}/{family}"] == "true"
    assert (f"{FEATURE_DOMAIN}/fpga-arria10" in labels) == (kind is Fpga)
    assert why_refused(family, labels) is None


def test_a_device_that_awaits_provisioning_counts_and_one_with_no_driver_does_not(tmp_path):
    host, scan = scanned(tmp_path / "a", "qat", Qat(vfs=0))
    assert not scan.devices
    assert family_labels("qat", host, scan) == {f"{FEATURE_DOMAIN}/qat": "true"}
    assert family_labels("gpu", *scanned(tmp_path / "b", "gpu", Gpu(bound=False))) == {}


def test_gpu_labels(tmp_path):
    specs = [Gpu(tiles=2, numa_node=1), Gpu(numa_node=0), Gpu(numa_node=1, device_id="0x1234")]
    host, scan = scanned(tmp_path, "gpu", *specs)
    labels = family_labels("gpu", host, scan)
    labels |= fraction_labels(scan.devices, pci_groups(host, scan.devices, 2))
    assert why_refused("gpu", labels) is None
    assert {name.partition("/")[2]: value for name, value in labels.items()} == {
        "gpu": "true",
        "device-id.0380-56c0.present": "true",
        "device-id.0380-56c0.count": "2",
        "device-id.0380-1234.present": "true",
        "device-id.0380-1234.count": "1",
        "family": "Flex_Series",
        "product": "Flex_170",
        "device.count": "2",
        "millicores": "3000",
        "tiles": "4",
        "memory.max": str(48 * GIB),
        "cards": "card0.card1.card2",
        "gpu-numbers": "0.1.2",
        "numa-gpu-map": "0-1_1-0.2",
        "pci-groups": "0_1_2",
    }
    assert fraction_labels([], {}) == {"gpu.intel.com/tiles": "0"}


def test_the_reserve_stops_at_zero_and_the_override_is_for_cards_that_do_not_tell(tmp_path):
    _, scan = scanned(tmp_path, "gpu", Gpu(), Gpu(memory_bytes=GIB), Gpu(memory_bytes=0))
    usable = [with_usable_memory(card, 2 * GIB, 4 * GIB).memory_bytes for card in scan.devices]
    assert usable == [14 * GIB, 0, 4 * GIB]


@given(st.lists(st.integers(0, 999), min_size=1, max_size=200))
def test_a_long_list_goes_on_in_more_labels_and_loses_nothing(numbers):
    text = ".".join(map(str, numbers))
    first, *rest = chunks(text)
    assert first + "".join(each.removeprefix("Z") for each in rest) == text
    for value in (first, *rest):
        assert why_refused("gpu", {"gpu.intel.com/gpu-numbers": value}) is None


def test_epc_comes_from_the_kernel_and_failing_that_from_the_processor(tmp_path, monkeypatch):
    monkeypatch.setattr(cpuid, "epc_bytes", lambda: 12345)
    for size, expected in ((GIB, GIB), (0, 12345)):
        labels = family_labels("sgx", *scanned(tmp_path / str(size), "sgx", Sgx(epc_bytes=size)))
        assert labels["sgx.intel.com/epc"] == str(expected)


def test_the_processors_epc_sections_are_summed():
    leaves = {
        (0, 0): (0x1B, 0, 0, 0),
        (7, 0): (0, 0b100, 0, 0),
        (0x12, 2): (0x70200001, 0, 0x05D80001, 0),
        (0x12, 3): (1, 0, 0x00001001, 2),
        (0x12, 4): (0, 0, 0, 0),
    }
    assert cpuid.epc_bytes(lambda *at: leaves[at]) == 0x05D80000 + 0x200001000
    assert cpuid.epc_bytes(lambda *at: (leaves | {(7, 0): (0, 0, 0, 0)})[at]) == 0


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has CPUID")
def test_cpuid_names_the_vendor_that_the_kernel_names():
    _, ebx, ecx, edx = cpuid.cpuid(0, 0)
    vendor = b"".join(word.to_bytes(4, "little") for word in (ebx, edx, ecx)).decode()
    assert f"vendor_id\t: {vendor}\n" in Path("/proc/cpuinfo").read_text()
