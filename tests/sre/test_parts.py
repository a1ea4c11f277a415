"""What needs no cluster: reading files, wording Events, the journal and the observing hook."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from accelplane_api.workloads import Consumers
from accelplane_bus import Hub, open_bus
from accelplane_cli.explain.manifest_file import MAX_OBJECTS, read_entries
from accelplane_cli.explain.objects import Node, Spec
from accelplane_cli.explain.placement import barrier
from accelplane_cli.remote.terminal import safe
from accelplane_controller.device_events.notices import DeviceKey, notices, read_back
from accelplane_controller.viewer import journal
from accelplane_kube.events import MAX_MESSAGE
from accelplane_runtime.errors import UserError
from accelplane_runtime.metrics import Metrics
from accelplane_webhook.observer import observe_pod
from accelplane_webhook.review import Request
from tests.sre.tools import GPU, run

FILE = """\
# two objects
---
kind: Service
metadata: {name: web}
--- # the workload
kind: CronJob
metadata: {name: nightly, namespace: ml}
spec:
  jobTemplate:
    spec:
      template:
        metadata:
        spec:
          containers:
            - name: main
              resources: {limits: {gpu.intel.com/i915: 2}}
"""


def pods_in(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    entries = read_entries(str(tmp_path / "file"), "default")
    return [(entry.namespace, entry.name, entry.pod["spec"]) for entry in entries if entry.pod]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_as_people_save_it(tmp_path, encoding, newline):
    spec = {"containers": [{"name": "main", "resources": {"limits": {GPU: 2}}}]}
    content = FILE.replace("\n", newline).encode(encoding)
    assert pods_in(tmp_path, content) == [("ml", "nightly", spec)]


def test_a_list_as_kubectl_prints_it(tmp_path):
    listing = {"kind": "List", "items": [{"kind": "Pod", "metadata": {"name": "a"}, "spec": {}}]}
    assert pods_in(tmp_path, json.dumps(listing).encode()) == [("default", "a", {})]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (FILE + "\t- x", ":17: not valid YAML"),
        ("kind: Deployment\nmetadata: {name: d}\nspec: {}", "Deployment d has no template"),
        ("kind: Pod\nmetadata: []", "malformed"),
        ("[" * 100 + "]" * 100, "nested more than"),
        ("---\n" * (MAX_OBJECTS + 1), "over the limit"),
        ("\udcff\udcfe\udcfd", "not plain text"),
    ],
    ids=range(6),
)
def test_a_bad_file(tmp_path, content, complaint):
    with pytest.raises(UserError, match=complaint):
        pods_in(tmp_path, content.encode(errors="surrogateescape"))


@pytest.mark.parametrize("words", [(), ("pod",), ("node", "a"), ("pod", "a", "-f", "b")])
def test_explain_says_what_it_takes(words):
    assert "either `pod NAME` or `-f FILE`" in run("explain", *words).complaint


def test_demand_counts_init_containers_and_sidecars_as_the_scheduler_does():
    def container(amount, **more):
        return {"resources": {"limits": {GPU: amount, "cpu": 9}}, **more}

    def demand(*init):
        spec = {"containers": [container(1), container(1)], "initContainers": init}
        return msgspec.convert(spec, Consumers).demand

    sidecar = container(1, restartPolicy="Always")
    assert [demand(), demand(container(3)), demand(sidecar)] == [{GPU: 2}, {GPU: 3}, {GPU: 3}]
    assert [demand(sidecar, container(4)), demand(container(4), sidecar)] == [{GPU: 5}, {GPU: 4}]


@pytest.mark.parametrize(
    ("operator", "values", "matches"),
    [
        ("In", ["4"], True),
        ("NotIn", ["4"], False),
        ("Exists", [], True),
        ("DoesNotExist", [], False),
        ("Gt", ["3"], True),
        ("Lt", ["4"], False),
        ("Lt", ["many"], False),
    ],
)
def test_node_affinity(operator, values, matches):
    term = {"matchExpressions": [{"key": "tiles", "operator": operator, "values": values}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    spec = msgspec.convert({"affinity": {"nodeAffinity": required}}, Spec)
    node = msgspec.convert({"metadata": {"name": "n", "labels": {"tiles": "4"}}}, Node)
    assert (barrier(spec, node, GPU) is None) == matches


@given(st.text())
def test_no_text_steers_the_terminal(text):
    assert safe(text).isprintable()


@given(st.dictionaries(st.tuples(st.text(), st.text()), st.text()), st.booleans())
def test_an_event_gives_back_the_devices_that_it_was_about(reasons, recovered):
    faults = {DeviceKey.of(*key): reason for key, reason in reasons.items()}
    told = notices("node-1", faults, recovered=recovered, holders={})
    read = [read_back(notice.message[:MAX_MESSAGE]) for notice in told]
    assert {node for node, _ in read} <= {"node-1"}
    assert {device for _, devices in read for device in devices} == faults.keys()


def test_long_names_do_not_push_devices_out_of_an_event():
    faults = {DeviceKey.of(GPU * 9, f"{number}" + "x" * 99): "why" * 999 for number in range(40)}
    told = notices("n" * 253, faults, recovered=False, holders={})
    assert {key for n in told for key in read_back(n.message[:MAX_MESSAGE])[1]} == faults.keys()


async def test_the_journal_is_bounded_and_says_when_a_reader_fell_behind():
    events = journal.Journal()
    start = events.cursor()
    events.add({"n": 0})
    first = events.read(start, bool)
    assert (first.records, first.gap, events.is_at_end(first.cursor)) == (({"n": 0},), False, True)
    for number in range(1, 100):
        events.add({"n": number, "text": "x" * (journal.MAX_BYTES // 10)})
    late = events.read(first.cursor, bool)
    assert ([record["n"] for record in late.records], late.gap) == (list(range(91, 100)), True)
    assert not journal.Journal().knows(late.cursor)


@pytest.mark.parametrize(
    "pod", [None, [], {"spec": {"containers": [{"resources": {"limits": {GPU: "lots"}}}]}}]
)
@pytest.mark.parametrize("resource", ["pods", "secrets"])
async def test_the_observing_hook_denies_nothing(pod, resource):
    request = {"uid": "1", "resource": {"version": "v1", "resource": resource}, "object": pod}
    decoded = msgspec.json.decode(json.dumps(request), type=Request)
    assert await observe_pod(open_bus(Hub(), "webhook", Metrics()), decoded, {}) is None
