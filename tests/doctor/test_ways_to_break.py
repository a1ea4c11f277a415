"""Each way to break a node: doctor names the cause, the remedy works, and a bundle keeps it.

A remedy that is a setting or one of our commands is taken from doctor's own words. One that is the
kernel's or the firmware's work is played by the fake hardware.
"""

import re
import shlex
import shutil
from collections.abc import Callable
from typing import NamedTuple

import pytest
import yaml
from msgspec.structs import replace

from accelplane_sim.hardware import Dlb, Dsa, Fpga, Gpu, Iaa, Npu, Qat, Sgx
from accelplane_sim.hardware.machine import DeviceSpec

CARD, VF = "0000:03:00.0", "0000:03:00.1"


def nothing(node):
    pass


def remove(path):
    return lambda node: (node.root / path).unlink()


def write(file, text):
    return lambda node: (node.pci(CARD) / file).write_text(text)


def setting(**sections):
    return lambda node: node.configure(**sections)


def fail(node):
    node.fail(CARD)


def heal(node, _):
    node.heal(CARD)


def as_the_kernel(*words, **changes):
    """The remedy says `words`, after which the kernel sets the device up afresh."""

    def apply(node, remedy):
        assert all(word in remedy for word in words), remedy
        [(name, spec)] = node.devices().items()
        node.unplug(name)
        node.plug(replace(spec, **changes))

    return apply


def edit_config(node, remedy):
    found = re.search(r"(?:(add|remove) (\w+) (?:to|from)|raise) `([\w.]+)`(?: to (\d+))?", remedy)
    verb, item, path, number = found.groups()
    *family, key = path.split(".")
    section = node.settings.setdefault(family[0], {}) if family else node.settings
    others = [each for each in section.get(key, ()) if each != item] if verb else None
    section[key] = {"add": [*(others or ()), item], "remove": others}[verb] if verb else int(number)
    node.configure()


def run_command(node, remedy):
    arguments = shlex.split(re.search(r"`accelplane provision ([^`]+)`", remedy)[1])
    assert node.provision(*arguments).code == 0


def run_command_and_udev(node, remedy):
    """The fake kernel binds drivers and enables queues, but makes no device nodes."""
    run_command(node, remedy)
    wanted = [f"vfio/{group.name}" for group in node.root.glob("sys/kernel/iommu_groups/*")]
    for number, queue in enumerate(node.root.glob("sys/bus/dsa/devices/*/wq*")):
        wanted.append(f"{queue.parent.name[:3]}/{queue.name}")
        (node.root / f"dev/char/240:{number}").symlink_to(f"../{wanted[-1]}")
    for name in (*wanted, "vfio/vfio"):
        (node.root / "dev" / name).parent.mkdir(exist_ok=True)
        (node.root / "dev" / name).touch()


def rebind_to_vfio(node):
    (node.pci(CARD) / "driver").unlink()
    (node.pci(CARD) / "driver").symlink_to("../../../bus/pci/drivers/vfio-pci")
    shutil.rmtree(node.root / "sys/class/drm")


def unconfigured_queues(node):
    node.unplug(CARD)
    node.plug_idxd(Iaa(dedicated=0, shared=0))


def dsa_for_vfio(node):
    node.configure(dsa={"driver": "vfio-pci"})
    node.unplug(node.plug(Qat()))  # which loads vfio-pci


def region_mode(node):
    node.configure(fpga={"mode": "region"})
    (node.root / "opt").mkdir()


def bad_config(node):
    node.configure(gpu={"sharedDevNun": 2})


def take_the_suggestion(node, _):
    node.config_file.write_text(yaml.safe_dump({"gpu": {"sharedDevNum": 2}}))


class Way(NamedTuple):
    device: DeviceSpec
    damage: Callable
    code: str
    cause: str
    repair: Callable


