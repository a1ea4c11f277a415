"""One release on the real node, from `helm install` to `helm uninstall`, so in this order."""

import contextlib
import json
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import yaml
from cryptography import x509

from accelplane_api.install.names import BUS_AUTHORITY, BUS_SECRETS, WEBHOOK_AUTHORITY
from accelplane_api.names import NAMESPACE
from accelplane_api.quantity import parse_quantity
from accelplane_bus import subjects
from accelplane_bus.topics import FUNCTIONS, INVENTORY
from accelplane_runtime.pki import Authority, Credential
from accelplane_sim.hardware import Fpga, Gpu, Sgx
from tests.install.ageing import certificates, with_time_left
from tests.install.helm import CHART, DEPLOY, helm
from tests.install.site import CORE, PREPROGRAMMED, REGISTRATIONS
from tests.real_node.bench import container
from tests.real_node.mappings import ARRIA10, ARRIA10_NLB0, NLB0
from tests.sre.tools import Desk
from tests.support.services import ACCELPLANE
from tests.support.waiting import wait_for

GPU = "gpu.intel.com/i915"
PODS_OF_AN_INSTALL = 5
MAPPINGS = "/apis/fpga.intel.com/v2/namespaces/default/acceleratorfunctions"

pytestmark = pytest.mark.usefixtures("release")


@pytest.fixture(scope="module")
def release(bare_site):
    site = bare_site
    for device in (Fpga(interface_id=ARRIA10, afu_id=NLB0), Gpu(), Sgx()):
        site.machine.plug(device)
    try:
        helm("install", "accelplane", CHART, "--wait", "--timeout=3m", cluster=site.cluster)
    except AssertionError:
        print(site.describe())
        raise
    site.cluster.kubectl("apply", "-f", DEPLOY / "samples/mappings")
    yield
    helm("uninstall", "accelplane", "--ignore-not-found", cluster=site.cluster)
    site.clear()
    site.wait_until_ready(0)
    site.cluster.kubectl("delete", "-k", DEPLOY / "kustomize/crds", "--ignore-not-found")


@contextlib.contextmanager
def under_load(*actions):
    """Each action is repeated throughout the block. Yields, for each, the list of its results."""

    def repeat(action, results):
        while not stopping.wait(0.02):
            results.append(action())

    stopping, results = threading.Event(), [[] for _ in actions]
    with ThreadPoolExecutor(len(actions)) as pool:
        runs = [pool.submit(repeat, *each) for each in zip(actions, results, strict=True)]
        try:
            yield results
        finally:
            stopping.set()
            for run in runs:
                run.result()


def refusals(answers):
    assert answers
    return [
        answer for status, answer in answers if status != 201 or ARRIA10_NLB0 not in str(answer)
    ]


def test_fpga_gpu_and_sgx_pods_run_with_their_devices(site):
    wanted = {
        "fpga": (PREPROGRAMMED, {"/dev/dfl-port.0"}),
        "gpu": ({GPU: 1}, {"/dev/dri/card0", "/dev/dri/renderD128"}),
        "sgx": ({"sgx.intel.com/epc": "1Mi"}, {"/dev/sgx_enclave"}),
    }
    for name, (limits, _) in wanted.items():
        site.create(name, container("main", limits))
    for name, (_, nodes) in wanted.items():
        site.wait_until_running(name)
        assert site.device_nodes(name, "main") == nodes
    assert "FPGA FMEs: 1" in site.node.run_as_hook("/opt/intel/fpga-sw/fpga_tool", "list").stdout


