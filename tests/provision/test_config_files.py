import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from accelplane_devices.provision import config_files, idxd_template
from accelplane_devices.provision.qat_config import QatConfig, parse
from accelplane_runtime import UserError

CLEAN = "ServicesEnabled=asym;dc\nAutoresetEnabled=on\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.rstrip().encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.upper().encode(),
        CLEAN.encode() * 2,
        b"# caf\xe9\n\n[GENERAL]\n; old\n  ServicesEnabled = dc; asym # a\nAutoresetEnabled='on'",
    ],
)
def test_qats_file_means_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "qat.conf").write_bytes(content)
    found = config_files.read_first(config_files.candidates(tmp_path, "qat", "node"))
    assert parse(*found) == QatConfig("asym;dc", "on")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\nServiceEnabled=dc", "line 2: unknown key 'ServiceEnabled'; did you mean 'ServicesEn"),
        ("ServicesEnabled=sym,asym", "cannot be 'sym,asym'; did you mean 'sym;asym'"),
        ("ServicesEnabled=decmop", "did you mean 'decomp'"),
        ("ServicesEnabled=", "use one of: asym, "),
        ("AutoresetEnabled=true", "use one of: off, on"),
        ("ServicesEnabled dc", "write it as Key=value"),
        ("ServicesEnabled=dc\nServicesEnabled=sym", "line 2: ServicesEnabled was already set"),
    ],
)
def test_a_mistake_in_qats_file_is_named(text, cause):
    with pytest.raises(UserError, match=cause):
        parse(Path("qat.conf"), text)


def test_a_file_that_cannot_be_used_does_not_fall_back_to_the_next(tmp_path):
    paths = config_files.candidates(tmp_path, "qat", "node")
    paths[1].write_text(CLEAN)
    paths[0].write_bytes(bytes(config_files.MAX_BYTES + 1))
    with pytest.raises(UserError, match="larger than 1 MiB"):
        config_files.read_first(paths)
    paths[0].unlink()
    paths[0].mkdir()
    with pytest.raises(UserError, match="cannot read"):
        config_files.read_first(paths)


def test_a_template_may_have_comments_trailing_commas_and_keys_in_any_order():
    template = """[ /* "one" */ {"groups": [{"grouped_engines": [], "dev": "groupX.0"},], // two
        "name": "a,] // /* \\" X", "dev": "dsaX",}, ]"""
    rendered = idxd_template.render(idxd_template.for_device("t", template, "dsa", 12))
    assert json.loads(rendered, object_pairs_hook=list) == [
        [("dev", "dsa12"), ("name", 'a,] // /* " 12'), ("groups", [[("dev", "group12.0")]])]
    ]


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ('[\n/*\n*/{"dev" "dsaX"}]', "is not JSON: .* line 3"),
        ("[" * 100_000, "is not JSON"),
        ('"' + '\\"' * 400_000, "is not JSON"),
        ('{"dev": "dsaX"}', "not a list of devices"),
        ('[{"dev": "iaxX"}]', "has no dsa device"),
        ('[{"dev": "dsaX", "groups": [{"dev": "../x"}]}]', "whose \"dev\" is '../x'"),
        ('[{"dev": "dsaX", "groups": [{"dev": "group0.0"}]}]', "parts of another device"),
        ('[{"dev": "dsaX", "groups": {"dev": "groupX.0"}}]', "outside a list"),
        ('[{"dev": "dsaX"' + ', "g": [{"dev": "wqX.0"' * 20 + "}]" * 21, "nested more than 8"),
    ],
    ids=range(9),
)
def test_a_mistake_in_a_template_is_named(template, cause):
    with pytest.raises(UserError, match=cause):
        idxd_template.for_device("t", template, "dsa", 2)


@given(st.integers(0, 900), st.integers(0, 30), st.text('[]{},:"/*\\X1 ', max_size=4))
def test_a_damaged_template_is_refused_or_still_describes_the_device(start, length, insert):
    whole = idxd_template.built_in("dsa")
    try:
        part = idxd_template.for_device(
            "t", whole[:start] + insert + whole[start + length :], "dsa", 2
        )
    except UserError:
        return
    assert part is None or json.loads(idxd_template.render(part))[0]["dev"] == "dsa2"
