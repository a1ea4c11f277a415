"""accel-config templates: JSON in which every capital X stands for a device's number."""

import json
import re
from collections.abc import Iterator
from typing import Any

from accelplane_devices.provision.run import Failure

Part = dict[str, Any]
"""A device, group, work queue or engine. Its `dev` is its name in sysfs."""

PREFIXES = {"dsa": "dsa", "iaa": "iax"}
_MAX_DEPTH = 8
_PART_NAME = re.compile(r"(dsa|iax)([0-9]{1,9})|(?:group|wq|engine)([0-9]{1,9})\.[0-9]{1,9}")
# accel-config's parser allows comments and trailing commas. Strings match so as to be kept.
_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*+[]}])")


def built_in(family: str) -> str:
    """Four groups, each with one engine and one dedicated queue for a user-space program."""

    def group(index: int) -> Part:
        queue = {
            "dev": f"wqX.{index}",
            "group_id": index,
            "mode": "dedicated",
            "type": "user",
            "driver_name": "user",
            "size": 16,
            "priority": 10,
        }
        if family == "dsa":  # DPDK takes only queues whose names begin with dpdk_
            queue |= {"name": f"dpdk_X{index}", "block_on_fault": 1}
        else:
            queue |= {"name": f"iaxX{index}", "max_transfer_size": 4 * 1024 * 1024}
        engine = {"dev": f"engineX.{index}", "group_id": index}
        return {
            "dev": f"groupX.{index}",
            "grouped_workqueues": [queue],
            "grouped_engines": [engine],
        }

    return json.dumps([{"dev": f"{PREFIXES[family]}X", "groups": list(map(group, range(4)))}])


def for_device(source: str, template: str, prefix: str, number: int) -> Part | None:
    """The template's entry for one device; None if it only names others of its kind."""
    entries = _decode(source, template.replace("X", str(number)))
    if not (isinstance(entries, list) and entries and all(isinstance(e, dict) for e in entries)):
        raise Failure(f"{source} is not a list of devices", "see `accel-config save-config`")
    for entry in entries:
        _check(source, entry)
    if not any(entry["dev"].startswith(prefix) for entry in entries):
        raise Failure(f"{source} has no {prefix} device", f'name it "{prefix}X"')
    return next((entry for entry in entries if entry["dev"] == f"{prefix}{number}"), None)


def parts(part: Part, depth: int = 0) -> Iterator[Part]:
    """`part` and everything in it."""
    if depth > _MAX_DEPTH:
        raise Failure(f"the template is nested more than {_MAX_DEPTH} deep", "flatten it")
    yield part
    for value in part.values():
        for inner in value if isinstance(value, list) else ():
            if isinstance(inner, dict):
                yield from parts(inner, depth + 1)


def render(part: Part) -> str:
    """accel-config applies a key to the last `dev` that it saw, and refuses an empty list."""

    def in_order(part: Part) -> Part:
        plain = {key: value for key, value in part.items() if not isinstance(value, list)}
        lists = {
            key: [in_order(inner) for inner in value]
            for key, value in part.items()
            if isinstance(value, list) and value and all(isinstance(v, dict) for v in value)
        }
        return {"dev": part["dev"]} | plain | lists

    return json.dumps([in_order(part)], indent=2) + "\n"


def _decode(source: str, text: str) -> object:
    text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    try:
        return json.loads(_TRAILING_COMMA.sub(lambda found: found[1] or " ", text))
    except (ValueError, RecursionError) as error:
        raise Failure(f"{source} is not JSON: {error}", "correct the template") from None


def _check(source: str, device: Part) -> None:
    """Names become paths, and a part of another device would be configured on this one."""
    numbers = set()
    for part in parts(device):
        name = part.get("dev")
        found = _PART_NAME.fullmatch(name) if isinstance(name, str) else None
        if found is None or bool(found[1]) != (part is device):
            raise Failure(
                f'{source} has an entry whose "dev" is {str(name)[:80]!r}',
                "name devices dsaX or iaxX, and their parts groupX.0, wqX.0 and engineX.0",
            )
        if any(isinstance(value, dict) for value in part.values()):
            raise Failure(f"{source}: {name} holds an object outside a list", "put it in [ ]")
        numbers.add(found[2] or found[3])
    if len(numbers) > 1:
        raise Failure(
            f"{source}: {device['dev']} has parts of another device", "use X in all names"
        )
