"""What all Kubernetes objects have in common."""

from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec

Manifest = dict[str, Any]


class Kind(NamedTuple):
    """A kind of object, and where the API server keeps it."""

    api_version: str
    name: str
    plural: str

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        scope = ["namespaces", namespace] if namespace else []
        parts = [*scope, self.plural, *([] if name is None else [name])]
        if any(part in ("", ".", "..") for part in parts):
            raise ValueError(f"no {self.name} can be named {name!r} in namespace {namespace!r}")
        root = "/apis/" if self.group else "/api/"
        return root + "/".join([self.api_version, *(quote(part, safe=":") for part in parts)])


NODE = Kind("v1", "Node", "nodes")
POD = Kind("v1", "Pod", "pods")


class Key(NamedTuple):
    namespace: str
    """Empty for a cluster-scoped object."""
    name: str


class Metadata(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""


class Object(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """Subclasses declare only the fields that they need; the rest is never decoded or kept."""

    metadata: Metadata = Metadata()

    @property
    def key(self) -> Key:
        return Key(self.metadata.namespace, self.metadata.name)


def version_number(resource_version: str) -> int:
    """Resource versions of one kind are ordered as integers. 0 if this one is not a number."""
    return int(resource_version) if resource_version.isdecimal() else 0
