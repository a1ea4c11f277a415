"""`accelplane provision` on a fake host whose sysfs reacts to writes as the kernel would.

    python kernel.py ROOT ARGUMENT...

Writes are listed in `ROOT/writes`. `ROOT/faults.json` maps the end of a path, or that followed by
`=value`, to the errno that such a write gets; 0 accepts the write and does nothing.
"""

import errno
import json
import os
import shutil
import sys
from pathlib import Path

from accelplane_cli.main import main
from accelplane_devices.provision import run
from accelplane_devices.provision.dlb import RESOURCES
from accelplane_sim.hardware.board import Board


def refuse(number):
    raise OSError(number, os.strerror(number))


def text(path):
    return path.read_text().strip()


class Kernel:
    def __init__(self, root):
        self.root = root
        self.faults = json.loads(text(root / "faults.json"))

    def write(self, path, value):
        path = path.resolve(strict=True)
        with (self.root / "writes").open("a") as writes:
            print(f"{path.parent.name}/{path.name}={value}", file=writes)
        for ending, number in self.faults.items():
            if str(path).endswith(ending) or f"{path}={value}".endswith(ending):
                return refuse(number) if number else None
        if path.parent.name == "vf0_resources" and (path.parents[1] / "virtfn0/driver").exists():
            refuse(errno.EPERM)
        stored = getattr(self, f"on_{path.name}", lambda *_: None)(path.parent, value)
        return path.write_text(f"{stored or value}\n")

    def on_driver_override(self, _, value):
        return value or "(null)"

    def on_bind(self, driver, address):
        device = self.root / "sys/bus/pci/devices" / address
        override = text(device / "driver_override")
        if (device / "driver").exists():
            refuse(errno.EBUSY)
        has_no_id_table = driver.name in ("vfio-pci", "igb_uio")
        if override != driver.name and (has_no_id_table or override != "(null)"):
            refuse(errno.ENODEV)
        if driver.name == "vfio-pci" and not (device / "iommu_group").exists():
            refuse(errno.EINVAL)
        (device / "driver").symlink_to(driver)
        (driver / address).symlink_to(device.resolve())

    def on_unbind(self, driver, address):
        (driver / address / "driver").unlink()
        (driver / address).unlink()

    def on_sriov_numvfs(self, card, value):
        if text(card / "sriov_numvfs") != "0":
            refuse(errno.EBUSY)
        driver = (card / "driver").resolve(strict=True).name
        board = Board(self.root, [], mknod=False)
        board.virtual_functions(
            str(card.relative_to(self.root)),
            hex(int(text(card / "device"), 16) + 1),
            driver if driver == "dlb2" else f"{driver}vf",
            count=int(value),
            total=int(text(card / "sriov_totalvfs")),
        )
        board.announce()
        if driver == "dlb2":
            board.files(card / "vf0_resources", dict.fromkeys(RESOURCES, 0))
        elif (card / "qat").exists():
            (card / "qat/state").write_text("up\n")

    def on_state(self, qat, value):
        if value != "down":
            return
        for link in qat.parent.glob("virtfn*"):
            function = link.resolve()
            for listed in self.root.glob(f"sys/bus/pci/drivers/*/{function.name}"):
                listed.unlink()
            (self.root / "sys/bus/pci/devices" / function.name).unlink()
            shutil.rmtree(function)
            link.unlink()
        (qat.parent / "sriov_numvfs").write_text("0\n")

    def on_cfg_services(self, qat, value):
        if text(qat / "state") != "down":
            refuse(errno.EINVAL)
        return ";".join(sorted(value.split(";")))


if __name__ == "__main__":
    run.write_attribute = Kernel(Path(sys.argv[1])).write
    sys.exit(main(["provision", "--host-root", *sys.argv[1:]]))
