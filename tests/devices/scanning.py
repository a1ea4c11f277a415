"""Short ways to scan a fake machine and to read the result."""

from accelplane_devices import Host, Scan, load_family

NO_SCAN = Scan()


def scan(machine, name, previous=NO_SCAN, **settings):
    family = load_family(name)
    return family.scan(Host(machine.root), family.settings(**settings), previous)


def allocate(machine, name, *ids, **settings):
    family = load_family(name)
    by_id = {each: d for d in scan(machine, name, **settings).devices for each in d.ids}
    return family.allocate(family.settings(**settings), [by_id[each] for each in ids])


def offered(result):
    """The ids under each resource."""
    resources = {}
    for device in result.devices:
        resources.setdefault(device.resource, []).extend(device.ids)
    return resources


def codes(result):
    return {finding.device: finding.code for finding in result.findings}


def function(machine, address):
    return machine.root / "sys/devices/pci0000:00" / address


def relink(link, target):
    link.unlink(missing_ok=True)
    link.symlink_to(target)
