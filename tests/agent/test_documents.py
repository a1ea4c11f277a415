from typing import Annotated, Literal

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from accelplane_runtime.documents import MAX_BYTES, load_document, parse_document
from accelplane_runtime.errors import UserError


class Card(msgspec.Struct, tag_field="family", tag="card", rename="camel"):
    device_id: str = ""
    shares: Annotated[int, msgspec.Meta(ge=1)] = 1


class Queue(msgspec.Struct, tag_field="family", tag="queue"):
    mode: Literal["shared", "dedicated"] = "shared"
    enabled: bool = True

    def __post_init__(self):
        if self.mode == "dedicated" and not self.enabled:
            raise ValueError("a dedicated queue must be enabled")


class Rack(msgspec.Struct):
    nodes: dict[str, list[Card | Queue]] = {}
    spare: Card = msgspec.field(default_factory=Card)


CLEAN = """\
nodes:
  no:
    - {family: card, deviceId: 0x56c0, shares: 10}
    - family: card
      deviceId: 0000:03:00.0
  007:
    - {family: queue, enabled: off}
"""
RACK = Rack({"no": [Card("0x56c0", 10), Card("0000:03:00.0")], "007": [Queue(enabled=False)]})


def parse(text):
    return parse_document(text if isinstance(text, bytes) else text.encode(), Rack, "rack.yaml")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.rstrip().encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "  # café\n\n").encode(),
        f"---\n{CLEAN}---\n".encode(),
        CLEAN.replace("10", "'10'").encode(),
        (CLEAN + "spare:\n").encode(),
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        CLEAN.encode("utf-32"),
    ],
)
def test_a_file_means_the_same_however_it_was_saved(content):
    assert parse(content) == RACK


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "{}"])
def test_an_empty_file_gives_the_defaults(text):
    assert parse(text) == Rack()


def test_anchors_and_merges_work():
    rack = parse("spare: &c {family: card, shares: 3}\nnodes: {a: [*c, {<<: *c, shares: 4}]}")
    assert rack.nodes == {"a": [Card(shares=3), Card(shares=4)]}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(28))
TOWER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(50))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nspare:\n  deviceID: x", ":3: spare: unknown key 'deviceID'; did you mean 'deviceId'?"),
        ("spare:\n  shares: 0", ":2: spare.shares: expected a whole number >= 1"),
        ("spare:\n  shares: many", ":2: spare.shares: expected a whole number, found 'many'"),
        ("spare:\n  shares:", ":2: spare.shares: expected a whole number, found nothing"),
        ("nodes: {a: [{family: cart}]}", "nodes.a[0].family: 'cart' is not known; did you mean"),
        ("nodes: {a: [{}]}", "nodes.a[0]: the key 'family' is missing; use one of: card, queue"),
        ("nodes: {a: [{family: queue, mode: dedicated, enabled: no}]}", "a[0]: a dedicated queue"),
        ("nodes: {a: b}", "nodes.a: expected a list, such as [a, b], found 'b'"),
        ("- a", ":1: expected keys with values, found a list"),
        ("spare: {}\nspare: {}", ":2: the key 'spare' is given twice"),
        ("spare: {}\n---\nnodes: {}", ":3: a second document"),
        ("spare:\n\tshares: 1", ":2: not valid YAML"),
        ("spare: !!python/object:os.system {}", "is not supported"),
        ("spare: &a [*a]", "no anchor 'a'"),
        ('"\\e[2J": 1', r"unknown key '\x1b[2J'"),
        pytest.param("[" * 100 + "]" * 100, "nested more than 32 deep", id="deep"),
        pytest.param(TOWER, "nested more than 32 deep", id="tower"),
        pytest.param(BOMB, "counting aliases", id="bomb"),
        (b"\x7fELF\x02\x01\xff\x00", "is not plain text"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_key_and_reason(text, message):
    with pytest.raises(UserError, match=r"^rack\.yaml") as refusal:
        parse(text)
    assert message in str(refusal.value)


def test_a_file_that_is_missing_or_too_large_is_refused(tmp_path):
    with pytest.raises(UserError, match="No such file"):
        load_document(tmp_path / "rack.yaml", Rack)
    (tmp_path / "rack.yaml").write_bytes(b"#" * (MAX_BYTES + 1))
    with pytest.raises(UserError, match="over the limit"):
        load_document(tmp_path / "rack.yaml", Rack)


@given(st.integers(0, len(CLEAN)), st.integers(0, 5), st.text("[]{}:,&*!|>'\"-?<#%\n \t\0a1é"))
def test_a_damaged_file_gives_a_value_or_one_printable_line(at, cut, noise):
    try:
        outcome = parse(CLEAN[:at] + noise + CLEAN[at + cut :])
    except UserError as error:
        outcome = str(error)
    assert isinstance(outcome, Rack) or outcome.isprintable()
