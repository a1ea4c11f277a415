"""Values as users give them: in a file, or with `--set`. Both are checked as Helm checks them."""

import functools
import json
import operator
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin

import msgspec
from msgspec import UNSET, UnsetType

from accelplane_agent.config import AgentConfig, plan_from
from accelplane_agent.plan import Selection
from accelplane_api.install.values import Agent, Values, defaults, merged
from accelplane_api.objects import Manifest
from accelplane_api.operator.images import parse_image
from accelplane_api.quantity import parse_quantity
from accelplane_runtime.documents import MAX_DEPTH, load_document, parse_document
from accelplane_runtime.errors import UserError


@functools.cache
def _partial(kind: Any) -> Any:
    """The same type, but a key that is left out stays out."""
    if get_origin(kind) in (Union, UnionType):
        return functools.reduce(operator.or_, map(_partial, get_args(kind)))
    if get_origin(kind) is list:
        return list[_partial(get_args(kind)[0])]  # type: ignore[misc]
    if hasattr(kind, "__metadata__"):
        return kind.copy_with((_partial(kind.__origin__),))
    if not (isinstance(kind, type) and issubclass(kind, msgspec.Struct)):
        return kind
    fields: list[Any] = []
    for each in msgspec.structs.fields(kind):
        whole: Any = AgentConfig if (kind, each.name) == (Agent, "config") else each.type
        inner = _partial(whole)
        fields.append(
            (each.name, inner) if each.required else (each.name, inner | UnsetType, UNSET)
        )
    return msgspec.defstruct(
        kind.__name__, fields, kw_only=True, rename="camel", forbid_unknown_fields=True
    )


def schema() -> Manifest:
    """In draft 7, which every Helm reads. `global` is what a parent chart passes down."""
    _, named = msgspec.json.schema_components(
        [_partial(Values)], ref_template="#/definitions/{name}"
    )
    root = named.pop("Values")
    root["properties"]["global"] = {"type": "object"}
    return {"$schema": "http://json-schema.org/draft-07/schema#", **root, "definitions": named}


def read_values(files: list[Path], assignments: list[str]) -> Manifest:
    """Later ones win. Raises UserError."""
    documents = [load_document(path, _partial(Values)) for path in files]
    documents += [parse_document(_as_document(a), _partial(Values), "--set") for a in assignments]
    values = functools.reduce(merged, map(msgspec.to_builtins, documents), defaults())
    _check(values)
    return values


def _as_document(assignment: str) -> bytes:
    """Every word is quoted, so that only its key's type can make it a number."""
    path, equals, text = assignment.partition("=")
    keys = [key.replace("\0", ".") for key in path.replace("\\.", "\0").split(".")]
    if not equals or not all(keys) or len(keys) > MAX_DEPTH:
        raise UserError(f"--set {assignment[:80]!r} is not KEY=VALUE; try webhook.replicas=3")
    value: object = text
    if text[:1] + text[-1:] in ("{}", "[]"):
        value = [word.strip() for word in text[1:-1].split(",") if word.strip()]
    for key in reversed(keys):
        value = {key: value}
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def _check(values: Manifest) -> None:
    """What a schema cannot say."""
    if parse_image(values["image"]) is None:
        raise UserError(f"{values['image']!r} is not an image; try example.com/accelplane:1.2.3")
    plan_from(msgspec.json.encode(values["agent"]["config"]), "agent.config", "", Selection())
    for role in ("agent", "webhook", "controller", "bus"):
        requests, limits = (values[role]["resources"][part] for part in ("requests", "limits"))
        for name in requests.keys() & limits.keys():
            try:
                if parse_quantity(str(requests[name])) > parse_quantity(str(limits[name])):
                    raise ValueError("the request is above the limit; set both")
            except ValueError as error:
                raise UserError(f"{role}.resources: {name}: {error}") from None
