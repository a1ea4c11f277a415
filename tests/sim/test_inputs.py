"""What the simulator makes of its folder, its flags and a description, before anything starts."""

import codecs
from pathlib import Path

import pytest

from accelplane_cli.main import main
from accelplane_runtime.documents import load_document, parse_document
from accelplane_runtime.errors import UserError
from accelplane_sim.description import ClusterDescription, default_cluster
from accelplane_sim.node import Node
from accelplane_sim.workspace import claimed
from tests.support.services import parse_record
from tests.support.sim import run_sim

EXAMPLE = Path(__file__).parents[2] / "examples/clusters/all-families.yaml"


def described(text):
    return parse_document(text.encode(), ClusterDescription, "nodes.yaml")


def test_a_description_as_people_save_it_means_the_same():
    text = EXAMPLE.read_text().replace("0xe20b", "0xE20B").replace("\n", "  # note\r\n\r\n")
    saved = parse_document(codecs.BOM_UTF8 + text.encode(), ClusterDescription, "saved")
    assert saved == load_document(EXAMPLE, ClusterDescription)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "missing the key `nodes`"),
        ("nodes: [{name: ../up}]", "cannot name a node"),
        (f"nodes: [{{name: {'n' * 53}}}]", "up to 52"),
        ("nodes: [{name: a}, {name: a}]", "2 nodes are named 'a'"),
        ("nodes: [{name: a, labels: {room: two words}}]", "refuse the label 'room'"),
        ("nodes: [{name: a, devices: [{family: gpus}]}]", "did you mean 'gpu'"),
        ("nodes:\n- name: a\n  agent: {fpga: {mod: af}}", r"yaml:3: .*did you mean 'mode'"),
        (f"nodes: [{', '.join(f'{{name: n{n}}}' for n in range(101))}]", "<= 100"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_description_is_refused_with_its_cause(text, complaint):
    with pytest.raises(UserError, match=complaint):
        described(text)


def test_default_nodes_take_af_and_region_mode_by_turns():
    modes = {node.name: node.agent.fpga.mode for node in default_cluster(3).nodes}
    assert modes == {"node-1": "af", "node-2": "region", "node-3": "af"}


@pytest.mark.parametrize(
    ("gpu", "uses_xpumd"), [("{sharedDevNum: 2}", True), ("{healthManagement: true}", False)]
)
def test_the_simulated_xpumd_gives_way_to_another_health_source(tmp_path, gpu, uses_xpumd):
    (description,) = described(f"nodes: [{{name: a, agent: {{gpu: {gpu}}}}}]").nodes
    node = Node(description, tmp_path)
    assert (str(node.xpumd_socket) in (tmp_path / "agent.yaml").read_text()) is uses_xpumd


@pytest.mark.parametrize("name", ["kubeconfig", "audit.log", "nodes", "services", "control-plane"])
def test_a_folder_where_our_names_are_taken_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("precious")
    with pytest.raises(UserError, match="was not made by the simulator"), claimed(tmp_path):
        pass
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "precious"}


def test_clearing_a_used_folder_spares_other_files_and_follows_no_link(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes").write_text("precious")
    with claimed(tmp_path):
        (tmp_path / "kubeconfig").touch()
        (tmp_path / "nodes").symlink_to("mine")
    with claimed(tmp_path):
        left = sorted(path.name for path in tmp_path.iterdir())
    assert left == ["accelplane-sim.lock", "mine", "services"]
    assert (tmp_path / "mine/notes").read_text() == "precious"


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("a:b", "no colon"), ("\udcff", "printable"), ("file/below", "Not a directory")],
    ids=["colon", "bytes", "file"],
)
def test_an_unusable_folder_is_refused(tmp_path, name, complaint):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match=complaint), claimed(tmp_path / name):
        pass


def test_a_refusal_to_start_is_one_log_record(tmp_path):
    done = run_sim("up", "--dir", tmp_path / "sim", "--bus", "localhost")
    (record,) = map(parse_record, done.stderr.splitlines())
    assert (done.returncode, record["event"]) == (1, "service.failed")
    assert "nats://HOST:PORT" in record["reason"]
    assert not (tmp_path / "sim").exists()


@pytest.mark.parametrize(
    ("argv", "complaint"),
    [
        (["list"], "no simulator is ready in"),
        (["plug", "a", "fgpa"], "did you mean 'fpga'"),
        (["plug", "a", "gpu", "drivr=xe"], "did you mean 'driver'"),
        (["plug", "a", "gpu", "xe"], "KEY=VALUE"),
        (["plug", "a", "fpga", "ports=9"], "ports: expected a whole number <= 4"),
        (["fail", "a", "x" * 100_000], "too long"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_commands_explain_what_is_wrong(tmp_path, capsys, argv, complaint):
    assert main(["sim", *argv, f"--dir={tmp_path}"]) == 1
    assert complaint in capsys.readouterr().err
