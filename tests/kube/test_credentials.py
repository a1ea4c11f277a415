import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from structlog.testing import capture_logs

from accelplane_kube import credentials, session
from accelplane_kube.client import open_api
from accelplane_kube.errors import ApiError
from accelplane_runtime import UserError
from accelplane_runtime.pki import Authority
from accelplane_sim.access import write_kubeconfig


async def whoami(api):
    answer = await api.send("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    return answer["status"]["userInfo"]["username"].rpartition(":")[2]


@pytest.fixture
def pod_files(cluster, namespace, tmp_path, monkeypatch):
    """What the kubelet gives a pod. `rotate(account)` replaces the token."""
    monkeypatch.setattr(credentials, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(urlsplit(cluster.url).port))
    (tmp_path / "ca.crt").write_bytes(cluster.ca.read_bytes())

    def rotate(account):
        metadata = {"name": account, "namespace": namespace}
        cluster.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
        (tmp_path / "token").write_text(cluster.token(namespace, account) + "\r\n")

    return rotate


@pytest.mark.parametrize("lean", [True, False])
async def test_a_pods_token_is_read_again_after_a_401_and_in_time(
    pod_files, tmp_path, monkeypatch, lean
):
    (tmp_path / "token").write_text("expired")
    async with open_api(None, "test", lean=lean) as api:
        with pytest.raises(ApiError, match="HTTP 401"):
            await whoami(api)
        pod_files("first")
        assert await whoami(api) == "first"
        pod_files("second")
        monkeypatch.setattr(session, "_RELOAD_SECONDS", 0)
        assert await whoami(api) == "second"
        (tmp_path / "token").unlink()
        with capture_logs() as logs:
            assert [await whoami(api), await whoami(api)] == ["second", "second"]
        assert [line["event"] for line in logs] == ["credentials.unreadable"]


def test_the_webhook_needs_no_kubernetes_asyncio_in_a_pod(pod_files, tmp_path):
    pod_files("first")
    script = """
import pathlib, sys, anyio, accelplane_webhook.service
from accelplane_kube import client, credentials
credentials.SERVICE_ACCOUNT = pathlib.Path(sys.argv[1])
async def main():
    async with client.open_api(None, "webhook", lean=True) as api:
        await api.request("GET", "/version")
anyio.run(main)
print(sorted({"kubernetes_asyncio", "rich", "aiohttp"} & sys.modules.keys()))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
        == "['aiohttp']\n"
    )


async def test_a_replaced_client_certificate_is_picked_up(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "_RELOAD_SECONDS", 0)
    path = cluster.plane.kubeconfig_for(tmp_path / "kubeconfig", "first", [])
    async with open_api(path, "test") as api:
        assert await whoami(api) == "first"
        cluster.plane.kubeconfig_for(path, "second", [])
        assert await whoami(api) == "second"


async def test_a_kubeconfig_saved_on_windows(cluster, tmp_path):
    path = tmp_path / "kubeconfig"
    path.write_bytes(
        b"\xef\xbb\xbf# mine\r\n\r\n" + cluster.kubeconfig.read_bytes().replace(b"\n", b"\r\n")
    )
    async with open_api(path, "test") as api:
        assert await whoami(api) == "admin"


async def test_a_server_from_another_ca_is_refused(cluster, tmp_path):
    path = write_kubeconfig(
        tmp_path / "kubeconfig", cluster.url, Authority.create("other").certificate, "token"
    )
    async with open_api(path, "test") as api:
        with pytest.raises(ApiError, match="certificate verify failed"):
            await whoami(api)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("", "cannot use kubeconfig"),
        ("token: hunter2: [", "not YAML at line 1"),
        ("[1]", "cannot use kubeconfig"),
    ],
)
async def test_a_bad_kubeconfig_is_named_and_not_quoted(tmp_path, content, cause):
    path = tmp_path / "kubeconfig"
    if content is not None:
        path.write_text(content)
    with pytest.raises(UserError, match=cause) as caught:
        await credentials.load(path, lean=False)
    assert str(path) in str(caught.value)
    assert "hunter2" not in str(caught.value)
