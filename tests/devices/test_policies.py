import pytest
from hypothesis import given
from hypothesis import strategies as st

from accelplane_devices import load_family

SHARES = ["card2-1", "card10-0", "card2-0", "card3-5", "card2-2", "card10-1"]
VFS = ["0000:70:00.2", "0000:6b:00.2", "0001:01:00.1", "0000:70:00.1", "0000:6b:00.1"]
POLICIES = st.sampled_from(["none", "balanced", "packed"])


def prefer(name, policy, available, size, must_include=()):
    family = load_family(name)
    return family.prefer(family.settings(allocation_policy=policy), available, must_include, size)


@pytest.mark.parametrize(
    ("policy", "size", "must_include", "expected"),
    [
        ("none", 3, [], ["card2-0", "card10-0", "card3-5"]),
        ("none", 5, [], ["card2-0", "card10-0", "card3-5", "card10-1", "card2-1"]),
        ("none", 3, ["card2-2"], ["card2-2", "card10-0", "card3-5"]),
        ("balanced", 4, [], ["card2-0", "card10-0", "card2-1", "card10-1"]),
        ("packed", 3, [], ["card10-0", "card10-1", "card2-0"]),
        ("packed", 2, ["card3-5"], ["card3-5", "card10-0"]),
    ],
)
def test_gpu_policies(policy, size, must_include, expected):
    assert prefer("gpu", policy, SHARES, size, must_include) == expected


def test_the_default_gpu_policy_does_not_pile_pods_on_one_card():
    free = [f"card{card}-{share}" for card in range(2) for share in range(10)]
    taken = []
    for _ in range(4):
        taken += prefer("gpu", "none", [each for each in free if each not in taken], 1)
    assert taken == ["card0-0", "card1-0", "card0-1", "card1-1"]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("none", ["0000:70:00.2", "0000:6b:00.2", "0001:01:00.1"]),
        ("packed", ["0000:6b:00.1", "0000:6b:00.2", "0000:70:00.1"]),
        ("balanced", ["0001:01:00.1", "0000:6b:00.1", "0000:70:00.1"]),
    ],
)
def test_qat_policies(policy, expected):
    assert prefer("qat", policy, VFS, 3) == expected


@given(st.sampled_from([("gpu", SHARES), ("qat", VFS)]), POLICIES, st.data())
def test_a_preference_is_the_right_number_of_offered_ids(case, policy, data):
    name, ids = case
    available = data.draw(st.lists(st.sampled_from(ids), unique=True))
    required = available[: data.draw(st.integers(0, len(available)))]
    size = data.draw(st.integers(len(required), len(available)))
    chosen = prefer(name, policy, available, size, required)
    assert len(chosen) == len(set(chosen)) == size
    assert set(chosen[: len(required)]) == set(required)
    assert set(chosen) <= set(available)


@given(POLICIES, st.permutations(SHARES), st.integers(0, len(SHARES)))
def test_the_order_of_the_offered_gpus_does_not_matter(policy, shuffled, size):
    assert prefer("gpu", policy, shuffled, size) == prefer("gpu", policy, SHARES, size)
