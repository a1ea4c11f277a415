"""PCI functions that no driver has taken, and whose id is new to us or cannot be read.

Only their class hints at what they are, and families share classes. So each family that one may
belong to gives the same finding, which names them all.
"""

from collections.abc import Collection
from typing import NamedTuple

from accelplane_devices import catalog, pci, sysfs
from accelplane_devices.host import Host
from accelplane_devices.survey import Level, NotOffered, Survey

_WIDE_PREFETCHABLE = 0x102000  # IORESOURCE_MEM_64 and IORESOURCE_PREFETCH
_BARS = 6


class _Guess(NamedTuple):
    what: str
    drivers: str
    level: Level = "warning"
    otherwise: str = ""


_GUESSES = {
    catalog.ACCELERATOR_CLASS: _Guess("an FPGA", "dfl-pci"),
    catalog.COPROCESSOR_CLASS: _Guess(
        "a QAT or DLB device",
        "QAT or dlb2",
        otherwise="; for a QAT virtual function in a virtual machine, add {} to `qat.extraIds`",
    ),
    catalog.PERIPHERAL_CLASS: _Guess("a DSA or IAA device", "idxd", "info"),
}


def explain_unreadable(host: Host, survey: Survey, *kinds: int) -> None:
    """Unbound functions of these classes whose vendor or device id cannot be read."""
    told = {each.pci_address for each in survey.devices} | {f.pci_address for f in survey.findings}
    for function in pci.unidentified_functions(host):
        idle = function.driver() in (None, "vfio-pci")
        if function.address and function.address not in told and idle and function.kind() in kinds:
            with survey.examining(function.address, function.address):
                function.vendor()
                function.model()


def explain_strangers(host: Host, survey: Survey, kind: int, known: Collection[str]) -> None:
    """`known` are the ids in this class that one family or another answers for."""
    explain_unreadable(host, survey, kind)
    for listed in survey.unexplained(pci.intel_functions(host)):
        if listed.kind == kind and listed.model not in known and _is_stranger(host, listed):
            survey.refuse(listed.address, listed.address, _unidentified(listed.model, kind))


def _is_stranger(host: Host, listed: pci.Listed) -> bool:
    """Whether it may be an accelerator, with neither a driver nor a parent to say of what kind."""
    if listed.kind == catalog.PERIPHERAL_CLASS and not _has_portals(host, listed):
        return False
    if listed.kind == catalog.ACCELERATOR_CLASS and is_built_in(listed):
        return False  # an NPU
    return listed.function.driver() is None and listed.function.physical() is None


def is_dlb(listed: pci.Listed) -> bool:
    """By its id, or else by its driver or its parent's."""
    if listed.model in catalog.DLB_IDS:
        return True
    if listed.kind != catalog.COPROCESSOR_CLASS:
        return False
    return (listed.function.physical() or listed.function).driver() == "dlb2"


def is_built_in(listed: pci.Listed) -> bool:
    return listed.address.startswith("0000:00:")


def _has_portals(host: Host, listed: pci.Listed) -> bool:
    """A Xeon has hundreds of driverless functions in DSA's class. What sets DSA and IAA apart is
    their memory: registers in BAR 0 and portals in BAR 2, both 64-bit and prefetchable.
    """
    answers: dict[tuple[str, str], bool] = host.memo.setdefault(__name__, {})
    if (key := (listed.address, listed.model)) not in answers:
        bars = sysfs.peek(listed.function.path / "resource").splitlines()[:_BARS]
        flags = [sysfs.parse_number(bar.rpartition(" ")[2]) for bar in bars]
        used = {number: bits & _WIDE_PREFETCHABLE for number, bits in enumerate(flags) if bits}
        answers[key] = used == {0: _WIDE_PREFETCHABLE, 2: _WIDE_PREFETCHABLE}
    return answers[key]


def _unidentified(model: str, kind: int) -> NotOffered:
    guess = _GUESSES[kind]
    return NotOffered(
        "unidentified",
        f"no driver is bound to it and its device id {model} is not known; it may be {guess.what}",
        f"if it is, load a {guess.drivers} driver that knows this id, which may take a newer kernel"
        + guess.otherwise.format(model),
        guess.level,
    )
