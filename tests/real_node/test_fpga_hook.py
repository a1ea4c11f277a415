"""runc starts the installed hook, on a host with no Python. Only the ioctl is a stand-in."""

import os
import shutil
import stat

import pytest

from accelplane_sim.hardware import Fpga
from tests.real_node import mappings
from tests.real_node.bench import container
from tests.real_node.mappings import ARRIA10, NLB0, NLB3, STRATIX10
from tests.support import bitstreams
from tests.support.fpga_ioctl import Call
from tests.support.services import ACCELPLANE
from tests.support.waiting import wait_for

LIMITS = {"fpga.intel.com/nlb3-orchestrated": 1}


@pytest.fixture(scope="module")
def installed(node):
    node.sandbox.run(*ACCELPLANE, "provision", "fpga")


@pytest.fixture
def driver(node, fpga_ioctl):
    stand_in = fpga_ioctl(node.folder / "fpga-driver", "/")
    preload = node.sandbox.path("/etc/ld.so.preload")
    preload.write_text(f"{stand_in.library}\n")
    yield stand_in
    preload.unlink()
    shutil.rmtree(stand_in.folder)


@pytest.fixture
def store(node, real, webhook, installed, start_agent):
    """Two cards, of which the pod needs the second. `store(content)` gives it a bitstream."""
    real.machine.plug(Fpga(interface_id=STRATIX10, afu_id=NLB0))
    real.machine.plug(Fpga(interface_id=ARRIA10, afu_id=NLB0, ports=2))
    # A fake node has no driver, so it cannot be opened for an ioctl. /dev/null's numbers can.
    for fme in list(real.machine.root.glob("dev/dfl-fme.*")):
        fme.unlink()
        os.mknod(fme, stat.S_IFCHR | 0o600, os.stat(os.devnull).st_rdev)
    start_agent(fpga={"mode": "region"})
    real.cluster.apply(mappings.function("nlb3-orchestrated", ARRIA10, NLB3, "region"))
    real.wait_for_allocatable(
        {f"fpga.intel.com/region-{STRATIX10}": 1, f"fpga.intel.com/region-{ARRIA10}": 1}
    )
    root = node.sandbox.path("/")
    yield lambda content: bitstreams.store(root, ARRIA10, f"{NLB3}.gbs", content)
    shutil.rmtree(root / "srv/intel.com")


def functions(machine):
    ports = machine.root.glob("sys/bus/platform/devices/dfl-port.*")
    return {port.name: (port / "afu_id").read_text().strip() for port in ports}


def test_the_only_python_on_the_host_is_the_one_that_came_with_the_hook(node, installed):
    elsewhere = ["/proc", "/sys", "/run", "/var", "/opt", "/etc", "/srv", node.folder]
    pruned = [word for path in elsewhere for word in ("-path", path, "-prune", "-o")]
    assert node.run_as_hook("find", "/", *pruned, "-name", "*python*", "-print").stdout == ""
    assert "FPGA FMEs: 0" in node.run_as_hook("/opt/intel/fpga-sw/fpga_tool", "list").stdout


def test_the_hook_programs_the_port_once_for_pods_that_want_the_same_function(real, store, driver):
    payload = bitstreams.payload_for(NLB3) + b"and the rest of it" * 4096
    store(bitstreams.gbs(ARRIA10, NLB3, payload))
    programmed = [Call("pr", "dfl-fme.1", 0, payload)]

    real.run("first", container("plain"), container("user", LIMITS))

    assert driver.calls() == programmed
    assert functions(real.machine) == {"dfl-port.0": NLB0, "dfl-port.1": NLB3, "dfl-port.2": NLB0}
    view = real.view("first", "user").beyond(real.view("first", "plain"))
    assert view.nodes.keys() == {"/dev/dfl-port.1", "/dev/dfl-port.2"}
    assert view.mounts == {}
    assert view.env == {"FPGA_REGION_1": ARRIA10, "FPGA_AFU_1": NLB3}

    real.delete("first")
    real.run("second", container("user", LIMITS))

    assert driver.calls() == programmed


def test_a_bad_bitstream_stops_the_container_and_nothing_is_programmed(real, store, driver):
    def ending():
        statuses = real.status("pod").get("containerStatuses")
        return statuses and statuses[0]["state"].get("terminated")

    for content, complaint in [
        (bitstreams.gbs(ARRIA10, NLB3)[:40], "it is cut short"),
        (bitstreams.gbs(STRATIX10, NLB3), f"is built for interface {STRATIX10}"),
        (bitstreams.gbs(ARRIA10, NLB0), f"holds {NLB0}, not the {NLB3}"),
    ]:
        store(content)

        real.create("pod", container("user", LIMITS))

        ended = wait_for(ending, "the container to fail")
        assert ended["reason"] == "StartError"
        assert f"/srv/intel.com/fpga/{ARRIA10}/{NLB3}.gbs" in ended["message"]
        assert complaint in ended["message"]
        assert driver.calls() == []
        assert set(functions(real.machine).values()) == {NLB0}
        real.delete("pod")
