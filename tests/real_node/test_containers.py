"""What a real container gets for each family's resources: all of it, and nothing more."""

import json
import os

from accelplane_sim.hardware import Dlb, Dsa, Fpga, Gpu, Iaa, Npu, Qat, Sgx
from tests.real_node import mappings
from tests.real_node.bench import container
from tests.real_node.mappings import ARRIA10, ARRIA10_NLB0, ARRIA10_NLB3, NLB0, NLB3


def run(real, annotations=None, **limits):
    """A pod with a container for each keyword, and one that asks for nothing.

    Returns what each has beyond that one: its device nodes, its mounts and its env.
    """
    containers = [container(name, amounts) for name, amounts in limits.items()]
    real.run("pod", container("plain"), *containers, annotations=annotations)
    assert real.device_nodes("pod", "plain") == set()
    plain = real.view("pod", "plain")
    got = {}
    for name in limits:
        view = real.view("pod", name).beyond(plain)
        for path, number in view.nodes.items():
            on_host = (real.machine.root / path.lstrip("/")).stat().st_rdev
            assert number == f"{os.major(on_host):x}:{os.minor(on_host):x}", path
        got[name] = (view.nodes.keys() - view.mounts.keys(), view.mounts, view.env)
    return got


def test_gpu(node, real, start_agent):
    real.machine.plug(Gpu(driver="i915"))
    real.machine.plug(Gpu(driver="xe"))
    start_agent()
    real.wait_for_allocatable({"gpu.intel.com/i915": 1, "gpu.intel.com/xe": 1})

    got = run(real, i915={"gpu.intel.com/i915": 1}, xe={"gpu.intel.com/xe": 1})

    assert got["i915"] == (
        {"/dev/dri/card0", "/dev/dri/renderD128"},
        {
            "/dev/dri/by-path/pci-0000:03:00.0-card": "ro",
            "/dev/dri/by-path/pci-0000:03:00.0-render": "ro",
        },
        {
            "ACCELPLANE_GPU_CARD_NODES": "/dev/dri/card0",
            "ACCELPLANE_GPU_RENDER_NODES": "/dev/dri/renderD128",
            "ACCELPLANE_GPU_I915_CARD_NODES": "/dev/dri/card0",
            "ACCELPLANE_GPU_I915_RENDER_NODES": "/dev/dri/renderD128",
        },
    )
    assert got["xe"] == (
        {"/dev/dri/card1", "/dev/dri/renderD129"},
        {
            "/dev/dri/by-path/pci-0000:04:00.0-card": "ro",
            "/dev/dri/by-path/pci-0000:04:00.0-render": "ro",
        },
        {
            "ACCELPLANE_GPU_CARD_NODES": "/dev/dri/card1",
            "ACCELPLANE_GPU_RENDER_NODES": "/dev/dri/renderD129",
            "ACCELPLANE_GPU_XE_CARD_NODES": "/dev/dri/card1",
            "ACCELPLANE_GPU_XE_RENDER_NODES": "/dev/dri/renderD129",
        },
    )
    # The kubelet's own mounts are of type `bind`, so these two came through CDI.
    status = next(each for each in real.status("pod")["containerStatuses"] if each["name"] == "xe")
    bundle = status["containerID"].removeprefix("containerd://")
    config = f"/run/containerd/io.containerd.runtime.v2.task/k8s.io/{bundle}/config.json"
    mounts = json.loads(node.sandbox.path(config).read_text())["mounts"]
    by_path = [(m["type"], m["options"]) for m in mounts if "by-path" in m["destination"]]
    assert by_path == [("none", ["bind", "ro"])] * 2


def test_gpu_monitoring_and_two_shares_of_a_virtual_function(real, start_agent):
    real.machine.plug(Gpu(driver="xe"))
    real.machine.plug(Gpu(vfs=1))
    start_agent(gpu={"enableMonitoring": True, "sharedDevNum": 2, "bypath": "none"})
    real.wait_for_allocatable(
        {"gpu.intel.com/i915": 2, "gpu.intel.com/xe": 2, "gpu.intel.com/monitoring": 1}
    )

    got = run(real, shares={"gpu.intel.com/i915": 2}, monitor={"gpu.intel.com/monitoring": 1})

    virtual = {"/dev/dri/card2", "/dev/dri/renderD130"}
    assert got["monitor"] == (
        {"/dev/dri/card0", "/dev/dri/renderD128", "/dev/mei0", *virtual},
        {},
        {},
    )
    assert got["shares"] == (
        virtual,
        {},
        {
            "ACCELPLANE_GPU_CARD_NODES": "/dev/dri/card2",
            "ACCELPLANE_GPU_RENDER_NODES": "/dev/dri/renderD130",
            "ACCELPLANE_GPU_I915_CARD_NODES": "/dev/dri/card2",
            "ACCELPLANE_GPU_I915_RENDER_NODES": "/dev/dri/renderD130",
        },
    )