# fmt: off
WAYS = {
    "no GPU driver": Way(
        Gpu(bound=False), nothing, "no_driver", "no driver is bound",
        as_the_kernel("modprobe i915", bound=True)),
    "GPU kept for a VM": Way(
        Gpu(), rebind_to_vfio, "other_driver", "bound to vfio-pci",
        as_the_kernel(CARD, "unbind")),
    "GPU denied": Way(
        Gpu(), setting(gpu={"denyIds": ["0x56c0"]}), "denied", "is in `denyIds`", edit_config),
    "GPU not allowed": Way(
        Gpu(), setting(gpu={"allowIds": ["0xe20b"]}), "denied", "not in `allowIds`", edit_config),
    "family turned off": Way(
        Npu(), setting(families=["gpu"]), "family_off", "not serve the npu family", edit_config),
    "misspelt setting": Way(
        Gpu(), bad_config, "bad_config", "did you mean 'sharedDevNum'", take_the_suggestion),
    "NPU with a new id": Way(
        Npu(device_id="0x7777"), nothing, "unknown_id", "0x7777 is not a known NPU", edit_config),
    "NPU without firmware": Way(
        Npu(), remove("sys/class/accel/accel0"), "not_initialised", "intel_vpu, which has made no",
        as_the_kernel("firmware")),
    "SGX node missing": Way(
        Sgx(), remove("dev/sgx_provision"), "no_device_node", "/dev/sgx_provision",
        as_the_kernel("reload")),
    "DLB with VFs": Way(
        Dlb(vfs=2), nothing, "pf_with_vfs", "2 virtual function(s)",
        as_the_kernel("write 0 to its `sriov_numvfs`", vfs=0)),
    "DLB too new for the driver": Way(
        Dlb(device_id="0x2718", bound=False), nothing, "unidentified", "may be a QAT or DLB",
        as_the_kernel("dlb2", bound=True)),
    "QAT without VFs": Way(
        Qat(vfs=0), nothing, "no_vfs", "no virtual functions enabled", run_command_and_udev),
    "QAT on the kernel's driver": Way(
        Qat(vf_driver="kernel"), nothing, "other_driver", "bound to 4xxxvf", run_command_and_udev),
    "QAT of an old generation": Way(
        Qat(device_id="0x37c8", driver="c6xx"), nothing, "not_enabled", "c6xxvf", edit_config),
    "QAT over the cap": Way(
        Qat(), setting(qat={"maxNumDevices": 3}), "over_cap", "`maxNumDevices`, 3", edit_config),
    "IOMMU off": Way(
        Qat(vfs=1), remove(f"sys/bus/pci/devices/{VF}/iommu_group"), "no_iommu_group",
        "in no IOMMU group", as_the_kernel("intel_iommu=on")),
    "QAT heartbeat lost": Way(Qat(), fail, "unhealthy", "heartbeat", heal),
    "DSA halted": Way(Dsa(), fail, "queue_disabled", "dsa0 has halted", heal),
    "DSA link missing": Way(
        Dsa(), remove("dev/char/120:1"), "no_device_link", "no link to /dev/dsa/wq0.0",
        as_the_kernel("udevadm trigger")),
    "DSA on the wrong driver": Way(
        Dsa(), dsa_for_vfio, "other_driver", "bound to idxd", run_command_and_udev),
    "DSA too new for the kernel": Way(
        Dsa(device_id="0x7777", bound=False), nothing, "unidentified", "may be a DSA or IAA",
        as_the_kernel("newer kernel", bound=True)),
    "IAA never configured": Way(
        Iaa(), unconfigured_queues, "no_queues", "none of its work queues", run_command_and_udev),
    "FPGA crashed": Way(Fpga(), fail, "unhealthy", "has crashed", heal),
    "FPGA too new for the kernel": Way(
        Fpga(device_id="0x7777", bound=False), nothing, "unidentified", "may be an FPGA",
        as_the_kernel("dfl-pci", bound=True)),
    "FPGA hook missing": Way(Fpga(), region_mode, "no_hook", "crihook is missing", run_command),
    "id unreadable": Way(
        Qat(bound=False), write("device", "junk"), "unreadable",
        f"/sys/bus/pci/devices/{CARD}/device holds 'junk'", as_the_kernel("reset", bound=True)),
}
# fmt: on


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_doctor_names_the_cause_and_its_remedy_works(doctor, rebuilt, node, way):
    node.plug(way.device)
    way.damage(node)
    broken = doctor(*node.flags)
    faults = broken.faults()
    assert way.cause in faults[way.code]["reason"]
    assert bool(broken["problems"]) == (way.code != "pf_with_vfs")
    blamed = {code for code, each in faults.items() if each["verdict"] == "problem"}
    assert blamed <= {way.code, "nothing_offered"}
    assert rebuilt(*node.flags).of_the_hardware() == broken.of_the_hardware()

    way.repair(node, faults[way.code]["remedy"])
    mended = doctor(*node.flags)
    assert (mended["problems"], way.code in mended.faults()) == (0, False), mended.faults()
    family = type(way.device).__name__.lower()
    assert {resource.partition(".")[0] for resource in mended.offered()} == {family}
