"""One simulator on the in-process bus, with the example cluster, in a very long folder."""

import json
import re
import socket
import ssl
from pathlib import Path

import pytest

from accelplane_cli.main import main
from accelplane_devices import FAMILY_NAMES
from accelplane_sim.hardware import Npu
from tests.support.services import parse_record
from tests.support.sim import grants, run_sim, running_simulator
from tests.support.waiting import wait_for

EXAMPLES = Path(__file__).parents[2] / "examples"
AF = "fpga.intel.com/af-695.d84.aVKNtusxV3qMNmj5-qCB9thCTcSko8QT-J5DNoP5BAs"
NPU = "npu.intel.com/accel"
DLB = "dlb.intel.com/pf"


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sim").joinpath("it's a, b", *["long" * 50] * 5)
    with running_simulator(directory, "--cluster", EXAMPLES / "clusters/all-families.yaml") as sim:
        sim.nodes_when_ready = sim.get("/api/v1/nodes")["items"]
        sim.records_when_ready = sim.log.records()
        yield sim


@pytest.fixture
def sim(simulator):
    yield simulator
    simulator.delete_pods()


def pod(name, resource, **spec):
    container = {"name": "main", "image": "none", "resources": {"limits": {resource: 1}}}
    spec = {"containers": [container], **spec}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def test_when_ready_every_family_is_on_offer_and_nothing_has_warned(sim):
    offered = {
        name.partition(".")[0]
        for node in sim.nodes_when_ready
        for name, count in node["status"]["allocatable"].items()
        if ".intel.com/" in name and count != "0"
    }
    assert offered == set(FAMILY_NAMES)
    assert [node["spec"].get("taints") for node in sim.nodes_when_ready] == [None] * 4
    warnings = [record for record in sim.records_when_ready if record["level"] != "info"]
    slowness = re.compile("Timeout|did not answer")  # a busy machine's, not the simulator's
    assert [record for record in warnings if not slowness.search(str(record))] == []
    assert sim.nodes_when_ready[-1]["metadata"]["labels"]["example.com/room"] == "lab"


def test_the_example_pods_run_and_kubectl_shows_what_they_got(sim):
    created = sim.kubectl("apply", "-f", EXAMPLES, "-o", "name").stdout.split()
    pods = {name[4:]: sim.wait_for_pod(name[4:]) for name in created if name.startswith("pod/")}

    assert {each["status"]["phase"] for each in pods.values()} == {"Running"}
    assert "/dev/vfio/vfio" in grants(pods.pop("qat-pod"))[0]["nodes"]
    assert {name: grants(each)[0]["nodes"][0] for name, each in pods.items()} == {
        "af-pod": "/dev/dfl-port.0",
        "region-pod": "/dev/intel-fpga-port.0",
        "gpu-pod": "/dev/dri/card0",
        "npu-pod": "/dev/accel/accel0",
        "sgx-pod": "/dev/sgx_enclave",
        "dsa-pod": "/dev/dsa/wq0.0",
        "iaa-pod": "/dev/iax/wq1.2",
        "dlb-pod": "/dev/dlb0",
    }
    (gpu,) = grants(pods["gpu-pod"])
    assert gpu["cdi"] == ["intel.cdi.k8s.io/gpu=card0"]
    assert "/dev/dri/renderD128" in gpu["env"].values()
    assert {(Path(m["hostPath"]).parent.name, m["readOnly"]) for m in gpu["mounts"]} == {
        ("by-path", True)
    }
    described = sim.kubectl("describe", "pod", "af-pod").stdout
    assert f"Container main got {AF}: dfl-port.0 (/dev/dfl-port.0)" in described
    sim.kubectl("wait", "--for=condition=Ready", "pods", "--all")


def test_a_socket_has_its_usual_name_however_long_the_folder(sim):
    plugins = sim.directory / "nodes/fpga-af/kubelet/device-plugins"
    assert (plugins / f"{AF.replace('/', '-')}.sock").is_socket()


def test_each_service_and_kubelet_has_its_own_identity(sim):
    users = {entry["userAgent"]: entry["user"]["username"] for entry in sim.audit()}
    for name in ("webhook", "controller", "agent"):
        account = f"system:serviceaccount:inteldeviceplugins-system:accelplane-{name}"
        assert users[f"accelplane-{name}"] == account
    assert users["accelplane-sim-kubelet"].startswith("system:node:")
    lease = sim.get("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/server")
    assert lease["spec"]["holderIdentity"] == "server"


def test_a_taken_device_is_refused_to_others_until_its_pod_is_deleted(sim):
    sim.apply(pod("holder", NPU))
    held = grants(sim.wait_for_pod("holder"))
    sim.apply(pod("intruder", NPU, nodeName="workstation"), pod("patient", NPU))

    status = sim.wait_for_pod("intruder")["status"]
    assert (status["phase"], status["reason"]) == ("Failed", "UnexpectedAdmissionError")
    assert "Requested: 1, Available: 0" in status["message"]

    sim.kubectl("delete", "pod", "holder")
    assert grants(sim.wait_for_pod("patient")) == held


