import errno
import io
import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from accelplane_devices import Host
from accelplane_devices.fpga_programming import hook as hook_module
from accelplane_runtime import UserError
from accelplane_sim.hardware import Fpga
from tests.support.bitstreams import (
    AFU_ID,
    INTERFACE_ID,
    OPENCL_AFU_ID,
    OPENCL_HASH,
    aocx,
    gbs,
    payload_for,
    store,
)
from tests.support.fpga_ioctl import Call

LOADED, SECOND, OTHER_INTERFACE = "a" * 32, "b" * 32, "c" * 32
MAIN = """
import pathlib, sys
from accelplane_devices import Host
from accelplane_devices.fpga_programming.hook import main
sys.exit(main(Host(pathlib.Path(sys.argv[1]))))
"""


def card(**changes):
    return Fpga(**{"interface_id": INTERFACE_ID, "afu_id": LOADED, "ports": 2} | changes)


def wish(key, afu_id, interface_id=INTERFACE_ID):
    return [f"FPGA_REGION_{key}={interface_id}", f"FPGA_AFU_{key}={afu_id}"]


def programmed(port, afu_id, fme="dfl-fme.0"):
    return Call("pr", fme, port, payload_for(afu_id))


@pytest.fixture
def run_hook(machine, driver, tmp_path):
    """Gives the hook's error message, which is empty exactly when it succeeded."""

    def run(state):
        done = subprocess.run(
            [sys.executable, "-c", MAIN, machine.root],
            input=state,
            env=os.environ | driver.env,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert (done.returncode, done.stderr.count("\n")) in ((0, 0), (1, 1)), done.stderr
        return done.stderr

    return run


@pytest.fixture
def hook(run_hook, tmp_path):
    def run(env, nodes=("null", "dfl-port.0", "dfl-port.1")):
        devices = [{"path": f"/dev/{node}"} for node in nodes]
        config = {"process": {"env": env}, "linux": {"devices": devices}}
        (tmp_path / "config.json").write_text(json.dumps(config))
        return run_hook(json.dumps({"bundle": str(tmp_path)}))

    return run


@pytest.fixture
def stocked(machine):
    machine.plug(card())
    return [store(machine.root, INTERFACE_ID, f"{afu_id}.gbs") for afu_id in (AFU_ID, SECOND)]


def test_pairs_get_their_own_ports_in_numeric_order_and_only_once(hook, driver, stocked):
    env = [*wish(10, SECOND), "NO_EQUALS_SIGN", 7, "FPGA_AFU_3=ignored", *wish(2, AFU_ID.upper())]
    assert hook(env) == ""
    assert driver.calls() == [programmed(0, AFU_ID), programmed(1, SECOND)]
    assert hook(env) == ""
    assert len(driver.calls()) == 2


def test_a_port_that_holds_a_later_pairs_function_is_kept_for_it(hook, driver, stocked):
    assert hook(wish(1, AFU_ID) + wish(2, LOADED), ["dfl-port.0", "dfl-port.1"]) == ""
    assert driver.calls() == [programmed(1, AFU_ID)]


@pytest.mark.parametrize(("layout", "stem"), [("dfl", "dfl"), ("opae", "intel-fpga")])
def test_a_port_on_a_vf_is_programmed_through_its_own_card(machine, hook, driver, layout, stem):
    machine.plug(card(layout=layout, interface_id=OTHER_INTERFACE, ports=1))
    machine.plug(card(layout=layout, vfs=1))
    store(machine.root, INTERFACE_ID, f"{AFU_ID}.gbs")
    assert hook(wish(1, AFU_ID), [f"{stem}-port.{n}" for n in (9, 0, 2)]) == ""
    assert driver.calls() == [programmed(1, AFU_ID, f"{stem}-fme.1")]


def test_an_aocx_is_programmed_at_every_start(machine, hook, driver, stocked):
    store(machine.root, INTERFACE_ID, f"{OPENCL_HASH}.aocx", aocx())
    assert [hook(wish(1, OPENCL_HASH)) for _ in range(2)] == ["", ""]
    assert driver.calls() == [programmed(0, OPENCL_AFU_ID)] * 2


def test_a_port_that_cannot_show_its_function_is_programmed(machine, hook, driver, stocked):
    (machine.root / "sys/bus/platform/devices/dfl-port.0/afu_id").write_text("")
    assert hook(wish(1, AFU_ID)) == ""
    assert driver.calls() == [programmed(0, AFU_ID)]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (wish(2, "d" * 32), f"{INTERFACE_ID}/{'d' * 32}: bitstream not found"),
        (wish(2, "../../../etc/passwd"), "'FPGA_AFU_2' must be 8 to 40 hex digits"),
        (wish(2, SECOND, "../x"), "'FPGA_REGION_2' must be 8 to 40 hex digits"),
        (wish(2, SECOND)[:1], "no variable 'FPGA_AFU_2'"),
        (wish(2, SECOND, OTHER_INTERFACE), f"dfl-port.1 has {INTERFACE_ID}"),
        (wish(2, SECOND) + wish(3, SECOND), "is left for 'FPGA_REGION_3'"),
        ([entry for key in range(2000) for entry in wish(key, SECOND)], "more than 1024"),
    ],
    ids=range(7),
)
def test_one_bad_pair_keeps_every_port_as_it_is(hook, driver, stocked, more, cause):
    assert cause in hook(wish(1, AFU_ID) + more)
    assert driver.calls() == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gbs(afu_id=AFU_ID), f"holds {AFU_ID}, not the {SECOND} of its name"),
        (gbs(OTHER_INTERFACE, SECOND), f"is built for interface {OTHER_INTERFACE}"),
        (gbs(afu_id=SECOND)[:50], "cut short"),
    ],
    ids=["misnamed", "for another card", "truncated"],
)
def test_one_bad_file_keeps_every_port_as_it_is(machine, hook, driver, stocked, content, cause):
    stocked[1].write_bytes(content)
    store(machine.root, INTERFACE_ID, f"{SECOND}.aocx", aocx(unique_id=SECOND))
    assert cause in hook(wish(1, AFU_ID) + wish(2, SECOND))
    assert driver.calls() == []


