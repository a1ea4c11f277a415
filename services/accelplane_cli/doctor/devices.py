"""Every accelerator on the node, from the agent's own scans."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from accelplane_agent.plan import Plan
from accelplane_cli.doctor.access import describe_paths, non_root_needs
from accelplane_cli.doctor.report import Accelerator
from accelplane_devices import catalog, pci
from accelplane_devices.bundle.notes import Notes
from accelplane_devices.host import Host
from accelplane_devices.model import Device, Finding, Scan
from accelplane_devices.survey import NotOffered, Survey
from accelplane_devices.sysfs import natural

_CLASSES = (*catalog.DISPLAY_CLASSES, catalog.COPROCESSOR_CLASS, catalog.ACCELERATOR_CLASS)
_GUESSES = ("unidentified", "unreadable")
_NO_FAMILY = "other"


def list_accelerators(
    host: Host, plan: Plan, scans: Mapping[str, Scan], notes: Notes
) -> list[Accelerator]:
    """`scans` has every family, also those that `plan` leaves out."""
    entries: list[Accelerator] = []
    for family, scan in scans.items():
        found = [_offered(host, family, device, notes) for device in scan.devices]
        found += [_skipped(host, family, finding) for finding in scan.findings]
        entries += found if family in plan else map(_turned_off, found)
    entries = list(_each_guess_once(entries, plan))
    entries += [_skipped(host, _NO_FAMILY, finding) for finding in _unclaimed(host, entries)]
    return sorted(dict.fromkeys(entries), key=lambda each: (each.family, natural(each.device)))


def _offered(host: Host, family: str, device: Device, notes: Notes) -> Accelerator:
    nodes = describe_paths(host, device.nodes, notes.owners)
    entry = Accelerator(
        family=family,
        device=device.name,
        verdict="ok",
        pci_address=device.pci_address,
        model=device.model,
        driver=device.driver,
        resource=device.resource,
        shares=len(device.ids),
        paths=nodes + describe_paths(host, (mount.path for mount in device.mounts), notes.owners),
        non_root=non_root_needs(nodes, notes.runtime) if nodes else None,
    )
    if device.fault is None:
        return entry
    remedy = "look in `dmesg`, then reset the device; it is offered again once the fault clears"
    reason = _as_on_the_host(host, device.fault)
    return replace(entry, verdict="problem", code="unhealthy", reason=reason, remedy=remedy)


def _skipped(host: Host, family: str, finding: Finding) -> Accelerator:
    address = finding.pci_address
    function = pci.Function(host.path(f"{pci.BUS}/{address}"), address) if address else None
    return Accelerator(
        family=family,
        device=finding.device,
        verdict="problem" if finding.level == "warning" else "note",
        pci_address=address,
        model=function.known_model() if function else None,
        driver=function.driver() if function else None,
        code=finding.code,
        reason=_as_on_the_host(host, finding.reason),
        remedy=finding.remedy,
    )


def _as_on_the_host(host: Host, text: str) -> str:
    return text.replace(str(host.path("/sys")), "/sys")


def _turned_off(entry: Accelerator) -> Accelerator:
    if entry.code in _GUESSES:
        return replace(entry, verdict="note")
    return Accelerator(
        family=entry.family,
        device=entry.device,
        verdict="note",
        pci_address=entry.pci_address,
        model=entry.model,
        driver=entry.driver,
        code="family_off",
        reason=f"this agent does not serve the {entry.family} family",
        remedy=f"add {entry.family} to `families` in its config, unless a plugin serves it",
    )


def _each_guess_once(entries: list[Accelerator], plan: Plan) -> Iterator[Accelerator]:
    """Families that share a PCI class all speak of a device that none of them can identify."""

    def is_guess(entry: Accelerator) -> bool:
        return entry.code in _GUESSES and entry.device == entry.pci_address

    told = {entry.pci_address for entry in entries if not is_guess(entry)}
    guesses: dict[str | None, list[Accelerator]] = {}
    for entry in entries:
        if not is_guess(entry):
            yield entry
        elif entry.pci_address not in told:
            guesses.setdefault(entry.pci_address, []).append(entry)
    for alike in guesses.values():
        first = next((entry for entry in alike if entry.family in plan), alike[0])
        yield replace(first, family=first.family if len(alike) == 1 else _NO_FAMILY)


def _unclaimed(host: Host, entries: Iterable[Accelerator]) -> list[Finding]:
    """What is on the bus, may be an accelerator, and was mentioned by no family."""
    told = {entry.pci_address for entry in entries}
    survey = Survey()
    for function in pci.unidentified_functions(host):
        if function.address and function.address not in told:
            with survey.examining(function.address, function.address):
                function.vendor()
                function.model()
    for listed in pci.intel_functions(host):
        if listed.kind in _CLASSES and listed.address not in told:
            survey.refuse(listed.address, listed.address, _why_unclaimed(listed.function, told))
    return survey.findings


def _why_unclaimed(function: pci.Function, told: set[str | None]) -> NotOffered:
    if (parent := function.physical()) and parent.address in told:
        reason = f"it is a virtual function of {parent.address}, and goes with it"
        return NotOffered("part_of_card", reason, "none needed", "info")
    reason = f"it is bound to {function.driver() or 'no driver'}, and no family knows it"
    return NotOffered("unclaimed", reason, "if it is meant for pods, rebind it", "info")
