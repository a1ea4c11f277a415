"""The report for people."""

from collections.abc import Sequence
from itertools import groupby

from accelplane_cli.doctor.report import Accelerator, Report, Verdict
from accelplane_cli.remote.terminal import Cell, Screen, counted, some_of

_MARKS: dict[Verdict, Cell] = {
    "ok": Cell("  ok       ", "green"),
    "note": Cell("  note     ", "yellow"),
    "problem": Cell("  PROBLEM  ", "red"),
}
_INDENT = " " * len(_MARKS["ok"].text)


def show(report: Report, screen: Screen) -> None:
    for family, group in groupby(report.devices, lambda each: each.family):
        screen.line(Cell(family.upper(), "bold"))
        _show_family(list(group), screen)
        screen.line()
    screen.line(Cell(f"Node {report.node}", "bold"))
    for check in report.checks:
        screen.line(_MARKS[check.verdict], f"{check.subject}: {check.reason}")
        if check.remedy:
            screen.line(_INDENT, f"fix: {check.remedy}")
    screen.line()
    screen.line(f"{counted(report.problems, 'problem')}." if report.problems else "No problems.")


def _show_family(devices: Sequence[Accelerator], screen: Screen) -> None:
    needs: dict[str, dict[str, None]] = {}
    for each in devices:
        offer = f"{each.shares} x {each.resource}" if each.resource else "not offered"
        names = dict.fromkeys((each.device, each.pci_address, each.model, each.driver, offer))
        screen.line(_MARKS[each.verdict], "  ".join(filter(None, names)))
        for path in each.paths:
            screen.line(_INDENT, f"{path.mode} {path.uid}:{path.gid} {path.path}")
        if each.reason:
            screen.line(_INDENT, f"why: {each.reason}")
            screen.line(_INDENT, f"fix: {each.remedy}")
        if each.non_root:
            needs.setdefault(each.non_root.advice, {})[each.device] = None
    for advice, users in needs.items():
        which = f" on {some_of(list(users), 4)}" if len(needs) > 1 else ""
        screen.line(f"  A non-root pod{which} needs {advice}.")
