"""How the API server is told to call the webhook."""

import base64

from accelplane_api.names import FPGA_DOMAIN, SGX_DOMAIN
from accelplane_api.objects import Manifest

FPGA_ROUTE = "/pods"
SGX_ROUTE = "/mutate--v1-pod"


def webhook_configurations(url: str, ca_pem: bytes | str) -> list[Manifest]:
    """For a webhook served at `url`, with a certificate from that CA."""
    ca_bundle = base64.b64encode(ca_pem.encode() if isinstance(ca_pem, str) else ca_pem).decode()
    hooks = [
        _pod_hook(f"{family}.mutator.webhooks.intel.com", domain)
        | {"clientConfig": {"url": url.rstrip("/") + route, "caBundle": ca_bundle}}
        for family, domain, route in (
            ("fpga", FPGA_DOMAIN, FPGA_ROUTE),
            ("sgx", SGX_DOMAIN, SGX_ROUTE),
        )
    ]
    return [
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": "accelplane"},
            "webhooks": hooks,
        }
    ]


def _pod_hook(name: str, domain: str) -> Manifest:
    """Only pods that name the domain are sent, so failing closed never touches other pods."""
    return {
        "name": name,
        "admissionReviewVersions": ["v1"],
        "rules": [
            {
                "apiGroups": [""],
                "apiVersions": ["v1"],
                "resources": ["pods"],
                "operations": ["CREATE"],
            }
        ],
        "matchConditions": [{"name": "asks-for-our-resources", "expression": _asks_for(domain)}],
        "failurePolicy": "Fail",
        "reinvocationPolicy": "IfNeeded",
        "sideEffects": "None",
        "timeoutSeconds": 10,
    }


def _asks_for(domain: str) -> str:
    names_it = " || ".join(
        f"has(c.resources.{part}) && c.resources.{part}.exists(k, k.startsWith('{domain}/'))"
        for part in ("limits", "requests")
    )
    return " || ".join(
        f"has(object.spec.{part}) && object.spec.{part}.exists(c, has(c.resources) && ({names_it}))"
        for part in ("containers", "initContainers")
    )
