"""Neural processing units under the intel_vpu driver."""

from accelplane_devices import pci, sysfs
from accelplane_devices.catalog import ACCELERATOR_CLASS, FPGA_IDS, NPU_IDS
from accelplane_devices.host import Host
from accelplane_devices.model import Device, Family, FamilySettings, Scan
from accelplane_devices.pools import Pools, check_pools
from accelplane_devices.settings import (
    ExtraIds,
    Prefix,
    Shares,
    normalise_ids,
    normalise_prefix,
    share_ids,
    under_prefix,
)
from accelplane_devices.strangers import explain_unreadable, is_built_in
from accelplane_devices.survey import Survey, require_nodes, unknown_id
from accelplane_devices.topology import numa_nodes


class NpuSettings(FamilySettings, frozen=True, kw_only=True):
    shared_dev_num: Shares = 1
    extra_ids: ExtraIds = ()
    prefix: Prefix = ""
    pools: Pools = ()

    def __post_init__(self) -> None:
        check_pools(self.pools)
        normalise_ids(self, "extra_ids")
        normalise_prefix(self, self.prefix)


def scan(host: Host, settings: NpuSettings, _: Scan) -> Scan:
    host = under_prefix(host, settings.prefix)
    survey = Survey()
    models = NPU_IDS + settings.extra_ids
    for entry in sysfs.matches(host.path("/sys/class/accel"), "accel[0-9]+"):
        function = pci.Function.behind(entry / "device")
        with survey.examining(entry.name, function.address):
            if function.vendor() != pci.INTEL:
                continue
            if (model := function.model()) not in models:
                raise unknown_id(model, "npu")
            nodes = require_nodes(host, f"/dev/accel/{entry.name}")
            survey.devices.append(
                Device(
                    name=entry.name,
                    resource="npu.intel.com/accel",
                    ids=share_ids(entry.name, settings.shared_dev_num),
                    nodes=tuple(settings.prefix + node for node in nodes),
                    numa_nodes=numa_nodes(host, nodes, function.path),
                    pci_address=function.address,
                    model=model,
                    driver=function.driver(),
                )
            )
    npus = [each for each in pci.intel_functions(host) if each.model in models or _is_new(each)]
    survey.explain_rest(npus, ["intel_vpu"], "entry in /sys/class/accel")
    explain_unreadable(host, survey, ACCELERATOR_CLASS)
    return survey.result()


def _is_new(listed: pci.Listed) -> bool:
    """An accelerator with no driver, built into the processor, is an NPU that we do not know."""
    built_in = listed.kind == ACCELERATOR_CLASS and is_built_in(listed)
    return built_in and listed.model not in FPGA_IDS and listed.function.driver() is None


FAMILY = Family(
    name="npu",
    settings=NpuSettings,
    scan=scan,
    watch=("/dev/accel",),
    subsystems=("accel", "pci"),
    changes_silently=False,
)