def test_qat(real, start_agent):
    real.machine.plug(Qat(services="sym;asym", vfs=2))
    real.machine.plug(Qat(services="dc", vfs=1))
    start_agent()
    real.wait_for_allocatable({"qat.intel.com/cy": 2, "qat.intel.com/dc": 1})

    assert run(real, cy={"qat.intel.com/cy": 2}, dc={"qat.intel.com/dc": 1}) == {
        "cy": (
            {"/dev/vfio/1", "/dev/vfio/2", "/dev/vfio/vfio"},
            {},
            {
                "QAT0": "0000:03:00.1",
                "QAT1": "0000:03:00.2",
                "ACCELPLANE_QAT_CY_DEVICES": "0000:03:00.1,0000:03:00.2",
            },
        ),
        "dc": (
            {"/dev/vfio/4", "/dev/vfio/vfio"},
            {},
            {"QAT0": "0000:04:00.1", "ACCELPLANE_QAT_DC_DEVICES": "0000:04:00.1"},
        ),
    }


def test_dsa_and_iaa(real, start_agent):
    real.machine.plug(Dsa(dedicated=1, shared=1))
    real.machine.plug(Iaa(dedicated=1, shared=0))
    start_agent()
    dedicated = {"dsa.intel.com/wq-user-dedicated": 1}
    shared = {"dsa.intel.com/wq-user-shared": 1}
    iaa = {"iaa.intel.com/wq-user-dedicated": 1}
    real.wait_for_allocatable(dedicated | shared | iaa)

    assert run(real, dedicated=dedicated, shared=shared, iaa=iaa) == {
        "dedicated": ({"/dev/dsa/wq0.0", "/dev/char/120:1"}, {}, {}),
        "shared": ({"/dev/dsa/wq0.1", "/dev/char/120:2"}, {}, {}),
        "iaa": ({"/dev/iax/wq1.0", "/dev/char/120:3"}, {}, {}),
    }


def test_dsa_through_vfio_with_the_reference_flag(real, start_on_node):
    real.machine.plug(Dsa(driver="vfio-pci"))
    real.machine.plug(Dsa(driver="vfio-pci"))
    start_on_node("plugin", "dsa", "-driver=vfio-pci")
    real.wait_for_allocatable({"dsa.intel.com/vfio": 2})

    assert run(real, both={"dsa.intel.com/vfio": 2})["both"] == (
        {"/dev/vfio/0", "/dev/vfio/1", "/dev/vfio/vfio"},
        {},
        {"VFIO_BDF0": "0000:03:00.0", "VFIO_BDF1": "0000:04:00.0"},
    )


def test_dlb_and_npu(real, start_agent):
    real.machine.plug(Dlb())
    real.machine.plug(Dlb(vfs=1))
    real.machine.plug(Npu())
    start_agent()
    pf, vf, npu = {"dlb.intel.com/pf": 1}, {"dlb.intel.com/vf": 1}, {"npu.intel.com/accel": 1}
    real.wait_for_allocatable(pf | vf | npu)

    assert run(real, pf=pf, vf=vf, npu=npu) == {
        "pf": ({"/dev/dlb0"}, {}, {}),
        "vf": ({"/dev/dlb2"}, {}, {}),
        "npu": ({"/dev/accel/accel0"}, {}, {}),
    }


def test_sgx_through_the_webhook(real, webhook, start_agent):
    real.machine.plug(Sgx())
    start_agent()
    real.wait_for_allocatable({"sgx.intel.com/enclave": 110, "sgx.intel.com/provision": 110})
    epc = {"sgx.intel.com/epc": "1Mi"}
    # EPC is not a plugin's resource. This is how Node Feature Discovery declares it.
    capacity = {"sgx.intel.com/epc": "4Gi"}
    real.patch_status({"capacity": capacity, "allocatable": capacity})

    got = run(real, {"sgx.intel.com/quote-provider": "aesmd"}, enclave=epc, aesmd=epc)

    socket, env = {"/var/run/aesmd": "rw"}, {"SGX_AESM_ADDR": "1"}
    assert got == {
        "enclave": ({"/dev/sgx_enclave"}, socket, env),
        "aesmd": ({"/dev/sgx_enclave", "/dev/sgx_provision"}, socket, env),
    }


def test_fpga_function_through_the_webhook(real, webhook, start_agent):
    real.machine.plug(Fpga(interface_id=ARRIA10, afu_id=NLB0))
    real.machine.plug(Fpga(interface_id=ARRIA10, afu_id=NLB3))
    start_agent()
    real.wait_for_allocatable({ARRIA10_NLB0: 1, ARRIA10_NLB3: 1})
    real.cluster.apply(mappings.function("nlb3-preprogrammed", ARRIA10, NLB3, "af"))

    got = run(real, function={"fpga.intel.com/nlb3-preprogrammed": 1})

    assert got["function"] == ({"/dev/dfl-port.1"}, {}, {})


def test_fpga_region_for_development_through_the_webhook(real, webhook, start_agent):
    real.machine.plug(Fpga(interface_id=ARRIA10, ports=2, layout="opae"))
    start_agent(fpga={"mode": "regiondevel"})
    real.wait_for_allocatable({f"fpga.intel.com/region-{ARRIA10}": 1})
    real.cluster.apply(mappings.region("arria10", ARRIA10))

    assert run(real, developer={"fpga.intel.com/arria10": 1})["developer"] == (
        {"/dev/intel-fpga-port.0", "/dev/intel-fpga-port.1", "/dev/intel-fpga-fme.0"},
        {},
        {},
    )
