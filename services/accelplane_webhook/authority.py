"""The webhook as its own authority: it issues its certificate and has the API server trust it."""

from pathlib import Path

import msgspec
from anyio.abc import TaskStatus

from accelplane_api.install.names import REGISTRATION, WEBHOOK, service_hosts
from accelplane_api.objects import Kind, Object
from accelplane_kube.certificates.keeper import Keeper, write_files
from accelplane_kube.certificates.order import BUNDLE, Data, Leaf
from accelplane_kube.client import STRATEGIC_PATCH, Api
from accelplane_runtime.logs import log
from accelplane_runtime.metrics import Metrics

_KINDS = [
    Kind("admissionregistration.k8s.io/v1", name, f"{name.lower()}s")
    for name in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
]


class _ClientConfig(msgspec.Struct, frozen=True, rename="camel"):
    ca_bundle: bytes = b""


class _Hook(msgspec.Struct, frozen=True, rename="camel"):
    name: str
    client_config: _ClientConfig


class _Registration(Object, frozen=True, kw_only=True):
    webhooks: tuple[_Hook, ...] = ()


async def keep_certificate(
    api: Api,
    namespace: str,
    secret: str,
    cert_dir: Path,
    metrics: Metrics,
    *,
    task_status: TaskStatus[None],
) -> None:
    """It has started once `cert_dir` holds a certificate."""
    leaf = Leaf("tls", WEBHOOK, service_hosts(WEBHOOK, namespace))
    keeper = Keeper(api, namespace, secret, (leaf,), metrics)
    informers = [keeper.follow(kind, _Registration, REGISTRATION) for kind in _KINDS]

    def use(data: Data) -> None:
        write_files(cert_dir, {name: data[name] for name in ("tls.crt", "tls.key")})

    async def distribute(data: Data) -> None:
        for informer in informers:
            for registration in list(informer.items.values()):
                await _set_bundle(api, informer.kind, registration, data[BUNDLE])

    await keeper.run(use, distribute, task_status=task_status)


async def _set_bundle(api: Api, kind: Kind, registration: _Registration, bundle: bytes) -> None:
    wanted = _ClientConfig(bundle)
    hooks = [_Hook(h.name, wanted) for h in registration.webhooks if h.client_config != wanted]
    if hooks:
        version = {"resourceVersion": registration.metadata.resource_version}
        patch = {"metadata": version, "webhooks": hooks}
        await api.send("PATCH", kind.path(name=REGISTRATION), patch, STRATEGIC_PATCH)
        log.info("certificate.bundle_set", kind=kind.name, name=REGISTRATION)
