"""The Dynamic Load Balancer's physical and virtual functions."""

from accelplane_devices import pci, sysfs
from accelplane_devices.catalog import COPROCESSOR_CLASS, QAT_IDS
from accelplane_devices.host import Host
from accelplane_devices.model import Device, Family, FamilySettings, Scan
from accelplane_devices.strangers import explain_strangers, is_dlb
from accelplane_devices.survey import NotOffered, Survey, pf_with_vfs, require_nodes
from accelplane_devices.topology import numa_nodes

_CLASS = "/sys/class/dlb2"
_NAME = "dlb[0-9]+"


class DlbSettings(FamilySettings, frozen=True, kw_only=True):
    """DLB has no settings."""


def scan(host: Host, _: DlbSettings, __: Scan) -> Scan:
    survey = Survey()
    entries = host.path(_CLASS)
    for name in {*sysfs.names(entries, _NAME), *sysfs.names(host.path("/dev"), _NAME)}:
        function = pci.Function.behind(entries / name / "device")
        with survey.examining(name, function.address):
            survey.devices.append(_device(host, name, function))
    survey.explain_rest(filter(is_dlb, pci.intel_functions(host)), ["dlb2"], f"entry in {_CLASS}")
    explain_strangers(host, survey, COPROCESSOR_CLASS, QAT_IDS)
    return survey.result()


def _device(host: Host, name: str, function: pci.Function) -> Device:
    if not sysfs.is_directory(function.path):
        raise NotOffered(
            "no_sysfs_entry",
            f"there is no {_CLASS}/{name}/device for this node",
            f"load the driver with `modprobe dlb2`, or remove /dev/{name} if it is left over",
        )
    count = function.path / "sriov_numvfs"
    physical = sysfs.has_entry(count)
    if physical and (vfs := sysfs.read_number(count)):
        raise pf_with_vfs(vfs)
    nodes = require_nodes(host, f"/dev/{name}")
    return Device(
        name=name,
        resource=f"dlb.intel.com/{'pf' if physical else 'vf'}",
        ids=nodes,
        nodes=nodes,
        numa_nodes=numa_nodes(host, nodes, function.path),
        pci_address=function.address,
        model=function.known_model(),
        driver=function.driver(),
    )


FAMILY = Family(
    name="dlb",
    settings=DlbSettings,
    scan=scan,
    device_of=lambda node: node.removeprefix("/dev/"),
    subsystems=("dlb2", "pci"),
    changes_silently=False,
)
