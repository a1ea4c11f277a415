"""The DaemonSet of a resource. It depends on the resource and the install, and on no history."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from accelplane_api.names import NAMESPACE
from accelplane_api.objects import Kind, Manifest
from accelplane_api.operator import rules
from accelplane_api.operator.containers import (
    ARCH,
    CONFINED,
    INIT_BUDGET,
    INIT_TYPE,
    KUBELET_SOCKETS,
    BusAccess,
    Container,
    Mount,
    our_server,
    overridden,
    volumes,
)
from accelplane_api.operator.family import Family, Init
from accelplane_api.operator.images import Images
from accelplane_api.operator.types import GROUP, Plugin, ProvisionedSpec, Spec

DAEMON_SET = Kind("apps/v1", "DaemonSet", "daemonsets")
OWNER_LABEL = f"{GROUP}/name"
DIGEST_ANNOTATION = f"{GROUP}/spec-digest"
UPDATE_STRATEGY = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}


class Install(NamedTuple):
    namespace: str = NAMESPACE
    images: Images = Images()
    pull_secret: str = ""
    bus: BusAccess = BusAccess()


def daemon_set_name(family: Family[Any], resource_name: str) -> str:
    return _fitted(f"{family.app}-{resource_name}", 253)


def pod_labels(family: Family[Any], resource_name: str) -> dict[str, str]:
    return {"app": family.app, OWNER_LABEL: _fitted(resource_name, 63)}


def daemon_set(
    family: Family[Any],
    plugin: Plugin[Spec],
    install: Install,
    *,
    name: str | None = None,
    selector: Manifest | None = None,
) -> Manifest:
    """A DaemonSet that exists passes its `name` and `selector`, as neither can change."""
    labels = pod_labels(family, plugin.metadata.name)
    selector = selector or {"matchLabels": labels}
    spec = {
        "selector": selector,
        "updateStrategy": UPDATE_STRATEGY,
        "template": {
            "metadata": {"labels": labels | selector.get("matchLabels", {})},
            "spec": pod_spec(family, family.spec_of(plugin), install),
        },
    }
    owner = {
        "apiVersion": family.kind.api_version,
        "kind": family.kind.name,
        "name": plugin.metadata.name,
        "uid": plugin.metadata.uid,
        "controller": True,
        "blockOwnerDeletion": True,
    }
    return {
        "apiVersion": DAEMON_SET.api_version,
        "kind": DAEMON_SET.name,
        "metadata": {
            "name": name or daemon_set_name(family, plugin.metadata.name),
            "namespace": install.namespace,
            "labels": labels,
            "annotations": {DIGEST_ANNOTATION: _digest(msgspec.json.encode(spec, order="sorted"))},
            "ownerReferences": [owner],
        },
        "spec": spec,
    }


def node_selector(family: Family[Any], spec: Spec) -> dict[str, str]:
    return {**family.always_selects, **(spec.node_selector or ARCH)}


def pod_spec(family: Family[Any], spec: Spec, install: Install) -> Manifest:
    """For a spec that `rules.refusal` has passed."""
    if rules.lacks_manager(spec, install.images):
        spec = msgspec.structs.replace(spec, resource_manager=False)
    plugin = _plugin(family, spec, install)
    inits = list(_inits(family, family.init, spec, install.images)) if family.init else []
    account = family.account_for(spec)
    optional = {
        "tolerations": msgspec.to_builtins(list(spec.tolerations)),
        "imagePullSecrets": install.pull_secret and [{"name": install.pull_secret}],
        "initContainers": [each.manifest() for each in inits],
    }
    return {
        # Always named: once it has been set, leaving it out would keep the old account.
        "serviceAccountName": account.name if account else "default",
        "automountServiceAccountToken": account is not None,
        "nodeSelector": node_selector(family, spec),
        **{key: value for key, value in optional.items() if value},
        "containers": [plugin.manifest()],
        "volumes": volumes([plugin, *inits]),
    }


def _plugin(family: Family[Any], spec: Spec, install: Install) -> Container:
    args = ("-v", str(spec.log_level), *family.args(spec))
    if install.images.is_ours(spec.image):
        image = spec.image or install.images.ours
        server = our_server(family.app, image, ("plugin", family.name), install.bus)
        return server._replace(
            args=(*args, *server.args),
            env=(*server.env, *family.our_env(spec)),
            mounts=(*server.mounts, *family.our_mounts(spec)),
            resources=overridden(server.resources, spec.resources),
        )
    mounts = (*family.mounts(spec), KUBELET_SOCKETS)
    covers_dev = any(mount.path == "/dev" for mount in mounts)  # the usual place is then read-only
    other = {"terminationMessagePath": "/tmp/termination-log"} if covers_dev else {}
    resources = overridden(family.resources, spec.resources)
    return Container(family.app, spec.image, CONFINED, resources, mounts, args, family.env, other)


def _inits(family: Family[Any], init: Init[Any], spec: Spec, images: Images) -> Iterator[Container]:
    def container(name: str, image: str, mounts: tuple[Mount, ...]) -> Container:
        security = init.security | {"seLinuxOptions": {"type": INIT_TYPE}}
        return Container(name, image, security, INIT_BUDGET, mounts, env=tuple(init.env(spec)))

    def provision(base: Container, *more: str) -> Container:
        with_args = base._replace(args=(*init.our_args(spec), *more))
        return with_args.running_ours("provision", family.name)

    default = rules.defaults(family, spec, images).get("initImage", "")
    image = rules.init_image(spec) or images.upgraded(default)
    inputs = (*init.scratch, *_config(family, init, spec))
    if image and images.is_ours(image):
        if init.our_mounts is not None:
            yield provision(container(init.name, image, (*init.our_mounts, *inputs)))
        return
    if image:
        yield container(init.name, image, (*init.mounts, *inputs))
    if init.prerequisite is not None and init.our_mounts and images.is_ours(spec.image):
        own = container("provision", spec.image or images.ours, init.our_mounts)
        yield provision(own, *init.prerequisite)


def _config(family: Family[Any], init: Init[Any], spec: Spec) -> Iterator[Mount]:
    if isinstance(spec, ProvisionedSpec) and spec.provisioning_config:
        source = {"configMap": {"name": spec.provisioning_config, "defaultMode": init.config_mode}}
        yield Mount(f"intel-{family.name}-config-volume", init.config_dir, source, writable=True)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _fitted(name: str, longest: int) -> str:
    if len(name) <= longest:
        return name
    return f"{name[: longest - 17].rstrip('.-')}-{_digest(name.encode())}"