def test_the_result_is_verified(hook, driver, stocked):
    driver.show(SECOND)
    assert f"programmed function {SECOND} instead of {AFU_ID}" in hook(wish(1, AFU_ID))


def test_the_drivers_refusal_is_reported(hook, driver, stocked):
    driver.fail(errno.EIO)
    assert "dfl-port.0 through /dev/dfl-fme.0: Input/output error" in hook(wish(1, AFU_ID))


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5) | st.sampled_from(wish(1, AFU_ID)),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["env", "devices", "path", "bundle"]), inner)
    ),
    max_leaves=8,
)


@settings(max_examples=50)
@given(process=JSON, linux=JSON, state=st.none() | JSON)
def test_json_of_any_shape_gets_a_plain_error(tmp_path, process, linux, state):
    (tmp_path / "config.json").write_text(json.dumps({"process": process, "linux": linux}))
    text = json.dumps(state or {"bundle": str(tmp_path)}).encode()
    with pytest.raises(UserError):
        hook_module.run(Host(tmp_path), io.BytesIO(text))


@pytest.mark.parametrize(
    ("state", "cause"),
    [(b" " * (hook_module.MAX_JSON_BYTES + 1), "limit of 16 MiB"), (b"[" * 10**6, "not JSON")],
    ids=["large", "deep"],
)
def test_input_past_the_limits_is_refused(tmp_path, state, cause):
    with pytest.raises(UserError, match=cause):
        hook_module.run(Host(tmp_path), io.BytesIO(state))


def test_the_references_samples(corpus, machine, run_hook, driver, tmp_path, monkeypatch):
    samples = corpus / "node/fpga-hook"
    machine.plug(card(layout="opae"))
    (machine.root / "srv/intel.com").mkdir(parents=True)
    (machine.root / "srv/intel.com/fpga").symlink_to(samples / "bitstreams")
    driver.show(AFU_ID)
    config = tmp_path / "testdata/config.json"
    config.parent.mkdir()

    def use(sample):
        config.unlink(missing_ok=True)
        config.symlink_to(sample)

    good_state, good_config = samples / "stdin-correct.json", samples / "config-correct.json"
    bad = [(path, good_config) for path in set(samples.glob("stdin-*")) - {good_state}]
    bad += [(good_state, path) for path in set(samples.glob("config-*")) - {good_config}]
    assert len(bad) == 14
    monkeypatch.chdir(tmp_path)
    for state, sample in bad:
        use(sample)
        with pytest.raises(UserError) as refusal:
            hook_module.run(Host(machine.root), io.BytesIO(state.read_bytes()))
        assert "cannot program" not in str(refusal.value)
    use(good_config)
    assert run_hook(good_state.read_text()) == ""
    [file] = samples.glob("bitstreams/*/*")
    assert driver.calls() == [Call("pr", "intel-fpga-fme.0", 0, file.read_bytes()[-1:])]
