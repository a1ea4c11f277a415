import pytest
from hypothesis import given
from hypothesis import strategies as st

from accelplane_agent.config import plan_from
from accelplane_agent.plan import Selection
from accelplane_agent.pools import Pooling
from accelplane_devices.model import Device, Scan
from accelplane_devices.pools import Pool, pooled_resource
from accelplane_runtime.errors import UserError

GPU = "gpu.intel.com/i915"
CARDS = tuple(
    Device(
        name=f"card{n}",
        resource=GPU,
        ids=(f"card{n}-0", f"card{n}-1"),
        pci_address=f"0000:0{n}:00.0",
        model="0x56a0" if n else "0x4680",
    )
    for n in range(3)
)


def pools_in(text):
    return plan_from(f"gpu:\n  pools: {text}\n".encode(), "file", "node", Selection())["gpu"].pools


def test_an_address_beats_a_model_however_they_are_spelt():
    pools = pools_in("[{name: arc, models: [56A0]}, {name: mine, addresses: ['02:00.0']}]")
    names = [pooled_resource(pools, card).partition("/")[2] for card in CARDS]
    assert names == ["i915", "arc", "mine"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[{name: Arc/1, models: [0x56a0]}]", "cannot name a pool"),
        ("[{name: tiles, models: [0x56a0]}]", "another resource's name"),
        ("[{name: arc}]", "selects nothing"),
        ("[{name: arc, addresses: [card0]}]", "not a PCI address"),
        ("[{name: a, models: [0x56a0]}, {name: b, models: [56A0]}]", "0x56a0 is in 2 pools"),
    ],
)
def test_a_bad_pool_is_refused(text, complaint):
    with pytest.raises(UserError, match=complaint):
        pools_in(text)


CONFIGS = [
    (),
    (Pool(name="arc", models=("0x56a0",)),),
    (Pool(name="big", models=("0x56a0",)), Pool(name="arc", addresses=("00:00.0",))),
]
steps = st.tuples(st.sampled_from(["configure", "take", "release", "restart"]), st.integers(0, 99))


@given(st.lists(steps, max_size=40))
def test_no_device_is_ever_booked_under_two_names_and_a_free_one_is_in_its_pool(history):
    pooling, pools, taken, offered = Pooling(), (), [], CARDS
    for step, number in history:
        free = [(d.name, d.resource, i) for d in offered for i in d.ids]
        free = [each for each in free if each not in taken]
        if step == "configure":
            pools = CONFIGS[number % len(CONFIGS)]
        elif step == "restart":
            pooling = Pooling()
        elif step == "take" and free:
            taken.append(free[number % len(free)])
        elif step == "release" and taken:
            taken.pop(number % len(taken))
        booked = {}
        for device, resource, share in taken:
            booked.setdefault(device, {}).setdefault(resource, set()).add(share)
        assert all(len(names) == 1 for names in booked.values())
        offered = pooling.apply(pools, Scan(CARDS), booked, complete=True).devices
        for card, device in zip(CARDS, offered, strict=True):
            if card.name not in booked:
                assert (device.resource, device.ids) == (pooled_resource(pools, card), card.ids)


def test_nothing_moves_while_the_kubelet_cannot_say_what_is_held():
    pooling = Pooling()
    pooling.apply((), Scan(CARDS), {}, complete=True)
    scan = pooling.apply(CONFIGS[1], Scan(CARDS), {}, complete=False)
    assert scan.devices == CARDS
    assert [finding.device for finding in scan.findings] == ["card1", "card2"]
