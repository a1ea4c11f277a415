"""Manifests with holes in them. `fill` fills them here, and a Helm chart leaves that to Helm."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from accelplane_api.objects import Manifest

SLOT = re.compile("\0([^\0]+)\0")
RELEASE_NAMESPACE = "releaseNamespace"
"""Not a value, but where Helm keeps its record of the install. Other methods have none."""


def slot(path: str) -> str:
    """Alone, it stands for the value at that path. Inside longer text, for that value's text."""
    return f"\0{path}\0"


def helm_value(path: str) -> str:
    if path == RELEASE_NAMESPACE:
        return ".Release.Namespace"
    if first := re.fullmatch(r"(.+)\.0(\..+)", path):
        return f"(first .Values.{first[1]}){first[2]}"
    return f".Values.{path}"


def look_up(values: Manifest, path: str) -> Any:
    found: Any = values
    for key in path.split("."):
        found = found[0] if key == "0" else found.get(key)
    return found


@dataclass(frozen=True)
class Condition:
    helm: str
    holds: Callable[[Manifest], bool]

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(
            f"(and {self.helm} {other.helm})", lambda v: self.holds(v) and other.holds(v)
        )

    def __or__(self, other: "Condition") -> "Condition":
        return Condition(
            f"(or {self.helm} {other.helm})", lambda v: self.holds(v) or other.holds(v)
        )

    def __invert__(self) -> "Condition":
        return Condition(f"(not {self.helm})", lambda v: not self.holds(v))


def given(path: str) -> Condition:
    """The value is neither false nor empty."""
    return Condition(helm_value(path), lambda v: bool(look_up(v, path)))


def equals(path: str, word: str) -> Condition:
    return Condition(f'(eq {helm_value(path)} "{word}")', lambda v: look_up(v, path) == word)


def same(path: str, other: str) -> Condition:
    helm = f"(eq {helm_value(path)} {helm_value(other)})"
    return Condition(helm, lambda v: look_up(v, path) == look_up(v, other))


@dataclass(frozen=True)
class When:
    """A list's item, or a key's value, that is there only under a condition."""

    condition: Condition
    value: object


@dataclass(frozen=True)
class Each:
    """In a list: all the items of the list at `path`."""

    path: str


@dataclass(frozen=True)
class AsJson:
    """The value at `path` as text."""

    path: str
    for_variable: bool = False
    """Keeps the kubelet from expanding `$(NAME)` in it."""


def optional(path: str) -> When:
    return When(given(path), slot(path))


def only(condition: Condition, items: list[Any]) -> list[When]:
    return [When(condition, item) for item in items]


def fill(node: object, values: Manifest) -> Any:
    match node:
        case dict():
            return {key: each for key, item in node.items() for each in _filled(item, values)}
        case list():
            return [each for item in node for each in _filled(item, values)]
        case AsJson():
            text = json.dumps(look_up(values, node.path), sort_keys=True, separators=(",", ":"))
            return text.replace("$", "$$") if node.for_variable else text
        case str() if whole := SLOT.fullmatch(node):
            return look_up(values, whole[1])
        case str():
            return SLOT.sub(lambda found: look_up(values, found[1]), node)
    return node


def _filled(node: object, values: Manifest) -> Iterator[Any]:
    if isinstance(node, Each):
        yield from look_up(values, node.path)
    elif not isinstance(node, When):
        yield fill(node, values)
    elif node.condition.holds(values):
        yield from _filled(node.value, values)
