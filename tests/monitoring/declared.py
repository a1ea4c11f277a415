"""The log events and metrics that the source declares, read from its syntax."""

import ast
from typing import NamedTuple

from tests.monitoring.shipped import ROOT

LEVELS = ("debug", "info", "warning", "error")
NOT_FIELDS = {"exc_info", None}


class Event(NamedTuple):
    levels: set
    fields: set
    """Those that a call names; others may come by `**` or from the context."""
    place: str


class Metric(NamedTuple):
    kind: str
    labels: list
    description: str


class Source:
    """`events` and `metrics` by name, and in `hidden` the places where a name is no literal."""

    def __init__(self):
        self.events, self.metrics, self.hidden = {}, {}, []
        for path in sorted((*ROOT.glob("libs/**/*.py"), *ROOT.glob("services/**/*.py"))):
            nodes = list(ast.walk(ast.parse(path.read_text())))
            self._values = {
                node.targets[0].id: node.value
                for node in nodes
                if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
            }
            for node in nodes:
                if isinstance(node, ast.Call):
                    self._read(node, f"{path.relative_to(ROOT)}:{node.lineno}")

    def _read(self, call, place):
        for function in self._options(call.func):
            if not isinstance(function, ast.Attribute):
                continue
            method, owner = function.attr, ast.unparse(function.value)
            if method in LEVELS and owner == "log":
                self._event(call, [method], call.args[0], place)
            elif method == "report" and owner.endswith("bus"):
                self._event(call, self._texts(call.args[0]), call.args[1], place)
            elif method in ("counter", "gauge", "histogram") and owner.endswith("metrics"):
                name, description, *rest = call.args
                labels = ast.literal_eval(self._options(rest[0])[0]) if rest else []
                metric = Metric(method, list(labels), description.value)
                self.metrics[f"accelplane_{name.value}"] = metric

    def _event(self, call, levels, name_node, place):
        if not (names := self._texts(name_node)):
            self.hidden.append(place)
        for name in names:
            event = self.events.setdefault(name, Event(set(), set(), place))
            event.levels.update(levels)
            event.fields.update({each.arg for each in call.keywords} - NOT_FIELDS)

    def _options(self, node):
        """What an expression may be, looking through one variable and any `if`."""
        node = self._values.get(node.id, node) if isinstance(node, ast.Name) else node
        return _branches(node)

    def _texts(self, node):
        return [each.value for each in self._options(node) if isinstance(each, ast.Constant)]


def _branches(node):
    return _branches(node.body) + _branches(node.orelse) if isinstance(node, ast.IfExp) else [node]
