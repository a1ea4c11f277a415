"""The nodes through which a container drives a PCI function that is bound to vfio-pci."""

from accelplane_devices import pci, sysfs
from accelplane_devices.host import Host
from accelplane_devices.survey import NotOffered, require_nodes


def vfio_nodes(host: Host, function: pci.Function) -> tuple[str, ...]:
    link = function.path / "iommu_group"
    group = sysfs.link_name(link)
    if group is None:
        raise NotOffered(
            "no_iommu_group",
            "it is in no IOMMU group",
            "turn on VT-d in the firmware and boot with `intel_iommu=on`",
        )
    if not (group.isascii() and group.isdigit()):
        raise sysfs.unexpected(link, group, "a group's number")
    if sysfs.peek(link / "name") == "vfio-noiommu":
        group = f"noiommu-{group}"
    return require_nodes(host, f"/dev/vfio/{group}", "/dev/vfio/vfio")