def test_a_jobs_pod_can_be_deleted(sim):
    template = {"spec": pod("", DLB, restartPolicy="Never")["spec"]}
    job = {"metadata": {"name": "job"}, "spec": {"template": template, "backoffLimit": 0}}
    sim.apply({"apiVersion": "batch/v1", "kind": "Job", **job})
    (made,) = wait_for(lambda: sim.get("/api/v1/namespaces/default/pods")["items"])
    assert sim.wait_for_pod(made["metadata"]["name"])["metadata"]["finalizers"]

    sim.delete_pods()

    path = "/apis/batch/v1/namespaces/default/jobs/job"
    assert wait_for(lambda: sim.get(path)["status"].get("failed")) == 1


def test_running_pods_keep_their_devices_over_a_kubelet_restart(sim):
    sim.apply(pod("before", DLB))
    before = sim.wait_for_pod("before")
    sim.command("stop", "kubelet", "server")
    sim.apply(pod("waiting", "iaa.intel.com/wq-user-shared", nodeName="server"))
    sim.command("start", "kubelet", "server")
    sim.wait_for_amounts("server", DLB, 1, 1)
    sim.apply(pod("after", DLB, nodeName="server"))

    assert "Available: 0" in sim.wait_for_pod("after")["status"]["message"]
    assert sim.wait_for_pod("waiting")["status"]["phase"] == "Running"
    assert sim.wait_for_pod("before") == before


def test_a_gpu_can_be_plugged_failed_healed_and_unplugged(sim):
    resource = "gpu.intel.com/xe"
    name = sim.command("plug", "server", "gpu", "driver=xe", "tiles=2")
    sim.wait_for_amounts("server", resource, 1, 1)
    sim.command("fail", "server", name)
    sim.wait_for_amounts("server", resource, 1, 0)
    rows = [line.split() for line in sim.command("list").splitlines()]
    assert ["server", name, "failed", "gpu", "driver=xe", "tiles=2"] in rows
    sim.command("heal", "server", name)
    sim.wait_for_amounts("server", resource, 1, 1)
    sim.command("unplug", "server", name)
    sim.wait_for_amounts("server", resource, 0, 0)


@pytest.mark.parametrize(
    ("argv", "complaint"),
    [
        (["plug", "sever", "gpu"], "no node 'sever'; did you mean 'server'"),
        (["plug", "server", "sgx"], "already has SGX"),
        (["fail", "server", "sgz"], "no device 'sgz'"),
        (["restart", "kublet", "server"], "did you mean 'kubelet'"),
        (["restart", "kubelet"], "add one of: fpga-af, fpga-region, workstation, server"),
        (["stop", "webhook", "server"], "belongs to no node"),
    ],
)
def test_a_wrong_order_is_explained(sim, capsys, argv, complaint):
    assert main(["sim", *argv, f"--dir={sim.directory}"]) == 1
    assert complaint in capsys.readouterr().err


def test_a_full_node_takes_no_more_devices(sim, capsys):
    machine = sim.machine("fpga-af")
    added = [machine.plug(Npu(bound=False)) for _ in range(63)]
    assert main(["sim", "plug", "fpga-af", "npu", f"--dir={sim.directory}"]) == 1
    assert "full, with 64 devices" in capsys.readouterr().err
    for name in added:
        machine.unplug(name)


def test_a_second_simulator_is_refused_the_folder(sim):
    done = run_sim("up", "--dir", sim.directory)
    assert done.returncode == 1
    assert f"another simulator (pid {sim.log.process.pid})" in parse_record(done.stderr)["reason"]
    assert json.loads(sim.kubectl("get", "nodes", "-o", "json").stdout)["items"]


@pytest.mark.parametrize("flag", ["--listen-client-urls", "--listen-peer-urls"])
def test_etcd_answers_only_the_api_servers_certificate(sim, flag):
    pid = sim.log.records("sim.program_started")[0]["pid"]
    argv = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
    host, port = dict(arg.partition("=")[::2] for arg in argv)[flag].split("//")[1].split(":")
    assert host == "127.0.0.1"
    state = sim.directory / "control-plane"

    def ask(stem):
        context = ssl.create_default_context(cafile=state / "etcd-ca.crt")
        if stem:
            context.load_cert_chain(state / f"{stem}.crt", state / f"{stem}.key")
        with context.wrap_socket(
            socket.create_connection((host, port)), server_hostname=host
        ) as link:
            link.sendall(b"GET /version HTTP/1.0\r\n\r\n")
            return link.recv(100)

    assert b"200 OK" in ask("etcd")
    for stranger in (None, "serving"):
        with pytest.raises((ssl.SSLError, ConnectionError)):
            ask(stranger)
