import shutil

import pytest

from accelplane_devices import Host
from accelplane_devices.fpga import layout
from accelplane_sim.hardware import Fpga
from tests.devices.scanning import allocate, codes, function, offered, scan

INTERFACE = "ce48969398f05f33946d560708be108a"
AFU = "d8424dc4a4a3c413f89e433683f9040b"
AF = "fpga.intel.com/af-ce4.d84.zkiWk5jwXzOUbVYHCL4QithCTcSko8QT-J5DNoP5BAs"
REGION = "fpga.intel.com/region-ce48969398f05f33946d560708be108a"
PORT = "sys/bus/platform/devices/dfl-port.0"


def card(**changes):
    return Fpga(interface_id=INTERFACE, afu_id=AFU, **changes)


@pytest.mark.parametrize(("kind", "stem"), [("dfl", "dfl"), ("opae", "intel-fpga")])
def test_each_mode_gives_what_the_reference_gives(either_machine, kind, stem):
    either_machine.plug(card(layout=kind, ports=2))
    ports, fme = (f"/dev/{stem}-port.0", f"/dev/{stem}-port.1"), f"{stem}-fme.0"

    assert offered(scan(either_machine, "fpga")) == {AF: [f"{stem}-port.0", f"{stem}-port.1"]}
    af = allocate(either_machine, "fpga", f"{stem}-port.1")
    assert (af.nodes, af.cdi, af.annotations, af.env) == (ports[1:], (), {}, {})

    assert offered(scan(either_machine, "fpga", mode="region")) == {REGION: [fme]}
    region = allocate(either_machine, "fpga", fme, mode="region")
    assert region.nodes == ports
    assert region.annotations == {"com.intel.fpga.mode": "fpga.intel.com/region"}
    [hook] = region.cdi
    assert (hook.device_class, hook.name, hook.essential) == ("fpga", fme, True)
    assert hook.edits == {
        "hooks": [{"hookName": "createRuntime", "path": "/opt/intel/fpga-sw/intel-fpga-crihook"}]
    }

    devel = allocate(either_machine, "fpga", fme, mode="regiondevel")
    assert (devel.nodes, devel.cdi, devel.annotations) == ((*ports, f"/dev/{fme}"), (), {})


def test_ports_on_virtual_functions_join_their_card(machine):
    machine.plug(card(ports=3, vfs=2))
    result = scan(machine, "fpga", mode="region")
    [device] = result.devices
    assert device.nodes == ("/dev/dfl-port.0", "/dev/dfl-port.1", "/dev/dfl-port.2")
    assert (device.pci_address, result.findings) == ("0000:03:00.0", ())


def test_a_card_with_every_port_released_is_explained(machine):
    machine.plug(card(vfs=1))
    result = scan(machine, "fpga")
    assert (offered(result), codes(result)) == ({AF: ["dfl-port.0"]}, {"dfl-fme.0": "no_ports"})


def test_sysfs_alone_is_enough(either_machine):
    either_machine.plug(card(numa_node=1))
    shutil.rmtree(either_machine.root / "sys/dev")
    shutil.rmtree(either_machine.root / "dev/char")
    [device] = scan(either_machine, "fpga").devices
    assert (device.resource, device.numa_nodes) == (AF, (1,))


def test_a_reprogrammed_port_moves_to_its_new_resource(machine):
    machine.plug(Fpga(interface_id="bfac4d851ee856fe8c95865ce1bbaa2d"))
    before = scan(machine, "fpga")
    (machine.root / PORT / "afu_id").write_text("F7DF405C-BD7A-CF72-22F1-44B0B93ACD18\n")
    assert list(offered(scan(machine, "fpga", before))) == [
        "fpga.intel.com/af-bfa.f7d.v6xNhR7oVv6MlYZc4buqLfffQFy9es9yIvFEsLk6zRg"
    ]


@pytest.mark.parametrize(("mode", "resource"), [("af", AF), ("region", REGION)])
def test_a_crashed_card_stays_under_its_name_until_it_recovers(machine, mode, resource):
    name = machine.plug(card())
    result = healthy = scan(machine, "fpga", mode=mode)
    machine.fail(name)
    for _ in range(2):
        result = scan(machine, "fpga", result, mode=mode)
        [device] = result.devices
        assert device.resource == resource
        assert "crashed" in device.fault
    machine.heal(name)
    assert scan(machine, "fpga", result, mode=mode) == healthy


def test_a_card_first_seen_crashed_has_the_all_f_name(machine):
    machine.fail(machine.plug(card()))
    [device] = scan(machine, "fpga", mode="region").devices
    assert device.resource == "fpga.intel.com/region-ffffffffffffffffffffffffffffffff"
    assert "crashed" in device.fault


@pytest.mark.parametrize("afu_id", ["", "xyz", "d8424d"])
def test_a_bad_id_costs_only_its_port(machine, afu_id):
    machine.plug(card(ports=2))
    before = scan(machine, "fpga")
    (machine.root / PORT / "afu_id").write_text(afu_id)
    first_seen = scan(machine, "fpga")
    assert offered(first_seen) == {AF: ["dfl-port.1"]}
    assert codes(first_seen) == {"dfl-port.0": "unreadable"}
    known, other = scan(machine, "fpga", before).devices
    assert (known.resource, other.fault) == (AF, None)
    assert "afu_id" in known.fault


def test_two_interface_ids_or_a_wrong_class_are_reported(machine):
    first, second = machine.plug(card()), machine.plug(card())
    [bridge] = function(machine, first).glob("fpga_region/*/dfl-fme.0/dfl-fme-region.*")
    shutil.copytree(bridge, bridge.with_name("dfl-fme-region.9"), symlinks=True)
    (function(machine, second) / "class").write_text("0x030000")
    result = scan(machine, "fpga", mode="region")
    reasons = {finding.pci_address: finding.reason for finding in result.findings}
    assert result.devices == ()
    assert "found 2" in reasons[first]
    assert "class 0x030000" in reasons[second]


def test_the_layout_leads_from_a_port_to_its_fme(machine):
    machine.plug(Fpga())
    machine.plug(card(ports=2, vfs=1))
    host = Host(machine.root)
    port = layout.find_port(host, "dfl-port.2")
    assert (port.number(), port.afu_id(), port.function().address) == (1, AFU, "0000:04:00.1")
    assert port.fme() == layout.find_fme(host, "dfl-fme.1")
    assert (port.fme().node, port.fme().interface_id()) == ("/dev/dfl-fme.1", INTERFACE)
    assert layout.find_port(host, "dfl-port.3") is None
