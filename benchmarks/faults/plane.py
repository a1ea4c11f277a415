"""The real control plane, with an API server that can be restarted and an etcd to compact."""

import base64

from accelplane_runtime.pki import Credential
from accelplane_sim.access import Admin
from accelplane_sim.control_plane import ControlPlane
from accelplane_sim.programs import find_programs
from tests.support.proxy import TcpProxy

API_SERVER = "kube-apiserver"
_PROGRESS = "experimental-watch-progress-notify-interval"
_FLAGS = {
    API_SERVER: {"audit-log-maxsize": 9999},  # it is read as it grows, so it must not be rotated
    # The others have nothing to do here but list every kind again after each fault.
    "kube-controller-manager": {"controllers": "serviceaccount,nodelifecycle,podgc"},
}


class Plane(ControlPlane):
    def __init__(self, directory, cleanup):
        super().__init__(directory, find_programs(), flags=_FLAGS)
        self._cleanup = cleanup
        self._started_with = {}

    def start_api_server(self):
        self._spawn(API_SERVER, self._started_with[API_SERVER])

    def is_ready(self):
        try:
            return self.admin.request("GET", "/readyz", timeout=5)[0] == 200
        except OSError:
            return False

    def compact(self):
        """Discard etcd's history while the API server is away, so that its watches cannot resume.

        A watch that stays connected never notices a compaction.
        """
        self._etcd_link.hold()
        self._etcd_link.cut()
        try:
            scratch = {"key": base64.b64encode(b"/scratch").decode()}
            for _ in range(3):
                revision = self._etcd.call("POST", "/v3/kv/put", scratch)["header"]["revision"]
            self._etcd.call("POST", "/v3/kv/compaction", {"revision": revision, "physical": True})
        finally:
            self._etcd_link.release()

    def _spawn(self, name, flags):
        if _PROGRESS in flags:  # each of some sixty watches sends one through our proxy
            flags = {**flags, _PROGRESS: "1s"}
        self._started_with[name] = flags
        super()._spawn(name, flags)

    def _start_etcd(self, client_port, peer_port):
        flags = super()._start_etcd(client_port, peer_port)
        ca, *pair = (flags[f"etcd-{name}file"].read_bytes() for name in ("ca", "cert", "key"))
        self._etcd = Admin(flags["etcd-servers"], ca, Credential(*pair))
        self._etcd_link = self._cleanup.enter_context(TcpProxy(flags["etcd-servers"]))
        return {**flags, "etcd-servers": self._etcd_link.url}
