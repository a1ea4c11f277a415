"""Doctor beside a running agent and kubelet, in the simulator."""

import subprocess

import pytest
import yaml

from accelplane_sim.hardware import Gpu, Machine, Npu
from tests.support.services import ACCELPLANE
from tests.support.sim import running_simulator
from tests.support.waiting import wait_for

I915 = "gpu.intel.com/i915"
GPU = "0000:03:00.0"


@pytest.fixture(scope="module")
def sim(tmp_path_factory):
    """`copy` is rebuilt from the bundle of a machine whose NPU has no driver."""
    folder = tmp_path_factory.mktemp("doctor")
    machine = Machine(folder / "host")
    machine.plug(Gpu())
    machine.plug(Npu(bound=False))
    (folder / "agent.yaml").write_text("gpu: {sharedDevNum: 3}")
    flags = [f"--host-root={machine.root}", f"--config={folder}/agent.yaml"]
    flags += [f"--kubelet-dir={folder}", f"--cdi-dir={folder}", f"--bundle={folder}/b.tgz"]
    subprocess.run([*ACCELPLANE, "doctor", *flags], check=False)
    nodes = [
        {"name": "live", "devices": [{"family": "gpu"}, {"family": "fpga"}]},
        {"name": "copy", "bundle": str(folder / "b.tgz")},
    ]
    with running_simulator(folder / "sim", nodes=nodes) as sim:
        yield sim


def flags_of(sim, node):
    folder = sim.directory / "nodes" / node
    paths = {
        "host-root": "host",
        "config": "agent.yaml",
        "kubelet-dir": "kubelet",
        "cdi-dir": "cdi",
    }
    return [f"--node-name={node}", *(f"--{flag}={folder / name}" for flag, name in paths.items())]


def until_well(doctor, flags):
    wait_for(lambda: not doctor(*flags).faults(), "a report with nothing amiss", interval=0.2)


def served(report):
    return {
        each["subject"]: each["reason"] for each in report["checks"] if each["code"] == "served"
    }


def test_a_node_from_a_bundle_runs_and_has_the_same_fault(sim, doctor):
    sim.wait_for_amounts("copy", I915, 3, 3)
    report = doctor(*flags_of(sim, "copy"))
    assert (list(report.faults()), served(report)) == (
        ["no_driver"],
        {I915: "the kubelet has 3 to give out"},
    )
    logged = sim.log.wait_for("device.skipped", node="copy")
    assert logged["reason"] == report.faults()["no_driver"]["reason"]


@pytest.mark.parametrize(
    ("part", "code", "remedy"),
    [
        ("agent", "not_served", "start the agent"),
        ("kubelet", "no_kubelet", "start the kubelet"),
        ("xpumd", "source_silent", "check that xpumd runs"),
    ],
)
def test_a_program_that_has_stopped_is_named(sim, doctor, part, code, remedy):
    flags = flags_of(sim, "live")
    sim.command("stop", part, "live")
    faults = doctor(*flags).faults()
    sim.command("start", part, "live")
    assert (list(faults), remedy in faults[code]["remedy"]) == ([code], True)
    until_well(doctor, flags)


def test_a_failed_gpu_has_the_agents_reason_here_and_in_a_bundle(sim, doctor, rebuilt):
    flags = flags_of(sim, "live")
    sim.machine("live").fail(GPU)
    logged = sim.log.wait_for("device.unhealthy", node="live")
    report, copy = doctor(*flags), rebuilt(*flags)
    sim.machine("live").heal(GPU)
    assert report.faults()["unhealthy"]["reason"] == logged["reason"]
    assert copy["devices"] == report["devices"]
    until_well(doctor, flags)


def test_settings_that_differ_from_the_agents_show(sim, doctor, tmp_path):
    (tmp_path / "other.yaml").write_text("gpu: {sharedDevNum: 5}")
    faults = doctor(*flags_of(sim, "live"), f"--config={tmp_path / 'other.yaml'}").faults()
    assert faults["count_differs"]["reason"].endswith("1 to give out, and there should be 5")


def test_the_nodes_annotation_sets_the_fpga_mode(sim, doctor):
    def with_mode(mode):
        patch = {"metadata": {"annotations": {"fpga.intel.com/device-plugin-mode": mode}}}
        sim.admin.call("PATCH", "/api/v1/nodes/live", patch)
        credentials = f"--kubeconfig={sim.directory / 'services/agent.conf'}"
        return doctor(*flags_of(sim, "live"), credentials)

    faults = with_mode("regiondevel").faults()
    assert faults["not_served"]["subject"].startswith("fpga.intel.com/region-")
    assert faults["served_unexpectedly"]["subject"].startswith("fpga.intel.com/af-")
    assert list(with_mode("fast").faults()) == ["bad_mode"]
    assert with_mode(None).faults() == {}


def test_a_held_gpu_waits_to_join_its_pool_as_it_does_in_the_agent(sim, doctor):
    container = {"name": "c", "image": "x", "resources": {"limits": {I915: 1}}}
    spec = {"nodeName": "live", "containers": [container]}
    sim.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "holder"}, "spec": spec})
    sim.wait_for_pod("holder")
    config, flags = sim.directory / "nodes/live/agent.yaml", flags_of(sim, "live")
    before = config.read_text()
    settings = yaml.safe_load(before)
    settings["gpu"]["pools"] = [{"name": "arc", "addresses": [GPU]}]
    config.write_text(yaml.safe_dump(settings))
    logged = sim.log.wait_for("device.skipped", node="live", code="awaiting_release")
    report = doctor(*flags)
    assert (report["problems"], I915 in served(report)) == (0, True)
    assert report.faults()["awaiting_release"]["reason"] == logged["reason"]
    sim.delete_pods()
    until_well(doctor, flags)
    assert "gpu.intel.com/arc" in served(doctor(*flags))
    config.write_text(before)
    until_well(doctor, flags)


def test_it_takes_the_flags_of_the_process_beside_it(doctor, node, start_service, tmp_path):
    node.plug(Gpu())
    node.plug(Npu())
    flags = [f"--host-root={node.root}", f"--kubelet-dir={tmp_path}", "-shared-dev-num=6"]
    plugin = start_service("plugin", "gpu", *flags)
    plugin.wait_for("kubelet.waiting")
    report = doctor(f"--agent-pid={plugin.process.pid}")
    assert (report["devices"][0]["shares"], set(report.faults())) == (
        6,
        {"family_off", "no_kubelet"},
    )
