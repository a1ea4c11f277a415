"""The webhook's objects, with a certificate of its own making or of cert-manager's."""

from accelplane_api.install.names import (
    REGISTRATION,
    WEBHOOK,
    WEBHOOK_AUTHORITY,
    WEBHOOK_PORT,
    service_hosts,
)
from accelplane_api.install.parts import (
    NAMESPACE,
    OWN_NAMESPACE,
    PLUGIN_IMAGE,
    Extras,
    bus_client,
    deployment,
    in_memory,
    namespaced,
    own_secrets,
    selector,
    server,
    service,
)
from accelplane_api.install.template import When, given, only, slot
from accelplane_api.manifests import webhook_configurations
from accelplane_api.manifests.rbac import rule
from accelplane_api.objects import Manifest
from accelplane_api.operator.shared import RBAC, Account

CERT_VOLUME = "certificate"
_CERT_DIR = "/tmp/k8s-webhook-server/serving-certs"  # the webhook's default, and OLM's choice
_CERT_MANAGER = given("webhook.certManager")
_ISSUED = f"{WEBHOOK}-tls"


def webhook() -> list[object]:
    args: list[object] = [When(~_CERT_MANAGER, f"--cert-secret={WEBHOOK_AUTHORITY}")]
    container = server("webhook", ["accelplane", "webhook"], args, {"https": WEBHOOK_PORT})
    # The API server goes on calling a pod for a moment after it is told to stop.
    container["lifecycle"] = {"preStop": {"sleep": {"seconds": 5}}}
    own = Extras(
        env=[OWN_NAMESPACE, PLUGIN_IMAGE],
        mounts=[{"name": CERT_VOLUME, "mountPath": _CERT_DIR}],
        volumes=[
            When(~_CERT_MANAGER, in_memory(CERT_VOLUME)),
            When(_CERT_MANAGER, {"name": CERT_VOLUME, "secret": {"secretName": _ISSUED}}),
        ],
    )
    budget = {
        "maxUnavailable": 1,
        "unhealthyPodEvictionPolicy": "AlwaysAllow",
        "selector": {"matchLabels": selector("webhook")},
    }
    return [
        *only(~_CERT_MANAGER, _own_certificate()),
        *only(_CERT_MANAGER, _cert_manager()),
        service("webhook", "https", 443),
        deployment(
            "webhook",
            container,
            [own, bus_client("webhook")],
            replicas=slot("webhook.replicas"),
            strategy={"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
        ),
        namespaced("policy/v1", "PodDisruptionBudget", WEBHOOK, spec=budget),
        *_registrations(),
    ]


def _registrations() -> list[Manifest]:
    """With no `caBundle`, so that applying them again leaves the one that is there."""
    registrations = webhook_configurations("", b"")
    injection = {"cert-manager.io/inject-ca-from": f"{NAMESPACE}/{_ISSUED}"}
    for registration in registrations:
        registration["metadata"]["annotations"] = When(_CERT_MANAGER, injection)
        for hook in registration["webhooks"]:
            target = {"name": WEBHOOK, "namespace": NAMESPACE, "path": hook["clientConfig"]["url"]}
            hook["clientConfig"] = {"service": target}
    return registrations


def _own_certificate() -> list[Manifest]:
    name = f"{WEBHOOK}-certificate"
    kinds = ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"]
    group = "admissionregistration.k8s.io"
    return [
        *own_secrets(name, WEBHOOK, [WEBHOOK_AUTHORITY]),
        {
            "apiVersion": f"{RBAC}/v1",
            "kind": "ClusterRole",
            "metadata": {"name": name},
            "rules": [rule(group, kinds, "list", "watch", "patch", names=[REGISTRATION])],
        },
        Account(WEBHOOK, name, name).role_binding(NAMESPACE),
    ]


def _cert_manager() -> list[Manifest]:
    """By way of an authority, so that a renewal does not have to change the `caBundle`."""

    def made(kind: str, name: str, **spec: object) -> Manifest:
        return namespaced("cert-manager.io/v1", kind, name, spec=spec)

    root, authority = f"{WEBHOOK}-self-signed", f"{WEBHOOK}-issuer"
    return [
        made("Issuer", root, selfSigned={}),
        made(
            "Certificate",
            authority,
            isCA=True,
            commonName=authority,
            duration="87600h",
            privateKey={"algorithm": "ECDSA", "rotationPolicy": "Never"},
            secretName=authority,
            issuerRef={"name": root},
        ),
        made("Issuer", authority, ca={"secretName": authority}),
        made(
            "Certificate",
            _ISSUED,
            dnsNames=list(service_hosts(WEBHOOK, NAMESPACE)),
            privateKey={"algorithm": "ECDSA"},
            secretName=_ISSUED,
            issuerRef={"name": authority},
        ),
    ]
