import pytest
from hypothesis import given
from hypothesis import strategies as st

from accelplane_devices.gpu import gas
from accelplane_devices.gpu.placement import Amounts, Card, ids_on, overdrawn, place

amounts = st.builds(Amounts, st.integers(0, 16), st.integers(0, 1000), st.integers(0, 2))
nodes = st.lists(st.tuples(amounts, st.integers(0, 6)), min_size=1, max_size=5)


def has_room(capacity, load, demand):
    return all(not d or used + d <= c for c, used, d in zip(capacity, load, demand, strict=True))


@given(nodes, st.lists(st.tuples(amounts, st.integers(1, 3)), max_size=12))
def test_no_pod_is_put_where_it_does_not_fit_while_another_card_has_room(node, pods):
    capacity = {f"card{n}": each for n, (each, _) in enumerate(node)}
    free = {f"card{n}": shares for n, (_, shares) in enumerate(node)}
    load = dict.fromkeys(capacity, (0, 0, 0))
    for demand, count in pods:
        cards = [Card(name, capacity[name], Amounts(*load[name]), free[name]) for name in capacity]
        chosen = place(cards, demand, count)
        assert chosen == place(reversed(cards), demand, count)
        assert len(chosen) == min(count, sum(free.values()))
        misfits = set()
        for name in chosen:
            roomy = [c for c in capacity if free[c] and has_room(capacity[c], load[c], demand)]
            assert free[name]
            assert name in roomy or not roomy
            misfits |= set() if roomy else {name}
            load[name] = tuple(map(sum, zip(load[name], demand, strict=True)))
            free[name] -= 1
        assert set(overdrawn(cards, demand, chosen)) == misfits


def card(name, memory, used=0):
    return Card(name, Amounts(memory, 1000, 1), Amounts(used), 5)


def test_the_tightest_card_is_taken_and_failing_that_the_least_loaded():
    cards = [card("card0", 16, 2), card("card1", 16, 10), card("card2", 8, 7)]
    assert place(cards, Amounts(6), 1) == ["card1"]
    assert place(cards, Amounts(15), 1) == ["card0"]
    assert place(cards, Amounts(1), 3) == ["card2", "card1", "card0"]
    assert place(cards, Amounts(1), 2, settled=["card2"]) == ["card2", "card1"]


def test_a_required_id_comes_first_and_no_id_twice():
    available = ["card1-1", "card0-1", "card0-0", "card1-0"]
    assert ids_on(["card0", "card0"], available, ["card0-1"], 2) == ["card0-1", "card0-0"]
    assert ids_on(["card1"] * 3 + ["card9"], available, [], 4) == ["card1-0", "card1-1"]


@pytest.mark.parametrize(
    ("tiles", "position", "per_card", "hierarchy", "mask"),
    [
        ("card1:gt1,card4:gt0+gt1", 0, 2, None, "1,2,3"),
        ("card1:gt1,card4:gt0+gt1", 0, 2, "COMBINED", "1,2,3"),
        ("card1:gt1,card4:gt0+gt1", 0, 2, "COMPOSITE", "0.1,1.0,1.1"),
        ("|card2:gt1", 0, 2, None, ""),
        ("card0:gt0||card2:gt1", 2, 2, None, "1"),
        ("card0:gt0", 3, 2, None, ""),
        ("card0:gt0", 0, 1, None, ""),
        ("card0:gt2", 0, 2, None, ""),
        ("card0:gt0,card1:gtx", 0, 2, None, ""),
        ("card0:gt0\nLD_PRELOAD=x", 0, 2, None, ""),
    ],
)
def test_tile_masks(tiles, position, per_card, hierarchy, mask):
    assert gas.tile_mask({gas.TILES: tiles}, position, per_card, hierarchy) == mask
