"""The Helm chart. Its templates are the install's objects, with the holes in Helm's spelling."""

import json
from collections.abc import Iterator

import msgspec
from msgspec import inspect as kinds

from accelplane_api.install.profiles import groups
from accelplane_api.install.template import SLOT, AsJson, Each, When, helm_value
from accelplane_api.install.values import Values, defaults
from accelplane_api.objects import Manifest
from accelplane_cli.deploy.text import GENERATED, generated, to_yaml
from accelplane_cli.deploy.values import schema

OLDEST_KUBERNETES = "1.30.0"  # for `matchConditions`, and a `preStop` that sleeps
SUMMARY = "Intel accelerators (GPU, FPGA, QAT, SGX, DSA, IAA, DLB, NPU) for Kubernetes pods"
_GENERATED = "{{- /* " + GENERATED[2:-1] + " */}}\n"
_NOTES = """\
{{- if ne .Values.profile "crds" -}}
The pods are in the namespace {{ .Values.namespace }}:

  kubectl --namespace {{ .Values.namespace }} get pods

Once the agent runs on a node, `kubectl describe node` lists its devices under Allocatable.
{{- end }}
"""


def chart(version: str) -> dict[str, str]:
    about = {
        "apiVersion": "v2",
        "name": "accelplane",
        "description": SUMMARY,
        "version": version,
        "appVersion": version,
        "kubeVersion": f">={OLDEST_KUBERNETES}-0",
    }
    return {
        "Chart.yaml": generated(about),
        "values.yaml": GENERATED + _text(_described(kinds.type_info(Values), defaults())),
        "values.schema.json": msgspec.json.format(json.dumps(schema())) + "\n",
        "templates/NOTES.txt": _NOTES,
        **{
            f"templates/{name}.yaml": _GENERATED + _text(_documents(group))
            for name, group in groups().items()
        },
    }


def _text(lines: Iterator[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _described(struct: kinds.Type, values: Manifest) -> Iterator[str]:
    assert isinstance(struct, kinds.StructType)
    for field in struct.fields:
        kind, name = field.type, field.encode_name
        if isinstance(kind, kinds.Metadata):
            yield f"# {(kind.extra_json_schema or {})['description']}"
            kind = kind.type
        if isinstance(kind, kinds.StructType):
            yield f"{name}:"
            yield from (f"  {line}" for line in _described(kind, values[name]))
        else:
            yield from to_yaml({name: values[name]}).splitlines()


def _documents(node: object) -> Iterator[str]:
    if isinstance(node, When):
        yield from _conditional(node, _documents(node.value))
    elif isinstance(node, list):
        for item in node:
            yield from _documents(item)
    else:
        yield "---"
        yield from _block(node)


def _conditional(node: When, lines: Iterator[str]) -> Iterator[str]:
    yield f"{{{{- if {node.condition.helm} }}}}"
    yield from lines
    yield "{{- end }}"


def _block(node: object) -> Iterator[str]:
    assert isinstance(node, dict | list)
    for key, item in node.items() if isinstance(node, dict) else ((None, item) for item in node):
        yield from _entry(key, item)


def _entry(key: str | None, node: object) -> Iterator[str]:
    """A key with its value, or with no key an item of a list."""
    head = "-" if key is None else f"{key}:"
    if isinstance(node, When):
        yield from _conditional(node, _entry(key, node.value))
    elif isinstance(node, Each):
        yield from (f"{{{{- range {helm_value(node.path)} }}}}", "- {{ toJson . }}", "{{- end }}")
    elif not _has_holes(node):
        plain = to_yaml([node] if key is None else {key: node})
        yield from plain.replace("{{", '{{ "{{" }}').splitlines()
    elif isinstance(node, AsJson | str):
        yield f"{head} {{{{ {_expression(node)} | toJson }}}}"  # so text stays text
    else:
        first, *rest = _block(node)
        on_one_line = key is None and not first.startswith("{{")
        yield from [f"- {first}"] if on_one_line else [head, f"  {first}"]
        yield from (f"  {line}" for line in rest)


def _expression(node: AsJson | str) -> str:
    if isinstance(node, AsJson):
        return f"toJson {helm_value(node.path)}" + ' | replace "$" "$$"' * node.for_variable
    if whole := SLOT.fullmatch(node):
        return helm_value(whole[1])
    parts = enumerate(SLOT.split(node))
    return "print " + " ".join(helm_value(p) if n % 2 else json.dumps(p) for n, p in parts if p)


def _has_holes(node: object) -> bool:
    if isinstance(node, dict | list):
        return any(map(_has_holes, node.values() if isinstance(node, dict) else node))
    return isinstance(node, When | Each | AsJson) or (isinstance(node, str) and "\0" in node)
