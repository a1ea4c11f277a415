import re
import shutil

import msgspec
import pytest

from accelplane_devices.gpu import FAMILY
from accelplane_devices.gpu.health import Readings, level_zero_fault, wsl_devices, xpumd_fault
from accelplane_devices.gpu.settings import GpuSettings
from accelplane_devices.model import Mount
from accelplane_sim.hardware import Gpu, Machine
from tests.devices.scanning import allocate, codes, function, offered, relink, scan

CARD_LINK = "/dev/dri/by-path/pci-0000:03:00.0-card"
RENDER_LINK = "/dev/dri/by-path/pci-0000:03:00.0-render"


def test_cards_are_offered_by_driver_with_their_attributes(either_machine):
    either_machine.plug(Gpu(tiles=2, memory_bytes=2**35, numa_node=1))
    either_machine.plug(Gpu(driver="xe", device_id="0xe20b", memory_bytes=0, tiles=4))
    result = scan(either_machine, "gpu", shared_dev_num=2)
    assert offered(result) == {
        "gpu.intel.com/i915": ["card0-0", "card0-1"],
        "gpu.intel.com/xe": ["card1-0", "card1-1"],
    }
    assert [
        (d.pci_address, d.model, d.driver, d.numa_nodes, d.memory_bytes, d.attributes)
        for d in result.devices
    ] == [
        ("0000:03:00.0", "0x56c0", "i915", (1,), 34359738368, {"tiles": "2"}),
        ("0000:04:00.0", "0xe20b", "xe", (0,), None, {"tiles": "4"}),
    ]


def test_a_container_gets_nodes_links_and_a_cdi_device(machine):
    machine.plug(Gpu())
    machine.plug(Gpu())
    got = allocate(machine, "gpu", "card0-0")
    assert got.nodes == ("/dev/dri/card0", "/dev/dri/renderD128")
    assert got.mounts == (Mount(CARD_LINK, True), Mount(RENDER_LINK, True))
    [cdi] = got.cdi
    assert (cdi.device_class, cdi.name, cdi.essential) == ("gpu", "card0", False)
    assert cdi.edits == {
        "deviceNodes": [{"path": n, "hostPath": n, "permissions": "rw"} for n in got.nodes],
        "mounts": [
            {"hostPath": link, "containerPath": link, "type": "none", "options": ["bind", "ro"]}
            for link in (CARD_LINK, RENDER_LINK)
        ],
    }


def test_a_container_with_both_drivers_learns_all_its_nodes(machine):
    for driver in ("i915", "xe", "i915"):
        machine.plug(Gpu(driver=driver))
    i915 = allocate(machine, "gpu", "card2-0", "card0-0").env
    assert allocate(machine, "gpu", "card1-0").env | i915 == {
        "ACCELPLANE_GPU_RENDER_NODES": "/dev/dri/renderD128,/dev/dri/renderD130",
        "ACCELPLANE_GPU_CARD_NODES": "/dev/dri/card0,/dev/dri/card2",
        "ACCELPLANE_GPU_I915_RENDER_NODES": "/dev/dri/renderD128,/dev/dri/renderD130",
        "ACCELPLANE_GPU_I915_CARD_NODES": "/dev/dri/card0,/dev/dri/card2",
        "ACCELPLANE_GPU_XE_RENDER_NODES": "/dev/dri/renderD129",
        "ACCELPLANE_GPU_XE_CARD_NODES": "/dev/dri/card1",
    }


def test_a_directory_left_in_place_of_a_link_is_not_mounted(machine):
    address = machine.plug(Gpu())
    (machine.root / CARD_LINK[1:]).unlink()
    (machine.root / CARD_LINK[1:]).mkdir()
    assert scan(machine, "gpu").devices[0].mounts == (Mount(RENDER_LINK),)
    machine.unplug(address)
    (machine.root / CARD_LINK[1:]).mkdir()
    machine.plug(Gpu())
    assert scan(machine, "gpu").devices[0].mounts == (Mount(CARD_LINK), Mount(RENDER_LINK))


