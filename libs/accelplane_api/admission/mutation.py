"""What the pod mutations share: their result, their denials and the rule for amounts."""

from collections.abc import Sequence
from typing import Any

import msgspec

from accelplane_api.pods import Container
from accelplane_api.quantity import MAX_QUANTITY, parse_quantity

Operation = dict[str, Any]


class Mutation(msgspec.Struct):
    patch: list[Operation] = []
    warnings: list[str] = []
    summary: dict[str, object] = {}
    """Fields for the log line. Never anything from the pod's env."""


class Denied(Exception):
    """The message is for the person who made the request."""

    def __init__(self, message: str, *, resource: str | None = None, code: int = 400) -> None:
        super().__init__(message)
        self.message = message
        self.resource = resource
        self.code = code

    def in_container(self, container: Container) -> None:
        self.message = f"container {quoted(container.name)}: {self.message}"


def quoted(text: str) -> str:
    """A user's text inside a message: escaped, and no longer than any valid name."""
    return msgspec.json.encode(shortened(text)).decode()


def shortened(text: str) -> str:
    return text if len(text) <= 320 else text[:317] + "..."


def amount_of(container: Container, resource: str) -> int:
    """A whole number, 0 or more, that the limit and any request agree on. Raises Denied."""
    name = quoted(resource)
    given = container.limits.get(resource)
    try:
        limit = None if given is None else parse_quantity(given)
        request = container.requests.get(resource)
        agree = request is None or parse_quantity(request) == limit
    except ValueError as error:
        raise Denied(f"{name}: {error}", resource=resource) from None
    if limit is None or not agree:
        problem = (
            f"'limits' and 'requests' for {name} must be equal as extended resources cannot be "
            "overcommitted; set only the limit"
        )
    elif limit.denominator != 1:
        problem = f"resource quantity isn't of integral type for {name}; ask for a whole number"
    elif not 0 <= limit <= MAX_QUANTITY:
        problem = f"resource quantity for {name} must be between 0 and {MAX_QUANTITY}"
    else:
        return int(limit)
    raise Denied(problem, resource=resource)


def pointer(parent: str, key: str) -> str:
    return f"{parent}/{key.replace('~', '~0').replace('/', '~1')}"


def add(path: str, value: object) -> Operation:
    """In an object, this also replaces what is there."""
    return {"op": "add", "path": path, "value": value}


def remove(path: str) -> Operation:
    return {"op": "remove", "path": path}


def append(path: str, existing: Sequence[object] | None, value: object) -> Operation:
    return add(f"{path}/-", value) if existing else add(path, [value])


def set_amounts(path: str, container: Container, amounts: dict[str, int]) -> list[Operation]:
    """Make the limits and requests of the container at `path` hold `amounts`."""
    patch = []
    for part, present in (("limits", container.limits), ("requests", container.requests)):
        where = f"{path}/resources/{part}"
        missing = {
            resource: str(amount)
            for resource, amount in amounts.items()
            if resource not in present or parse_quantity(present[resource]) != amount
        }
        if present:
            patch += [add(pointer(where, resource), text) for resource, text in missing.items()]
        elif missing:
            patch.append(add(where, missing))
    return patch
