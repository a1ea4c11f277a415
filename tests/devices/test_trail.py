"""What a scan has read tells, without another scan, whether the next would differ."""

import os

from accelplane_devices import Host, Scan, load_family
from accelplane_devices.sysfs import Trail, outdated
from tests.devices.scanning import damaged, every_case, tree


def traced(machine, name, options):
    family, trail = load_family(name), Trail()
    with trail.recording():
        return family.scan(Host(machine.root), family.settings(**options), Scan()), trail


@every_case
def test_a_trail_shows_a_device_come_fail_heal_and_go(machine, name, spec, options):
    before, trail = traced(machine, name, options)
    device = machine.plug(spec)
    for change in (machine.fail, machine.heal, machine.unplug, lambda _: None):
        now, next_trail = traced(machine, name, options)
        assert outdated([trail, next_trail]) == ([trail] if now != before else [])
        before, trail = now, next_trail
        change(device)


@every_case
def test_a_trail_shows_the_loss_of_any_file_that_matters(
    either_machine, tmp_path, name, spec, options
):
    machine = either_machine
    machine.plug(spec)
    healthy, trail = traced(machine, name, options)
    mattered = 0
    for path in sorted(tree(machine.root / "sys") | tree(machine.root / "dev")):
        with damaged(machine.root / path, "missing", tmp_path / "aside"):
            if traced(machine, name, options)[0] != healthy:
                mattered += 1
                assert outdated([trail]), path
    assert mattered


def test_a_scan_that_read_nothing_through_sysfs_vouches_for_nothing():
    empty = Trail()
    assert outdated([empty]) == [empty]


def test_what_several_trails_share_is_read_once(machine, monkeypatch):
    listed = []
    real = os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(path) or real(path))
    trails = [traced(machine, name, {})[1] for name in ("dsa", "iaa")]
    listed.clear()
    assert outdated(trails) == []
    assert listed
    assert len(listed) == len(set(listed))
