"""Kubeconfigs, and a blocking client for setting a cluster up and looking at it."""

import base64
import http.client
import json
import ssl
import tempfile
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import yaml

from accelplane_api.objects import Manifest
from accelplane_runtime.errors import UserError
from accelplane_runtime.pki import Credential, write_private

_NAME = "accelplane-sim"
_TOKEN_SECONDS = 365 * 24 * 3600
_REQUEST_SECONDS = 60


class Refused(UserError):
    """The API server answered with an error."""

    def __init__(self, status: int, answer: Any) -> None:
        super().__init__(answer.get("message", "") if isinstance(answer, dict) else answer)
        self.status = status


def write_kubeconfig(path: Path, url: str, ca: bytes, identity: Credential | str) -> Path:
    """A file that stands alone. `identity` is a client certificate or a token."""
    if isinstance(identity, str):
        user = {"token": identity}
    else:
        user = {
            "client-certificate-data": _base64(identity.certificate),
            "client-key-data": _base64(identity.key),
        }
    cluster = {"server": url, "certificate-authority-data": _base64(ca)}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": _NAME,
        "clusters": [{"name": _NAME, "cluster": cluster}],
        "users": [{"name": _NAME, "user": user}],
        "contexts": [{"name": _NAME, "context": {"cluster": _NAME, "user": _NAME}}],
    }
    write_private(path, yaml.safe_dump(config, sort_keys=False).encode())
    return path


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


class Admin:
    """Each call has a connection of its own, so threads can share the object."""

    def __init__(self, url: str, ca: bytes, credential: Credential) -> None:
        self.url = url
        self.ca = ca
        self._tls = ssl.create_default_context(cadata=ca.decode())
        with tempfile.TemporaryDirectory() as folder:  # ssl reads keys only from files
            self._tls.load_cert_chain(*credential.write(Path(folder)))
        self._resources: dict[tuple[str, str], Manifest] = {}

    @classmethod
    def from_kubeconfig(cls, path: Path) -> Self:
        """For an admin's file that `write_kubeconfig` made."""
        config = yaml.safe_load(path.read_bytes())
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        credential = Credential(
            base64.b64decode(user["client-certificate-data"]),
            base64.b64decode(user["client-key-data"]),
        )
        ca = base64.b64decode(cluster["certificate-authority-data"])
        return cls(cluster["server"], ca, credential)

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        content_type: str | None = None,
        timeout: float = _REQUEST_SECONDS,
    ) -> tuple[int, Any]:
        """The status and the answer, decoded if it is JSON. Raises OSError if there is none."""
        kind = content_type or (
            "application/merge-patch+json" if method == "PATCH" else "application/json"
        )
        connection = http.client.HTTPSConnection(
            urlsplit(self.url).netloc, timeout=timeout, context=self._tls
        )
        try:
            content = None if body is None else json.dumps(body)
            connection.request(method, path, content, {"Content-Type": kind, "User-Agent": _NAME})
            response = connection.getresponse()
            text = response.read().decode(errors="replace")
        except http.client.HTTPException as error:
            raise ConnectionError(f"broken answer from the API server: {error!r}") from error
        finally:
            connection.close()
        is_json = response.headers.get_content_type() == "application/json"
        return response.status, json.loads(text) if is_json else text

    def call(
        self, method: str, path: str, body: object = None, content_type: str | None = None
    ) -> Any:
        """`request`, but an error status raises Refused."""
        status, answer = self.request(method, path, body, content_type)
        if status >= 400:
            raise Refused(status, answer)
        return answer

    def apply(self, manifest: Manifest) -> Any:
        """Server-side apply. The namespace is `default` unless the manifest has one."""
        path = f"{self.collection(manifest)}/{manifest['metadata']['name']}"
        query = f"?fieldManager={_NAME}&force=true"
        return self.call("PATCH", path + query, manifest, "application/apply-patch+yaml")

    def collection(self, manifest: Manifest) -> str:
        """The path under which `manifest` lives. Raises Refused if its kind is not served."""
        version, kind = manifest["apiVersion"], manifest["kind"]
        root = "/api/v1" if version == "v1" else f"/apis/{version}"
        if (version, kind) not in self._resources:
            for served in self.call("GET", root)["resources"]:
                if "/" not in served["name"]:
                    self._resources[version, served["kind"]] = served
        if (resource := self._resources.get((version, kind))) is None:
            raise Refused(404, f"the API server has no {kind} in {version}")
        if resource["namespaced"]:
            root += f"/namespaces/{manifest['metadata'].get('namespace', 'default')}"
        return f"{root}/{resource['name']}"

    def token(self, namespace: str, service_account: str) -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{service_account}/token"
        answer = self.call("POST", path, {"spec": {"expirationSeconds": _TOKEN_SECONDS}})
        return str(answer["status"]["token"])

    def write_account_kubeconfig(self, path: Path, namespace: str, service_account: str) -> Path:
        return write_kubeconfig(path, self.url, self.ca, self.token(namespace, service_account))
