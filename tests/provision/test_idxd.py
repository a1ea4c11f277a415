import errno
import json

import pytest
import yaml

from accelplane_devices.provision.idxd_state import differences
from accelplane_sim.hardware import Dsa, Iaa, Qat

IDLE = {"dedicated": 0, "shared": 0}
FOUR_DEDICATED = [("dedicated", "user", "16", "10")] * 4


def queues(device):
    def read(queue, *names):
        return tuple((queue / name).read_text().strip() for name in names)

    enabled = (q for q in sorted(device.glob("wq*")) if read(q, "state") == ("enabled",))
    return [read(queue, "mode", "type", "size", "priority") for queue in enabled]


def template(device="dsaX", **settings):
    queue = {"dev": f"wq{device[3:]}.0", "mode": "shared", "type": "user", "size": 8, "priority": 1}
    group = {"dev": f"group{device[3:]}.0", "grouped_workqueues": [queue | settings]}
    return json.dumps([{"dev": device, "groups": [group]}])


def test_each_family_configures_its_own_devices_once(node):
    dsa, iaa = node.plug_idxd(Dsa()), node.plug_idxd(Iaa(**IDLE))
    assert node.provision("idxd").writes == [
        "accel-config disable-device dsa0",
        "accel-config load-config -e -c dsa0.conf",
    ]
    assert (queues(dsa), queues(iaa)) == (FOUR_DEDICATED, [])
    outcome = node.provision("idxd", DEVICE_TYPE="iaa")
    assert (outcome.code, outcome.writes) == (0, ["accel-config load-config -e -c iaa1.conf"])
    assert queues(iaa) == FOUR_DEDICATED
    (dsa / "clients").write_text("3\n")
    node.assert_settled("dsa", "iaa")


def test_a_device_number_of_two_digits_is_used_whole(node):
    for _ in range(10):
        node.plug(Iaa(**IDLE))
    device = node.plug_idxd(Dsa(**IDLE))
    (node.work / "scratch").mkdir()
    assert node.provision("dsa").code == 0
    assert (device.name, queues(device)) == ("dsa10", FOUR_DEDICATED)
    assert json.loads((node.work / "scratch/dsa10.conf").read_text())[0]["dev"] == "dsa10"


def test_the_most_specific_template_wins(node):
    device = node.plug_idxd(Dsa())
    for size, name in enumerate(("dsa.conf", "conf/dsa.conf", "conf/dsa-n1.conf"), 1):
        (node.work / name).write_text(template(size=size), encoding="utf-8-sig")
        assert node.provision("dsa", NODE_NAME="n1").code == 0
        assert queues(device) == [("shared", "user", str(size), "1")]


def test_a_template_for_one_device_leaves_the_others_alone(node):
    first, second = node.plug_idxd(Dsa()), node.plug_idxd(Dsa())
    (node.config / "dsa.conf").write_text(template("dsa1", prioritty=3))
    outcome = node.provision("dsa")
    assert (outcome.code, len(queues(first)), len(queues(second))) == (0, 3, 1)
    assert [record["remedy"] for record in outcome.of("unknown_key")] == [
        "did you mean 'priority'?"
    ]


@pytest.mark.parametrize(
    ("number", "cause"),
    [
        (errno.EINVAL, "dsa0: accel-config load-config ended with 1: wq set size value failed"),
        (0, "dsa0: after the template was loaded, wq0.1 has size '0', not 16"),
    ],
)
def test_a_setting_that_fails_or_is_lost_stops_no_other_device(node, number, cause):
    node.plug_idxd(Dsa(**IDLE))
    good = node.plug_idxd(Dsa(**IDLE))
    node.faults = {"wq0.1/size": number}
    assert cause in node.provision("dsa").failure
    assert queues(good) == FOUR_DEDICATED


def test_a_device_is_not_disabled_unless_it_can_be_configured(node):
    device = node.plug_idxd(Dsa())

    def refusal(*flags):
        outcome = node.provision("dsa", *flags)
        assert outcome.writes == []
        return outcome.failure

    assert "missing was not found" in refusal("--accel-config", "missing")
    assert "No such file" in refusal("--scratch-dir", node.work / "missing")
    (device / "clients").write_text("2\n")
    assert "in use by 2 client(s)" in refusal()
    (node.config / "dsa.conf").write_text(template(dev="wqX.9"))
    assert "dsa0 has no wq0.9" in refusal()


def test_dsa_moves_between_drivers(node):
    card = node.plug(Dsa())
    assert "modprobe vfio-pci" in node.provision("dsa", DSA_DRIVER="vfio-pci").failure
    node.plug(Qat())
    foreign, unlisted = node.plug(Dsa()), node.plug(Dsa(device_id="11fb"))
    (node.pci(foreign) / "vendor").write_text("0x1022\n")
    outcome = node.provision("dsa", DSA_DRIVER="vfio-pci", DSA_PCI_IDS="0B25")
    assert (outcome.code, len(outcome.writes)) == (0, 3)
    assert list(map(node.driver, (card, foreign, unlisted))) == ["vfio-pci", "idxd", "idxd"]
    node.provision("dsa")
    assert node.driver(card) == "idxd"


@pytest.mark.parametrize(
    ("key", "wanted", "found", "same"),
    [
        ("max_transfer_size", 3000, "4096", True),
        ("max_transfer_size", 3000, "8192", False),
        ("op_config", "0,1,3FF", "00000001,000003ff", True),
        ("op_config", "1,3fe", "00000001,000003ff", False),
        ("block_on_fault", True, "1", True),
        ("threshold", 15, "0", True),
        ("traffic_class_a", 0, "1", True),
        ("use_token_limit", 1, "0", True),
        ("priority", 3, "4", False),
        ("name", "app", "", False),
    ],
)
def test_what_the_driver_rewrites_or_ignores_is_no_difference(node, key, wanted, found, same):
    device = node.plug_idxd(Dsa(dedicated=1, shared=0))
    (device / "wq0.0" / key.replace("token", "read_buffer")).write_text(found)
    part = {"dev": "dsa0", "queues": [{"dev": "wq0.0", key: wanted}]}
    assert (list(differences(device, part)) == []) == same


@pytest.mark.parametrize(("family", "spec"), [("dsa", Dsa()), ("iaa", Iaa())])
def test_the_references_templates(corpus, node, family, spec):
    samples = corpus / "node/accel-config"
    device = node.plug_idxd(spec)
    outcome = node.provision(family, "--config-dir", samples)
    assert (outcome.code, outcome.of("unknown_key"), queues(device)) == (0, [], FOUR_DEDICATED)
    node.assert_settled(family)  # so a node that the reference set up is not disturbed

    files = yaml.safe_load((samples / f"{family}-config.yaml").read_text())["data"]
    for name, text in files.items():
        (node.config / name).write_text(text)
    for name in ("other", "node1"):
        assert node.provision(family, NODE_NAME=name).code == 0
    assert len(queues(device)) == files[f"{family}-node1.conf"].count('"wqX.')
    node.assert_settled(family, NODE_NAME="node1")
