"""Who may read, and what the commands say when they cannot."""

import json
import os
import pty
import subprocess
import urllib.error
import urllib.request

import pytest
import yaml

from accelplane_api import view
from accelplane_api.names import NAMESPACE
from accelplane_sim.access import write_kubeconfig
from tests.sre.tools import GPU, pod, run
from tests.support.cluster import kubectl_program
from tests.support.services import ACCELPLANE, free_port
from tests.support.waiting import wait_for

COMMANDS = [("status",), ("tail",), ("explain", "pod", "any")]


@pytest.mark.parametrize("command", COMMANDS)
def test_no_cluster(command, sim, tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    assert "no cluster: there is no kubeconfig in" in run(*command).complaint
    write_kubeconfig(tmp_path / "absent", f"https://127.0.0.1:{free_port()}", sim.admin.ca, "t")
    assert "no cluster: cannot reach the API server" in run(*command).complaint
    (tmp_path / "absent").write_text("users: [{token: secret")
    complaint = run(*command).complaint
    assert "not YAML at line" in complaint
    assert "secret" not in complaint


def test_the_remedy_for_no_rights_works_and_gives_nothing_else(desk, sim):
    kubeconfig = desk.account("on-call")
    for command in COMMANDS:
        assert ": no rights: " in desk.run(*command, kubeconfig=kubeconfig).complaint
    remedy = desk.run("status", kubeconfig=kubeconfig).complaint.split("`")[1]
    remedy = remedy.replace("NAME", "on-call").replace(
        "YOU", "system:serviceaccount:default:on-call"
    )
    sim.kubectl(*remedy.split()[1:])
    wait_for(lambda: GPU in desk.run("status", kubeconfig=kubeconfig).out, "the right to count")
    assert desk.run("tail", "--no-follow", kubeconfig=kubeconfig).code == 0
    assert "no rights" in desk.run("explain", "pod/any", kubeconfig=kubeconfig).complaint


def test_credentials_that_the_cluster_refuses(desk, sim, tmp_path):
    expired = write_kubeconfig(tmp_path / "expired", sim.url, sim.admin.ca, "no-longer-valid")
    assert "log in again" in desk.run("status", kubeconfig=expired).complaint


def test_another_namespace_has_no_controller(desk):
    complaint = desk.run("status", "--controller-namespace", "default").complaint
    assert "no controller: namespace default has no accelplane-viewer" in complaint


def test_the_controllers_own_port_wants_the_viewers_token(desk, sim):
    def status_with(token, route=view.NODES_ROUTE):
        address = sim.log.records("viewer.listening")[-1]["address"]
        request = urllib.request.Request(
            f"http://{address}{route}", None, {view.TOKEN_HEADER: token}
        )
        try:
            response = urllib.request.urlopen(request, timeout=30)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            assert response.status == 200 or b"studio" not in response.read()
            return response.status

    def token(account, *audiences):
        path = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{account}/token"
        return sim.admin.call("POST", path, {"spec": {"audiences": audiences}})["status"]["token"]

    good = token(view.ACCOUNT, view.AUDIENCE)
    assert status_with(good) == 200
    assert status_with(good, view.EVENTS_ROUTE + "?since=soon") == 400
    assert status_with("", view.EVENTS_ROUTE) == 403
    for bad in ("", "a.b.c", good[:-8], token(view.ACCOUNT), token("default", view.AUDIENCE)):
        assert status_with(bad) == 403
    useless = write_kubeconfig(desk.directory / "viewer", sim.url, sim.admin.ca, good)
    assert "does not accept your credentials" in desk.run("status", kubeconfig=useless).complaint


def test_contexts_and_their_namespaces_count_as_in_kubectl(desk, sim, tmp_path, monkeypatch):
    desk.start(pod("here", {GPU: 1}))
    elsewhere = {"cluster": "accelplane-sim", "user": "accelplane-sim", "namespace": "kube-public"}
    first = {"current-context": "other", "contexts": [{"name": "other", "context": elsewhere}]}
    (tmp_path / "first").write_text(yaml.safe_dump(first))
    (tmp_path / "empty").touch()
    files = [tmp_path / name for name in ("absent", "empty", "first")]
    monkeypatch.setenv("KUBECONFIG", ":".join(map(str, [*files, sim.kubeconfig])))
    assert "namespace kube-public has no pod here" in run("explain", "pod", "here").complaint
    assert run("explain", "pod", "-n", "default", "here").code == 0
    assert run("explain", "--context", "accelplane-sim", "pod", "here").code == 0
    assert "did you mean" in run("status", "--context", "othr").complaint
    wait_for(lambda: "default/here" in run("status", "--pod", "here", "-A").out, "the ledger")
    assert "default/here" not in run("status", "--pod", "here").out

    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".kube").mkdir()
    (tmp_path / ".kube/config").write_bytes(sim.kubeconfig.read_bytes())
    assert "default/here" in run("status", "--pod", "here").out


def test_as_a_kubectl_plugin(sim, tmp_path, pytestconfig):
    """The script is made as an installer makes it, from the entry in pyproject.toml."""
    import tomllib

    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["project"]
    module, function = project["scripts"]["kubectl-accelplane"].split(":")
    script = tmp_path / "kubectl-accelplane"
    script.write_text(
        f"#!{ACCELPLANE[0]}\nimport {module} as m\nraise SystemExit(m.{function}())\n"
    )
    script.chmod(0o755)
    printed = subprocess.check_output(
        [kubectl_program(), "accelplane", "status", "-o", "json"],
        env={"PATH": str(tmp_path), "KUBECONFIG": str(sim.kubeconfig)},
    )
    assert [node["name"] for node in json.loads(printed)["nodes"]] == ["cards", "laptop", "studio"]


@pytest.mark.parametrize(("no_colour", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(sim, no_colour, coloured):
    ours, theirs = pty.openpty()
    argv = [*ACCELPLANE, "status", "--node=studio", f"--kubeconfig={sim.kubeconfig}"]
    env = os.environ | {"TERM": "xterm", "NO_COLOR": no_colour}
    subprocess.run(argv, stdout=theirs, env=env, check=True, timeout=60)
    printed = os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert b"card0" in printed
    assert (b"\x1b[32mhealthy" in printed, b"\x1b" in printed) == (coloured, coloured)
