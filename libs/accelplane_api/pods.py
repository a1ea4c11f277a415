"""The parts of a pod that admission reads. Everything else is never decoded, so never changed."""

from collections.abc import Iterator

import msgspec

from accelplane_api.quantity import Quantity


class _Part(msgspec.Struct, frozen=True, kw_only=True, rename="camel", gc=False):
    pass


class EnvVar(_Part, frozen=True):
    name: str = ""
    value: str | None = None
    value_from: object = None


class Resources(_Part, frozen=True):
    limits: dict[str, Quantity] | None = None
    requests: dict[str, Quantity] | None = None


class VolumeMount(_Part, frozen=True):
    mount_path: str = ""


class Container(_Part, frozen=True):
    name: str = ""
    resources: Resources | None = None
    env: list[EnvVar] | None = None
    volume_mounts: list[VolumeMount] | None = None
    restart_policy: str | None = None

    @property
    def limits(self) -> dict[str, Quantity]:
        return (self.resources and self.resources.limits) or {}

    @property
    def requests(self) -> dict[str, Quantity]:
        return (self.resources and self.resources.requests) or {}

    def resources_of(self, domain: str) -> list[str]:
        """Its limits' and requests' names under `domain`, in ascending order."""
        prefix = domain + "/"
        return sorted({key for key in (*self.limits, *self.requests) if key.startswith(prefix)})


class Volume(_Part, frozen=True):
    name: str = ""


class PodSpec(_Part, frozen=True):
    containers: list[Container] | None = None
    init_containers: list[Container] | None = None
    volumes: list[Volume] | None = None


class PodMetadata(_Part, frozen=True):
    name: str | None = None
    generate_name: str | None = None
    namespace: str | None = None
    uid: str | None = None
    annotations: dict[str, str] | None = None


class Pod(_Part, frozen=True):
    kind: str = "Pod"
    metadata: PodMetadata | None = None
    spec: PodSpec = PodSpec()

    def containers(self) -> Iterator[tuple[str, Container]]:
        """Containers, then init containers and sidecars, each with its JSON pointer."""
        for index, container in enumerate(self.spec.containers or ()):
            yield f"/spec/containers/{index}", container
        for index, container in enumerate(self.spec.init_containers or ()):
            yield f"/spec/initContainers/{index}", container

    def uses(self, domain: str) -> bool:
        return any(container.resources_of(domain) for _, container in self.containers())
