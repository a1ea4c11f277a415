"""What holds for all families alike."""

import os
import shutil
import sys
from contextlib import ExitStack

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from accelplane_api.names import is_resource_type
from accelplane_devices import FAMILY_NAMES, Host, Scan, load_family
from accelplane_runtime.documents import parse_document
from accelplane_runtime.errors import UserError
from accelplane_sim.hardware import Dlb, Npu
from tests.devices.scanning import CASES, codes, damaged, every_case, function, scan, tree

PCI_CASES = {key: case for key, case in CASES.items() if key != "sgx"}
pci_cases = pytest.mark.parametrize(("name", "spec", "options"), PCI_CASES.values(), ids=PCI_CASES)

FILE_CALLS = {os.open, os.read, os.stat, os.readlink, os.listdir, os.scandir}
GARBAGE = st.one_of(
    st.sampled_from(["missing", "directory", "loop", "pipe", "dangling"]),
    st.sampled_from([b"", b"-1", b"0", b"9" * 5000, b"\xff\0", "²".encode(), b"../..", b"0x"]),
    st.binary(max_size=40),
)


@every_case
def test_a_damaged_device_never_raises_or_hides_another(machine, tmp_path, name, spec, options):
    if name != "sgx":
        machine.plug(spec)
    good = [d for d in scan(machine, name, **options).devices if d.pci_address]
    shared = tree(machine.root / "sys")
    victim = machine.plug(spec)
    paths = [machine.root / path for path in sorted(tree(machine.root / "sys") - shared)]
    healthy = scan(machine, name, **options)
    assert len(healthy.devices) > len(good)

    def check(damages):
        with ExitStack() as stack:  # deepest first, so that each path is still there in its turn
            for number, path in enumerate(sorted(damages, reverse=True)):
                stack.enter_context(damaged(path, damages[path], tmp_path / f"aside{number}"))
            results = [scan(machine, name, before, **options) for before in (Scan(), healthy)]
        for result in results:
            assert [device for device in result.devices if device in good] == good
            msgspec.json.encode(result)
            for device in result.devices:
                assert is_resource_type(device.resource.partition("/")[2])
                assert all((machine.root / node[1:]).exists() for node in device.nodes)
        if len(damages) == 1 and name != "sgx":
            told = [each.pci_address or "" for each in results[0].devices + results[0].findings]
            assert any(address.startswith(victim[:7]) for address in told) or hides_itself(damages)

    def hides_itself(damages):
        """Without its directory, its place on the bus or its ids, it is not of the family."""
        [path] = damages
        return path.name.startswith(victim[:7]) or path.name in ("vendor", "device")

    for path in paths:
        check({path: "directory" if path.is_file() else "missing"})
    several = st.dictionaries(st.sampled_from(paths), GARBAGE, min_size=1, max_size=4)
    settings(max_examples=25)(given(several)(check))()


@every_case
def test_a_device_that_comes_and_goes_is_seen_each_time(machine, name, spec, options):
    family, host = load_family(name), Host(machine.root)

    def look():
        return family.scan(host, family.settings(**options), Scan())

    for _ in range(2):
        assert look() == Scan()
        plugged = machine.plug(spec)
        healthy = look()
        assert healthy.devices
        assert [f for f in healthy.findings if f.level == "warning"] == []
        machine.fail(plugged)
        assert machine.failed() == {plugged}
        if name != "gpu":  # only its health source tells
            assert all(device.fault for device in look().devices)
            assert look().devices or look().findings
        machine.heal(plugged)
        assert look() == healthy
        machine.unplug(plugged)


@every_case
def test_a_device_may_leave_between_any_two_reads_of_a_scan(machine, name, spec, options):
    def scan_and_unplug_before(read):
        """Returns whether the scan made that many reads."""
        device, reads = machine.plug(spec), 0

        def on_call(_frame, event, called):
            nonlocal reads
            if event == "c_call" and called in FILE_CALLS:
                reads += 1
                if reads == read:
                    machine.unplug(device)

        sys.setprofile(on_call)
        try:
            scan(machine, name, **options)
        finally:
            sys.setprofile(None)
        if reads < read:
            machine.unplug(device)
        return reads >= read

    read = 1
    while scan_and_unplug_before(read):
        read += 1
    assert read > 3
    assert scan(machine, name, **options) == Scan()


@every_case
def test_an_id_alone_tells_its_device(machine, name, spec, options):
    family = load_family(name)
    more = {"shared_dev_num": 12, "dcap_infra_resources": True}
    options = options | {k: v for k, v in more.items() if k in family.settings.__struct_fields__}
    machine.plug(spec)
    devices = scan(machine, name, **options).devices
    names = {i: device.name for device in devices for i in device.ids}
    assert names
    assert {i: family.device_of(i) for i in names} == names


@pci_cases
def test_a_device_with_no_driver_is_explained(machine, name, spec, options):
    address = machine.plug(msgspec.structs.replace(spec, bound=False))
    result = scan(machine, name, **options)
    assert (result.devices, codes(result)) == ((), {address: "no_driver"})
    assert result.findings[0].pci_address == address


def test_a_driver_that_made_nothing_is_blamed(machine):
    address = machine.plug(Npu())
    shutil.rmtree(machine.root / "sys/class/accel")
    assert codes(scan(machine, "npu")) == {address: "not_initialised"}


def test_families_keep_to_their_own_devices_and_write_nothing(machine):
    def state():
        return {path: os.lstat(path).st_mtime_ns for path in tree(machine.root)}

    specs = {name: spec for key, (name, spec, _) in CASES.items() if key in (name, "fpga-af")}
    buses = {name: machine.plug(spec)[:7] for name, spec in specs.items()}
    before = state()
    for name in FAMILY_NAMES:
        result = scan(machine, name)
        assert {(e.pci_address or "sgx")[:7] for e in result.devices + result.findings} == {
            buses[name]
        }
    assert state() == before


def test_ids_that_could_not_be_read_are_tried_again(machine):
    address = machine.plug(Dlb(bound=False))
    family, host = load_family("dlb"), Host(machine.root)
    (function(machine, address) / "device").write_text("")
    assert codes(family.scan(host, family.settings(), Scan())) == {address: "unreadable"}
    (function(machine, address) / "device").write_text("0x2710")
    assert codes(family.scan(host, family.settings(), Scan())) == {address: "no_driver"}


@pytest.mark.parametrize("name", FAMILY_NAMES)
def test_every_setting_is_described_and_documented(request, name):
    kind = load_family(name).settings
    page = (request.config.rootpath / f"docs/families/{name}.md").read_text()
    properties = msgspec.json.schema(kind)["$defs"][kind.__name__]["properties"]
    assert list(properties) == list(kind.__struct_encode_fields__)
    for key, schema in properties.items():
        assert schema["description"]
        assert f"`{key}`" in page


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("0x56c0", "0x56c0"),
        ("0X56C0", "0x56c0"),
        ("' 56C0 '", "0x56c0"),
        ("22208", "0x56c0"),
        ("4941", "0x4941"),
        ("0442", "0x0442"),
        ("0x0b25", "0x0b25"),
    ],
)
def test_an_id_means_the_same_however_it_is_written(written, meant):
    document = f"extraIds: [{written}]".encode()
    assert parse_document(document, load_family("npu").settings, "f").extra_ids == (meant,)


@pytest.mark.parametrize("written", ["56c", "0x156c0", "99999", "true", "-1"])
def test_what_is_no_id_is_refused(written):
    with pytest.raises(UserError, match=r"extraIds: .* is not a PCI id"):
        parse_document(f"extraIds: [{written}]".encode(), load_family("npu").settings, "f")