def test_by_path_mounts_follow_the_setting_and_the_host(machine):
    def mounts(**settings):
        return [mount.path for mount in allocate(machine, "gpu", "card0-0", **settings).mounts]

    machine.plug(Gpu())
    machine.plug(Gpu())
    assert (mounts(bypath="all"), mounts(bypath="none")) == (["/dev/dri/by-path"], [])
    relink(machine.root / CARD_LINK[1:], "../card1")
    assert mounts() == [RENDER_LINK]
    shutil.rmtree(machine.root / "dev/dri/by-path")
    assert mounts() == mounts(bypath="all") == []


def test_control_nodes_connectors_and_other_vendors_are_left_out(machine):
    address, other = machine.plug(Gpu()), machine.plug(Gpu())
    (function(machine, address) / "drm/controlD64").mkdir()
    (machine.root / "dev/dri/controlD64").touch()
    (machine.root / "sys/class/drm/card0-HDMI-A-1").mkdir()
    (machine.root / "sys/class/drm/card7/device").mkdir(parents=True)  # a firmware framebuffer
    (function(machine, other) / "vendor").write_text("0x10de")
    result = scan(machine, "gpu")
    assert [d.nodes for d in result.devices] == [("/dev/dri/card0", "/dev/dri/renderD128")]
    assert result.findings == ()


def test_virtual_functions_replace_their_parent_in_monitoring_too(machine):
    machine.plug(Gpu(vfs=2))
    result = scan(machine, "gpu", enable_monitoring=True)
    assert offered(result)["gpu.intel.com/i915"] == ["card1-0", "card2-0"]
    assert "/dev/dri/card0" not in result.devices[-1].nodes
    assert [(f.device, f.code, f.level) for f in result.findings] == [
        ("card0", "pf_with_vfs", "info")
    ]


def test_monitoring_gives_every_node_and_nothing_else(machine):
    machine.plug(Gpu())
    machine.plug(Gpu(driver="xe"))
    i915 = ("/dev/dri/card0", "/dev/dri/renderD128", "/dev/mei0")
    xe = ("/dev/dri/card1", "/dev/dri/renderD129", "/dev/mei1")

    def monitors(mode):
        devices = scan(machine, "gpu", enable_monitoring=True, monitoring_mode=mode).devices
        return {
            d.resource: (d.nodes, d.pci_address, d.numa_nodes) for d in devices if "all" in d.ids
        }

    assert monitors("single") == {"gpu.intel.com/monitoring": (i915 + xe, None, None)}
    assert monitors("split") == {
        "gpu.intel.com/i915_monitoring": (i915, None, None),
        "gpu.intel.com/xe_monitoring": (xe, None, None),
    }
    got = allocate(machine, "gpu", "all", enable_monitoring=True)
    assert (got.mounts, got.cdi, got.env) == ((), (), {})


@pytest.mark.parametrize("lists", [{"allow_ids": ["0x56C0"]}, {"deny_ids": ["e20b"]}])
def test_id_lists_match_exactly(machine, lists):
    machine.plug(Gpu())
    machine.plug(Gpu(device_id="0xe20b"))
    (function(machine, machine.plug(Gpu())) / "device").write_text("")
    machine.plug(Gpu(device_id="0xe20b", bound=False))
    result = scan(machine, "gpu", **lists)
    assert offered(result) == {"gpu.intel.com/i915": ["card0-0"]}
    assert codes(result) == {"card1": "denied", "card2": "unreadable", "0000:06:00.0": "denied"}


def test_a_failed_listing_keeps_the_cards_whose_nodes_remain(machine):
    machine.plug(Gpu())
    machine.plug(Gpu())
    before = scan(machine, "gpu")
    drm = machine.root / "sys/class/drm"
    drm.rename(drm.with_name("away"))
    (machine.root / "dev/dri/card1").unlink()
    result = scan(machine, "gpu", before)
    assert (result.devices, codes(result)) == (before.devices[:1], {"/sys/class/drm": "unreadable"})
    assert scan(machine, "gpu").devices == ()


