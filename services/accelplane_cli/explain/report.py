"""What `explain` concludes about one pod, and how that is printed."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

import msgspec

from accelplane_cli.remote.overview import DeviceRow, Row
from accelplane_cli.remote.terminal import Cell, Screen

_MOST_PER_CODE = 5


class Request(Row, frozen=True, kw_only=True):
    container: str
    asked: str | None
    """None for what admission adds."""
    resource: str
    amount: int


class Finding(Row, frozen=True, kw_only=True):
    code: str
    cause: str
    remedy: str
    node: str | None = None


class Explanation(msgspec.Struct, kw_only=True, rename="camel"):
    kind: str
    namespace: str
    name: str
    state: Literal["denied", "admitted", "pending", "starting", "rejected", "running", "ended"]
    node: str | None = None
    requests: list[Request] = []
    devices: list[DeviceRow] = []
    """Those that it holds."""
    fits: list[str] = []
    """Nodes that have free what it asks of us."""
    findings: list[Finding] = []
    notes: list[str] = []


def show(screen: Screen, explanation: Explanation) -> None:
    state = explanation.state + (f" on {explanation.node}" if explanation.node else "")
    screen.line(
        Cell(f"{explanation.kind} {explanation.namespace}/{explanation.name}: ", "bold"),
        Cell(state, "red" if explanation.findings else "green"),
    )
    for request in explanation.requests:
        asks = f"asks for {request.amount} of {request.asked}"
        if request.asked is None:
            asks = f"is also given {request.amount} of {request.resource}"
        elif request.asked != request.resource:
            asks += f", which becomes {request.resource}"
        screen.line(f"  Container {request.container} {asks}")
    for row in explanation.devices:
        where = f" ({row.pci_address})" if row.pci_address else ""
        screen.line(f"  It holds {row.device}{where}: {row.health}")
    _show_findings(screen, explanation.findings)
    if explanation.notes:
        screen.line()
    for text in explanation.notes:
        screen.line(Cell("Note: ", "dim"), text)


def _show_findings(screen: Screen, findings: Iterable[Finding]) -> None:
    """Causes that share a remedy stand together."""
    by_remedy: dict[str, list[Finding]] = {}
    seen = Counter[str]()
    for finding in findings:
        seen[finding.code] += 1
        if seen[finding.code] <= _MOST_PER_CODE:
            by_remedy.setdefault(finding.remedy, []).append(finding)
    for remedy, group in by_remedy.items():
        screen.line()
        for finding in group:
            screen.line(Cell("Cause:  ", "red"), finding.cause)
        screen.line(Cell("Remedy: ", "green"), remedy)
    if hidden := sum(max(0, count - _MOST_PER_CODE) for count in seen.values()):
        screen.line(f"Like causes left out: {hidden}. `-o json` has them all.")
