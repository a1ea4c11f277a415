"""The pods and mappings in a file that is meant for `kubectl apply`."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from accelplane_api.objects import Manifest
from accelplane_runtime.documents import MAX_BYTES, parse_document, read_bytes
from accelplane_runtime.errors import UserError

MAX_OBJECTS = 500
_Shape = TypeVar("_Shape")
_SEPARATOR = re.compile(r"^---(?=\s|$)", re.MULTILINE)
_TEMPLATE = ("spec", "template")
_POD_AT = {
    "Pod": (),
    "PodTemplate": ("template",),
    "CronJob": ("spec", "jobTemplate", *_TEMPLATE),
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "Job"), _TEMPLATE),
    **dict.fromkeys(("ReplicaSet", "ReplicationController"), _TEMPLATE),
}


class _Names(msgspec.Struct, frozen=True, rename="camel"):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""


class Entry(NamedTuple):
    """One object of the file."""

    source: str
    kind: str
    namespace: str
    name: str
    content: Manifest

    @property
    def pod(self) -> Manifest | None:
        """Itself, or its template, if it is of a kind that has one."""
        if self.kind not in _POD_AT:
            return None
        found: Any = self.content
        for key in (*_POD_AT[self.kind], "spec"):
            pod, found = found, found.get(key)
            if not isinstance(found, dict):
                raise UserError(f"{self.source}: {self.kind} {self.name} has no {key}; add it")
        metadata = self.shaped(pod.get("metadata", {}), dict[str, Any])
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": found}

    def shaped(self, value: object, shape: type[_Shape]) -> _Shape:
        try:
            return msgspec.convert(value, shape)
        except msgspec.ValidationError as error:
            raise UserError(
                f"{self.source}: {self.kind} {self.name} is malformed: {error}; correct that field"
            ) from None


def read_entries(file: str, namespace: str) -> list[Entry]:
    """`file` may be `-`. An object that names no namespace is in `namespace`."""
    source = "standard input" if file == "-" else file
    content = sys.stdin.buffer.read(MAX_BYTES + 1) if file == "-" else read_bytes(Path(file))
    if len(content) > MAX_BYTES:
        raise UserError(f"{source} is over the limit of {MAX_BYTES} bytes; give it in parts")
    entries = []
    for document in _documents(content, source):
        whole = Entry(source, str(document.get("kind", "")), namespace, "", document)
        is_list = whole.kind.endswith("List")
        items = whole.shaped(document.get("items", []), list[Manifest]) if is_list else [document]
        for item in items:
            names = whole.shaped(item.get("metadata", {}), _Names)
            name, kind = names.name or names.generate_name, str(item.get("kind", ""))
            entries.append(Entry(source, kind, names.namespace or namespace, name, item))
    _require_few(len(entries), source)
    return entries


def _documents(content: bytes, source: str) -> Iterator[Manifest]:
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeError:
        raise UserError(f"{source} is not plain text; save it as YAML in UTF-8") from None
    pieces = _SEPARATOR.split(text.replace("\r\n", "\n").replace("\r", "\n"))
    _require_few(len(pieces) - 1, source)
    lines_above = 0
    for piece in pieces:  # the blank lines keep the numbers in an error true
        document = parse_document(("\n" * lines_above + piece).encode(), Manifest, source)
        yield _without_nulls(document)
        lines_above += piece.count("\n")


def _require_few(objects: int, source: str) -> None:
    if objects > MAX_OBJECTS:
        raise UserError(f"{source} is over the limit of {MAX_OBJECTS} objects; give it in parts")


def _without_nulls(value: Any) -> Any:
    """To Kubernetes, a key with nothing under it is not there."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
