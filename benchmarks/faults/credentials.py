"""The services' tokens and certificates. Each rotation ends with the old one worthless."""

import itertools
import ssl
import time
import urllib.error
import urllib.request

from accelplane_api import manifests
from accelplane_api.names import NAMESPACE
from accelplane_runtime.pki import Authority, write_private
from accelplane_sim.access import Refused, write_kubeconfig
from accelplane_sim.ports import LOOPBACK
from tests.support.waiting import wait_for

_SECRETS = f"/api/v1/namespaces/{NAMESPACE}/secrets"


def _insist(call, *args):
    """The API server may be just back from a fault."""

    def attempt():
        try:
            return call(*args)
        except (OSError, Refused):
            return None

    return wait_for(attempt, f"the API server to take {args}", interval=0.3)


class Tokens:
    """Each token is bound to a Secret, and deleting the Secret revokes it."""

    def __init__(self, admin):
        self._admin = admin
        self._serial = itertools.count()
        self._current = {}
        self.revoked = []

    def issue(self, kubeconfig, account, url):
        secret = {"apiVersion": "v1", "kind": "Secret", "name": f"token-{next(self._serial)}"}
        metadata = {"name": secret["name"], "namespace": NAMESPACE}
        _insist(self._admin.apply, {"apiVersion": "v1", "kind": "Secret", "metadata": metadata})
        path = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{account}/token"
        request = {"spec": {"expirationSeconds": 7 * 24 * 3600, "boundObjectRef": secret}}
        token = _insist(self._admin.call, "POST", path, request)["status"]["token"]
        write_kubeconfig(kubeconfig, url, self._admin.ca, token)
        old = self._current.get(kubeconfig)
        self._current[kubeconfig] = secret["name"], token
        if old:
            _insist(lambda: self._admin.request("DELETE", f"{_SECRETS}/{old[0]}")[0] in (200, 404))
            self.revoked.append(old[1])

    def is_refused(self, token):
        """The API server goes on trusting a token for up to 10 s."""
        request = urllib.request.Request(
            f"{self._admin.url}/api", headers={"Authorization": f"Bearer {token}"}
        )
        tls = ssl.create_default_context(cadata=self._admin.ca.decode())
        try:
            urllib.request.urlopen(request, context=tls, timeout=10).close()
        except urllib.error.HTTPError as error:
            with error:
                return error.status == 401
        return False


class WebhookCertificate:
    """`ca_file` holds the one CA that callers trust."""

    def __init__(self, admin, directory, url):
        self._admin = admin
        self._url = url
        self.directory = directory
        self.ca_file = directory / "ca.crt"

    def issue(self):
        """From a new CA, which is trusted beside the old one until the files are replaced."""
        authority = Authority.create(f"webhook-{time.monotonic_ns()}")
        if self.ca_file.exists():
            self._trust(self.ca_file.read_bytes() + authority.certificate)
        authority.issue("webhook", hosts=[LOOPBACK]).write(self.directory)
        self._trust(authority.certificate)

    def _trust(self, bundle):
        write_private(self.ca_file, bundle)
        for manifest in manifests.webhook_configurations(self._url, bundle):
            _insist(self._admin.apply, manifest)


def issue_bus_certificate(directory):
    """A new CA, and one pair from it for the server and its clients."""
    authority = Authority.create("bus")
    authority.issue("bus", hosts=[LOOPBACK]).write(directory)
    write_private(directory / "ca.crt", authority.certificate)
