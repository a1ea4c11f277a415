"""YAML that Kubernetes and Helm read as it is meant."""

import re
from collections.abc import Iterable

import yaml

GENERATED = "# Written by `make deploy` from libs/accelplane_api/install. Do not edit.\n"
# Go's YAML takes more words for numbers and booleans than PyYAML does: 0880, 1e3, y.
_NOT_TEXT_TO_GO = re.compile(r"[-+.]?[0-9][0-9a-fA-FoOxX_.:+-]*|[yYnN]")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    style = "|" if "\n" in text else '"' if _NOT_TEXT_TO_GO.fullmatch(text) else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def to_yaml(document: object) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=1 << 30)


def documents(objects: Iterable[object]) -> str:
    return "---\n".join(map(to_yaml, objects))


def generated(*objects: object) -> str:
    return GENERATED + documents(objects)