def test_a_prefix_goes_before_every_path(machine):
    Machine(machine.root / "tmp/fake").plug(Gpu())
    got = allocate(machine, "gpu", "card0-0", prefix="/tmp/fake/")
    assert got.nodes == ("/tmp/fake/dev/dri/card0", "/tmp/fake/dev/dri/renderD128")
    assert got.mounts[0].path == "/tmp/fake" + CARD_LINK
    assert got.env["ACCELPLANE_GPU_RENDER_NODES"] == "/tmp/fake/dev/dri/renderD128"


def test_a_bare_tree_with_no_pci_bus_is_enough(machine):
    device = machine.root / "sys/class/drm/card3/device"
    (device / "drm/card3").mkdir(parents=True)
    (device / "vendor").write_text("0x8086")
    (machine.root / "dev/dri").mkdir()
    (machine.root / "dev/dri/card3").touch()
    assert offered(scan(machine, "gpu")) == {"gpu.intel.com/i915": ["card3-0"]}


def test_wsl_gives_a_container_all_its_indices(machine):
    machine.plug(Gpu())
    assert scan(machine, "gpu", wsl=True).devices == ()
    settings = GpuSettings(wsl=True, shared_dev_num=2)
    devices = wsl_devices(settings, [10, 2, 2])
    assert [(d.resource, d.ids) for d in devices] == [
        ("gpu.intel.com/dxg", ("card2-0", "card2-1")),
        ("gpu.intel.com/dxg", ("card10-0", "card10-1")),
    ]
    got = FAMILY.allocate(settings, devices[::-1])
    assert (got.nodes, got.mounts) == (("/dev/dxg",), (Mount("/usr/lib/wsl", True),))
    assert got.env == {"ZE_AFFINITY_MASK": "2,10"}


@pytest.mark.parametrize(
    ("readings", "fault"),
    [
        (Readings(), None),
        (Readings(memory_ok=True, global_temperature=100.9, gpu_temperature=-999), None),
        (Readings(global_temperature=float("nan"), gpu_temperature=float("inf")), None),
        (Readings(bus_ok=False), "Level Zero reports a bus fault"),
        (Readings(global_temperature=101), "the global temperature is above its limit of 100 C"),
        (Readings(gpu_temperature=91), "the GPU temperature is above its limit of 90 C"),
        (Readings(memory_temperature=81), "the memory temperature is above its limit of 80 C"),
    ],
)
def test_level_zero_readings_give_a_verdict(readings, fault):
    assert level_zero_fault(GpuSettings(gpu_temp_limit=90, memory_temp_limit=80), readings) == fault


def test_xpumd_faults_start_at_warning():
    assert xpumd_fault([("power", 0, ""), ("memory", 1, "")]) is None
    assert xpumd_fault([("power", 2, ""), ("memory", 3, "ecc")]) == (
        "xpumd reports memory critical (ecc), power warning"
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sharedDevNum": 0}, ">= 1"),
        ({"bypath": "singel"}, "singel"),
        ({"allowIds": ["0x56c0", ""]}, "allowIds: '' is not a PCI id"),
        ({"allowIds": ["0x56c0"], "denyIds": ["0x56c1"]}, "allowIds and denyIds"),
        ({"xpumdEndpoint": "/x", "healthManagement": True}, "xpumdEndpoint and healthManagement"),
        ({"xpumdEndpoint": "/x", "gpuTempLimit": 90}, "xpumdEndpoint and gpuTempLimit"),
        ({"wsl": True, "enableMonitoring": True}, "wsl and enableMonitoring"),
        ({"wsl": True, "xpumdEndpoint": "/x"}, "wsl and xpumdEndpoint"),
        ({"prefix": "fake"}, "not an absolute path"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(msgspec.ValidationError, match=re.escape(message)):
        msgspec.convert(settings, GpuSettings)


def test_xe_gives_its_memory_by_tile(machine):
    address = machine.plug(Gpu(driver="xe", tiles=2, memory_bytes=0))
    (function(machine, address) / "tile0/physical_vram_size_bytes").write_text("0x400000000\n")
    assert scan(machine, "gpu").devices[0].memory_bytes == 34359738368
