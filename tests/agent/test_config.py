import json
import re
from pathlib import Path

import anyio.to_thread
import jsonschema
import msgspec
import pytest
import yaml

from accelplane_agent.config import json_schema, plan_from
from accelplane_agent.plan import Selection
from accelplane_devices import FAMILY_NAMES, load_family
from accelplane_runtime.errors import UserError
from accelplane_sim.hardware import Gpu, Npu
from tests.agent.names import I915, NPU
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
CONFIG = """\
version: 1
families: [gpu, fpga]
gpu:
  sharedDevNum: 10
  denyIds: ["0x46a6"]
nodes:
  edge.example.com:
    families: []
  render-1:
    gpu: {allocationPolicy: packed}
    fpga: {mode: region}
"""


def plan(text, node="node-1", **selection):
    content = text if isinstance(text, bytes) else text.encode()
    return plan_from(content, "agent.yaml", node, Selection(**selection))


def test_a_nodes_section_replaces_single_keys_and_flags_beat_both():
    assert plan("") == Selection().defaults()
    assert list(plan(CONFIG)) == ["gpu", "fpga"]
    assert plan(CONFIG)["fpga"].mode == "af"
    assert plan(CONFIG, "edge.example.com") == {}
    gpu, fpga = plan(CONFIG, "render-1").values()
    assert (gpu.shared_dev_num, gpu.deny_ids, gpu.allocation_policy) == (10, ("0x46a6",), "packed")
    assert fpga.mode == "region"
    [gpu] = plan(CONFIG, "render-1", only="gpu", flags={"shared_dev_num": 1}).values()
    assert (gpu.shared_dev_num, gpu.allocation_policy) == (1, "packed")


def test_a_file_from_windows_with_upper_case_ids_means_the_same():
    saved = CONFIG.replace('"0x46a6"', "0X46A6").replace("\n", " # note\r\n\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        assert plan(saved.encode(encoding), "render-1") == plan(CONFIG, "render-1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "gpu: {shared-dev-num: 2}",
            "gpu: unknown key 'shared-dev-num'; did you mean 'sharedDevNum'",
        ),
        ("gpus: {}", "did you mean 'gpu'"),
        ("families: [qta]", "families[0]: 'qta' is not known; did you mean 'qat'"),
        ("families:", "families: expected a list"),
        ("version: 2", "version: '2' is not known; use one of: 1"),
        ("gpu: {denyIds: [arc]}", "gpu: denyIds: "),
        ("nodes:\n  b:\n    npu: {sharedDevNum: 0}", ":3: nodes.b.npu.sharedDevNum: expected"),
        (CONFIG + "  b: {gpu: {allowIds: [0x56c0]}}", "gpu: allowIds and denyIds cannot"),
    ],
)
def test_a_bad_file_is_refused_with_its_key_and_the_reason(text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        plan(text)


def test_the_committed_schema_is_current_and_tells_good_from_bad():
    committed = (ROOT / "deploy/agent-config.schema.json").read_text()
    assert committed == json_schema() + "\n", (
        "run: accelplane agent --config-schema > deploy/agent-config.schema.json"
    )
    validator = jsonschema.Draft202012Validator(json.loads(committed))
    validator.check_schema(validator.schema)
    assert validator.is_valid(yaml.safe_load(CONFIG))
    assert not validator.is_valid({"nodes": {"a": {"gpu": {"sharedDevNum": 0}}}})
    assert not validator.is_valid({"gpu": {"shareDevNum": 2}})


def test_the_manual_has_every_key_and_its_examples_work():
    manual = (ROOT / "docs/configuration.md").read_text()
    for name in FAMILY_NAMES:
        for field in msgspec.structs.fields(load_family(name).settings):
            assert f"`{name}.{field.encode_name}`" in manual
    examples = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    assert examples
    assert all(plan(example) != plan("") for example in examples)


async def test_changes_apply_live_and_a_bad_file_changes_nothing(rig):
    rig.machine.plug(Gpu())
    rig.machine.plug(Npu())
    agent = rig.agent("--health-listen=127.0.0.1:0", config="families: [gpu]")
    gpu = await rig.kubelet.shows(I915, ["card0-0"])
    assert rig.kubelet.sockets() == ["gpu.intel.com-i915.sock"]

    rig.config.write_text("gpu: {sharedDevNum: 3}")
    npu = await rig.kubelet.shows(NPU, ["accel0-0"])
    await rig.kubelet.shows(I915, ["card0-0", "card0-1", "card0-2"])

    rig.config.write_text("gpu: {sharedDevNun: 2}")
    assert "did you mean 'sharedDevNum'" in (await rig.logged(agent, "config.refused"))["reason"]
    rig.config.unlink()
    assert "No such file" in (await rig.logged(agent, "config.refused", 2))["reason"]
    assert agent.metric("accelplane_config_refused") == 1

    rig.config.write_text("families: [gpu]\nnodes: {node-1: {gpu: {sharedDevNum: 2}}}")
    await rig.logged(agent, "config.applied", 2)
    await rig.kubelet.shows(I915, ["card0-0", "card0-1"])
    await eventually(lambda: not npu.open)
    assert npu.lists[-1] == []
    assert agent.metric("accelplane_config_refused") == 0
    # One stream throughout, on which the shares that stayed were never missing.
    assert (gpu.open, [len(each) for each in gpu.lists]) == (True, [1, 3, 2])


async def test_a_config_maps_symlink_swap_is_followed(rig):
    volume = rig.config.parent

    def publish(shares):
        (volume / f"..{shares}").mkdir(parents=True)
        (volume / f"..{shares}/agent.yaml").write_text(f"npu: {{sharedDevNum: {shares}}}")
        (volume / "..data_tmp").symlink_to(f"..{shares}")
        (volume / "..data_tmp").rename(volume / "..data")

    rig.machine.plug(Npu())
    publish(1)
    rig.config.symlink_to("..data/agent.yaml")
    rig.agent(f"--config={rig.config}")
    for shares in (1, 2, 3):
        await rig.kubelet.shows(NPU, [f"accel0-{share}" for share in range(shares)])
        publish(shares + 1)


async def test_with_no_good_file_at_the_start_it_exits_and_says_why(rig):
    agent = rig.agent(config="fpga: {mode: regoin}")
    assert await anyio.to_thread.run_sync(agent.process.wait) == 1
    [failure] = agent.records("service.failed")
    assert failure["reason"].endswith(
        ":1: fpga.mode: 'regoin' is not known; did you mean 'region'?"
    )
    assert "exception" not in failure
