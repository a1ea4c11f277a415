"""How `accelplane status`, `tail` and `explain` reach the controller, and who may.

The controller's Deployment needs:
- the flag `--viewer-listen=:8082` (`view.PORT`), and a bus;
- a TCP container port of that number, named `viewer` (`view.PORT_NAME`);
- pod labels that `viewer_service` is given as its selector. Every replica serves;
- under a NetworkPolicy, ingress to that port from the API server. Callers are checked there.

The account and the Role `accelplane-viewer`, which people are bound to, are part of `accounts`.
"""

from collections.abc import Mapping

from accelplane_api import view
from accelplane_api.objects import Manifest


def viewer_service(namespace: str, selector: Mapping[str, str]) -> Manifest:
    port = {"name": view.PORT_NAME, "port": view.PORT, "targetPort": view.PORT_NAME}
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": view.SERVICE, "namespace": namespace},
        "spec": {"selector": dict(selector), "ports": [port]},
    }
