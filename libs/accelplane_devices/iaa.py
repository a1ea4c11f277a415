"""Work queues of the In-Memory Analytics Accelerator."""

from accelplane_devices.host import Host
from accelplane_devices.idxd import Kind, scan_queues
from accelplane_devices.model import Family, FamilySettings, Scan
from accelplane_devices.settings import Shares

KNOWN_IDS = ("0x0cfe", "0x1216")


class IaaSettings(FamilySettings, frozen=True, kw_only=True):
    shared_dev_num: Shares = 1


def scan(host: Host, settings: IaaSettings, _: Scan) -> Scan:
    return scan_queues(host, Kind("iaa", "iax"), KNOWN_IDS, settings.shared_dev_num)


FAMILY = Family(
    name="iaa",
    settings=IaaSettings,
    scan=scan,
    watch=("/dev/iax", "/dev/char"),
    subsystems=("dsa", "iax", "pci"),
)
