"""The Data Streaming Accelerator: its work queues under idxd, or whole devices under vfio-pci."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta

from accelplane_devices import pci, sysfs
from accelplane_devices.catalog import DSA_IDS, IAA_IDS, PERIPHERAL_CLASS
from accelplane_devices.environment import numbered_addresses
from accelplane_devices.host import Host
from accelplane_devices.idxd import Kind, queue_of, scan_queues
from accelplane_devices.model import Allocation, Device, Family, FamilySettings, Scan, allocation_of
from accelplane_devices.settings import ExtraIds, Shares, normalise_ids
from accelplane_devices.strangers import explain_strangers
from accelplane_devices.survey import NotOffered, Survey, unknown_id
from accelplane_devices.topology import numa_nodes
from accelplane_devices.vfio import vfio_nodes


class DsaSettings(FamilySettings, frozen=True, kw_only=True):
    shared_dev_num: Shares = 1
    driver: Annotated[
        Literal["idxd", "vfio-pci"],
        Meta(description="idxd offers work queues; vfio-pci offers whole devices."),
    ] = "idxd"
    extra_ids: ExtraIds = ()

    def __post_init__(self) -> None:
        normalise_ids(self, "extra_ids")


def scan(host: Host, settings: DsaSettings, _: Scan) -> Scan:
    models = DSA_IDS + settings.extra_ids
    if settings.driver == "idxd":
        return scan_queues(host, Kind("dsa", "dsa"), models, settings.shared_dev_num)
    survey = Survey()
    for listed in pci.intel_functions(host):
        if listed.model in models:
            with survey.examining(listed.address, listed.address):
                survey.devices.append(_whole_device(host, listed))
    _explain_others(host, survey, models)
    explain_strangers(host, survey, PERIPHERAL_CLASS, {*models, *IAA_IDS})
    if settings.shared_dev_num > 1:
        reason = "`sharedDevNum` is ignored, as a device under vfio-pci cannot be shared"
        remedy = "remove `dsa.sharedDevNum`, or set `dsa.driver` to idxd"
        survey.refuse("dsa", None, NotOffered("setting_ignored", reason, remedy))
    return survey.result()


def allocate(settings: DsaSettings, devices: Sequence[Device]) -> Allocation:
    whole = settings.driver == "vfio-pci"
    return allocation_of(devices, env=numbered_addresses("VFIO_BDF", devices) if whole else None)


def _explain_others(host: Host, survey: Survey, models: tuple[str, ...]) -> None:
    """Functions under vfio-pci that may be DSA devices, though their ids do not say so."""
    for link in sysfs.matches(host.path("/sys/bus/pci/drivers/vfio-pci"), pci.ADDRESS):
        function = pci.Function(link, link.name)
        if sysfs.peek(link / "class").startswith(f"{PERIPHERAL_CLASS:#06x}"):
            with survey.examining(link.name, link.name):
                if function.vendor() == pci.INTEL and function.model() not in {*models, *IAA_IDS}:
                    raise unknown_id(function.model(), "dsa")


def _whole_device(host: Host, listed: pci.Listed) -> Device:
    if (driver := listed.function.driver()) != "vfio-pci":
        ids = "" if listed.model in DSA_IDS else f" --dsa-pci-ids {listed.model}"
        raise NotOffered(
            "other_driver" if driver else "no_driver",
            f"it is bound to {driver or 'no driver'}, and `dsa.driver` is vfio-pci",
            f"run `accelplane provision dsa --dsa-driver vfio-pci{ids}` on the node",
        )
    nodes = vfio_nodes(host, listed.function)
    return Device(
        name=listed.address,
        resource="dsa.intel.com/vfio",
        ids=(listed.address,),
        nodes=nodes,
        numa_nodes=numa_nodes(host, nodes[:1], listed.function.path),
        pci_address=listed.address,
        model=listed.model,
        driver=driver,
    )


FAMILY = Family(
    name="dsa",
    settings=DsaSettings,
    scan=scan,
    allocate=allocate,
    device_of=queue_of,
    watch=("/dev/dsa", "/dev/char", "/dev/vfio"),
    subsystems=("dsa", "vfio", "pci"),
)
