"""Keeps docs/log-events.md complete. A failure gives the rows to add, change or remove."""

import re

import pytest

from tests.monitoring.declared import LEVELS, Source
from tests.monitoring.shipped import ROOT

PAGE = "docs/log-events.md"
TODO = "SAY WHAT IT MEANS"


@pytest.fixture(scope="module")
def source():
    return Source()


def rows(pattern):
    """The cells of each table row whose first cell is a name that matches."""
    lines = (ROOT / PAGE).read_text().splitlines()
    found = [line.strip("| ").split(" | ") for line in lines if re.match(rf"\| `{pattern}` ", line)]
    named = {name.strip("`"): [cell.strip() for cell in cells] for name, *cells in found}
    assert len(named) == len(found), f"{PAGE} has a name in two rows"
    return named


def words(cell):
    return re.findall(r"\w+", cell)


def quoted(names):
    return ", ".join(f"`{name}`" for name in names)


def expect_no(changes):
    if changes:
        pytest.fail("\n".join([f"In {PAGE}:", *changes]), pytrace=False)


def test_every_event_is_listed_with_its_levels_and_fields(source):
    listed = rows(r"[a-z_]+\.[a-z_.]+")
    changes = [f"remove the row of `{name}`" for name in listed.keys() - source.events.keys()]
    for name, event in sorted(source.events.items()):
        levels, fields, meaning = listed.get(name, ["", "", TODO])
        wanted = [level for level in LEVELS if level in (event.levels or words(levels))]
        all_fields = list(dict.fromkeys([*words(fields), *sorted(event.fields)]))
        if meaning == TODO or (wanted, all_fields) != (words(levels), words(fields)):
            row = f"| `{name}` | {', '.join(wanted)} | {quoted(all_fields)} | {meaning} |"
            changes.append(f"for {event.place}, {'use' if name in listed else 'add'}:\n{row}")
    expect_no(changes)


def test_every_field_is_described(source):
    used = {field for _, cell, _ in rows(r"[a-z_]+\.[a-z_.]+").values() for field in words(cell)}
    section = (ROOT / PAGE).read_text().partition("## Fields")[2].partition("\n## ")[0]
    cells = (line.split(" | ")[0] for line in section.splitlines() if line.startswith("| `"))
    described = {field for cell in cells for field in words(cell)}
    everywhere = {"timestamp", "level", "service", "event", "family", "exception"}
    expect_no(
        [f"under Fields, add:\n| `{field}` | {TODO} |" for field in sorted(used - described)]
        + [f"under Fields, remove `{field}`" for field in sorted(described - used - everywhere)]
    )


def test_every_metric_is_listed_with_its_type_and_labels(source):
    listed = rows(r"accelplane_\w+")
    changes = [f"remove the row of `{name}`" for name in listed.keys() - source.metrics.keys()]
    for name, metric in sorted(source.metrics.items()):
        kind, labels, meaning = listed.get(name, ["", "", metric.description.rstrip(".")])
        if (kind, words(labels)) != (metric.kind, metric.labels):
            row = f"| `{name}` | {metric.kind} | {quoted(metric.labels)} | {meaning} |"
            changes.append(f"under Metrics, {'use' if name in listed else 'add'}:\n{row}")
    expect_no(changes)


def test_every_events_name_is_a_dotted_literal(source):
    assert source.hidden == []
    assert [name for name in source.events if not re.fullmatch(r"[a-z_]+(\.[a-z_]+)+", name)] == []


def test_no_metric_has_a_label_that_grows_with_the_cluster(source):
    unbounded = {"pod", "namespace", "node", "name", "device", "uid", "user", "path", "message"}
    assert [name for name, each in source.metrics.items() if unbounded & set(each.labels)] == []