def test_status_reaches_the_controller_and_shows_the_devices(site):
    def shown():
        argv = [*ACCELPLANE, "status", f"--kubeconfig={site.cluster.kubeconfig}", "-o", "json"]
        done = subprocess.run(argv, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return ARRIA10_NLB0 in done.stdout

    site.wait_until_on_the_bus()
    wait_for(shown, "the FPGA in status", interval=0.5)


def test_status_tail_and_explain_follow_a_pod(site, tmp_path):
    enclave = "sgx.intel.com/enclave"
    with Desk(site.cluster, tmp_path) as desk:
        tail = desk.stream("tail", "--pod=followed", "-o", "json")
        tail.wait_for_note("following events")
        site.run("followed", container("main", {enclave: 1}))
        desk.wait_for_device("--pod=followed", resource=enclave, health="healthy")
        assert "It holds sgx-enclave" in desk.run("explain", "pod", "followed").out
        site.delete("followed")
        wait_for(lambda: tail.records("allocation.released"), "the release")
        story = {"admission.observed", "allocation.granted", "allocation.released"}
        assert story <= {record["event"] for record in tail.records()}


def test_doctor_needs_no_flags_in_the_agents_pod(site):
    command = ("exec", "daemonset/accelplane-agent", "--", "accelplane", "doctor", "-o", "json")
    done = site.cluster.kubectl("-n", NAMESPACE, *command, check=False)
    report = json.loads(done.stdout)
    assert (done.returncode, report["problems"]) == (0, 0), done.stdout
    assert {device["family"] for device in report["devices"]} == {"fpga", "gpu", "sgx"}
    assert [check for check in report["checks"] if GPU in str(check) and check["verdict"] == "ok"]


def test_the_api_server_takes_every_sample(site):
    site.cluster.kubectl("create", "--dry-run=server", "-f", DEPLOY / "samples/pods")
    site.cluster.kubectl("create", "--dry-run=server", "-f", DEPLOY / "samples/plugins")


def test_a_gpu_device_plugin_takes_the_gpus_over_and_gives_them_back(site):
    plugin = yaml.safe_load((DEPLOY / "samples/plugins/gpu.yaml").read_text())
    site.cluster.apply(plugin)
    wait_for(lambda: site.counts().get(GPU) == plugin["spec"]["sharedDevNum"], "the shares")
    site.run("sharing", container("main", {GPU: 1}))
    site.wait_until_ready(PODS_OF_AN_INSTALL + 1)
    site.wait_until_on_the_bus()
    site.assert_no_errors()

    site.cluster.kubectl("delete", "gpudeviceplugin", "gpu")
    wait_for(lambda: site.counts().get(GPU) == 1, "the agent's one GPU")
    site.wait_until_ready(PODS_OF_AN_INSTALL)


@contextlib.contextmanager
def bus_client(site, folder, credential):
    """Yields `say(text)`, which gives all that NATS answers up to its PONG or its hanging up."""
    bundle = site.secret(BUS_SECRETS["agent"])["ca.crt"]
    context = ssl.create_default_context(cadata=bundle.decode())
    if credential:
        context.load_cert_chain(*credential.write(folder))

    def say(text):
        heard = b""
        with contextlib.suppress(ssl.SSLError, ConnectionError):
            link.sendall(f"{text}PING\r\n".encode())
            while b"PONG" not in heard and (more := link.recv(65536)):
                heard += more
        return heard.decode()

    with site.connect(*site.our_pods("bus"), 4222) as plain:
        assert json.loads(plain.recv(4096).removeprefix(b"INFO"))["tls_required"]
        with context.wrap_socket(plain, server_hostname="accelplane-bus") as link:
            yield say


def credential_of(site, role):
    data = site.secret(BUS_SECRETS[role])
    assert data.keys() == {"ca.crt", "tls.crt", "tls.key"}
    return Credential(data["tls.crt"], data["tls.key"])


CONNECT = 'CONNECT {"verbose": false}\r\n'
MAPPINGS_SUBJECT = subjects.state(FUNCTIONS.name, "someone")


def test_an_agents_credential_cannot_publish_or_read_mappings(site, tmp_path):
    with bus_client(site, tmp_path, credential_of(site, "agent")) as say:
        assert say(CONNECT) == "PONG\r\n"
        assert say(f"PUB {subjects.state(INVENTORY.name, 'someone')} 0\r\n\r\n") == "PONG\r\n"
        assert "Permissions Violation for Publish" in say(f"PUB {MAPPINGS_SUBJECT} 0\r\n\r\n")
        assert "Permissions Violation for Subscription" in say(f"SUB {MAPPINGS_SUBJECT} 1\r\n")


@pytest.mark.parametrize("authority", [None, Authority.create("another")], ids=["none", "foreign"])
def test_a_client_without_our_credential_is_not_served(site, tmp_path, authority):
    with bus_client(site, tmp_path, authority and authority.issue("controller")) as say:
        assert say(f"{CONNECT}SUB > 1\r\nPUB {MAPPINGS_SUBJECT} 0\r\n\r\n") == ""


@pytest.fixture(scope="module")
def rotation(bare_site, release):
    """Under load, the webhook's certificate comes to its end, and then both authorities do."""
    site = bare_site
    replicas = site.our_pods("webhook")

    def served():
        """A new connection to each replica, checked against what the API server is told."""
        context = ssl.create_default_context(cadata=min(site.bundles(), key=len).decode())
        seen = set()
        for pod in replicas:
            with site.connect(pod, 9443) as plain:
                name = f"accelplane-webhook.{NAMESPACE}.svc"
                with context.wrap_socket(plain, server_hostname=name) as link:
                    seen.add(x509.load_der_x509_certificate(link.getpeercert(binary_form=True)))
        return seen

    def age(secret, name, left):
        aged = with_time_left(site.secret(secret), name, left)
        site.set_secret(secret, aged)
        return aged[name]

    def settled():
        data = site.secret(WEBHOOK_AUTHORITY)
        in_use = handshakes[-1:] == [set(certificates(data["tls.crt"]))]
        return in_use and site.bundles() == {data["ca.crt"]}

    with under_load(site.admit, site.admit, served) as (one, two, handshakes):
        wait_for(settled, "the first certificate")
        leaf = age(WEBHOOK_AUTHORITY, "tls.crt", timedelta(days=1))
        wait_for(
            lambda: site.secret(WEBHOOK_AUTHORITY)["tls.crt"] != leaf and settled(), "a new one"
        )
        old = {
            s: age(s, "ca.crt", timedelta(seconds=24)) for s in (WEBHOOK_AUTHORITY, BUS_AUTHORITY)
        }
        for secret, authority in old.items():
            wait_for(
                lambda s=secret, a=authority: a not in site.secret(s)["ca.crt"], secret, 90, 0.3
            )
        wait_for(settled, "the new authority")
    return one + two, set().union(*handshakes)


def test_no_admission_fails_while_the_certificate_and_its_authority_are_replaced(site, rotation):
    answers, served = rotation
    assert refusals(answers) == []
    assert len(served) >= 3
    assert len({certificate.issuer for certificate in served}) == 2


def test_the_webhook_stays_under_60_mib_after_issuing(site, rotation):
    for pod in site.our_pods("webhook"):
        assert site.metric(pod, "process_resident_memory_bytes") < 60 * 2**20


def test_every_container_peaks_well_below_its_limit(site, rotation):
    """With `-s` it prints the figures in docs/install.md."""
    for pod in site.our_pods():
        name, (main,) = pod["metadata"]["name"], pod["spec"]["containers"]
        script = "grep -shA99 -E '^Name:.(accelplane|python|nats)' /proc/[0-9]*/status; true"
        lines = site.node.exec(name, "sh", "-c", script, namespace=NAMESPACE).stdout.splitlines()
        peak = sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM:")) * 1024
        print(name, peak >> 20, "MiB")
        assert 0 < peak < 0.7 * parse_quantity(main["resources"]["limits"]["memory"])


def test_nats_and_its_clients_move_to_a_new_authority_with_no_restart(site, rotation, tmp_path):
    bundle = site.secret(BUS_AUTHORITY)["ca.crt"]
    assert len(certificates(bundle)) == 1
    wait_for(lambda: site.secret(BUS_SECRETS["agent"])["ca.crt"] == bundle, "the agent's Secret")
    with bus_client(site, tmp_path, credential_of(site, "agent")) as say:
        assert say(CONNECT) == "PONG\r\n"
    events = [record["event"] for record in site.records()]
    assert events.count("bus.connected") == PODS_OF_AN_INSTALL - 1
    site.assert_no_errors()


def test_a_bundle_that_is_reset_is_restored(site):
    reset = [{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]
    for path in REGISTRATIONS:
        status, answer = site.cluster.request(
            "PATCH", f"{path}/accelplane", reset, "application/json-patch+json"
        )
        assert status == 200, answer
    wait_for(lambda: site.bundles() == {site.secret(WEBHOOK_AUTHORITY)["ca.crt"]}, "the bundle")
    wait_for(lambda: site.admit()[0] == 201, "an admission")


def test_an_upgrade_fails_no_admission_and_disturbs_no_pod(site):
    before = site.secret(WEBHOOK_AUTHORITY), site.status("gpu")["containerStatuses"]
    old = {pod["metadata"]["name"] for pod in site.our_pods("webhook")}
    changes = [
        "agent.config.gpu.sharedDevNum=4",
        "agent.provision={dlb}",
        "webhook.resources.limits.memory=130Mi",
    ]

    with under_load(site.admit) as (answers,):
        helm(
            "upgrade",
            "accelplane",
            CHART,
            "--wait",
            "--set",
            ",".join(changes),
            cluster=site.cluster,
        )
        site.wait_until_ready(PODS_OF_AN_INSTALL)

    assert refusals(answers) == []
    assert not old & {pod["metadata"]["name"] for pod in site.our_pods("webhook")}
    wait_for(lambda: site.counts().get(GPU) == 4, "the new share count")
    assert {"provision", "agent"} <= {name for _, name in site.logs("agent")}
    assert (site.secret(WEBHOOK_AUTHORITY), site.status("gpu")["containerStatuses"]) == before
    site.assert_no_errors()


def test_the_services_outlive_the_bus_and_join_the_next_one(site):
    """The controller started under the old authority, so it must have read the new one."""
    site.kubectl("delete", "pod", site.our_pods("bus")[0]["metadata"]["name"])

    site.wait_until_ready(PODS_OF_AN_INSTALL)
    site.wait_until_on_the_bus()
    site.assert_no_errors()


def test_without_the_webhook_ordinary_pods_start_and_fpga_pods_are_told_why_not(site):
    site.kubectl("scale", "deployment/accelplane-webhook", "--replicas=0")
    wait_for(lambda: not site.our_pods("webhook"), "the webhook to go")

    site.run("ordinary", container("main"))
    status, answer = site.admit()

    assert status == 500
    assert 'failed calling webhook "fpga.mutator.webhooks.intel.com"' in answer["message"]
    assert 'no endpoints available for service "accelplane-webhook"' in answer["message"]


def test_uninstalling_leaves_the_mappings_and_nothing_of_ours(site):
    mappings = site.cluster.get(MAPPINGS)["items"]

    helm("uninstall", "accelplane", cluster=site.cluster)

    site.wait_until_ready(0)
    assert mappings
    assert site.cluster.get(MAPPINGS)["items"] == mappings
    for path in (*REGISTRATIONS, f"{CORE}/secrets", f"{CORE}/services"):
        assert site.cluster.get(path)["items"] == []
    assert "accelplane" not in site.kubectl("get", "clusterroles,clusterrolebindings").stdout
