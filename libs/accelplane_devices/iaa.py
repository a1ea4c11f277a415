"""Work queues of the In-Memory Analytics Accelerator."""

from accelplane_devices.catalog import IAA_IDS
from accelplane_devices.host import Host
from accelplane_devices.idxd import Kind, queue_of, scan_queues
from accelplane_devices.model import Family, FamilySettings, Scan
from accelplane_devices.settings import Shares


class IaaSettings(FamilySettings, frozen=True, kw_only=True):
    shared_dev_num: Shares = 1


def scan(host: Host, settings: IaaSettings, _: Scan) -> Scan:
    return scan_queues(host, Kind("iaa", "iax"), IAA_IDS, settings.shared_dev_num)


FAMILY = Family(
    name="iaa",
    settings=IaaSettings,
    scan=scan,
    device_of=queue_of,
    watch=("/dev/iax", "/dev/char"),
    subsystems=("dsa", "iax", "pci"),
)
