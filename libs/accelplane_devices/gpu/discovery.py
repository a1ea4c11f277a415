"""Finds GPUs through their entries in /sys/class/drm."""

import os
from pathlib import Path

import msgspec

from accelplane_api.names import is_resource_type
from accelplane_devices import pci, sysfs
from accelplane_devices.catalog import DISPLAY_CLASSES
from accelplane_devices.gpu.settings import DOMAIN, GpuSettings
from accelplane_devices.host import Host
from accelplane_devices.model import CdiDevice, Device, Mount, Scan
from accelplane_devices.settings import share_ids, under_prefix
from accelplane_devices.strangers import explain_unreadable
from accelplane_devices.survey import NotOffered, Survey, has_node, no_device_node, pf_with_vfs
from accelplane_devices.topology import numa_nodes

_BY_PATH = "/dev/dri/by-path"
_DRIVERS = ("i915", "xe")


def scan(host: Host, settings: GpuSettings, previous: Scan) -> Scan:
    if settings.wsl:
        return Scan()  # see `health.wsl_devices`
    tree = under_prefix(host, settings.prefix)
    drm = tree.path("/sys/class/drm")
    survey = Survey()
    try:
        names = sysfs.list_names(drm, "card[0-9]+")
    except sysfs.SysfsError as error:
        # The GPUs have not gone while their nodes are there, however sysfs fails.
        if kept := tuple(d for d in previous.devices if _still_there(host, d)):
            with survey.examining("/sys/class/drm"):
                raise error
            return Scan(kept, survey.result().findings)
        names = []
    monitored: dict[str, list[str]] = {}
    for name in names:
        function = pci.Function.behind(drm / name / "device")
        with survey.examining(name, function.address):
            if not _is_intel(function):
                continue
            card = _card(tree, settings, drm / name, function)
            survey.devices.append(card)
            if settings.enable_monitoring:
                split = settings.monitoring_mode == "split"
                nodes = monitored.setdefault(f"{card.driver}_" if split else "", [])
                nodes += (*card.nodes, *_management_nodes(settings, function))
    survey.devices += [
        Device(name="all", resource=f"{DOMAIN}/{stem}monitoring", ids=("all",), nodes=tuple(nodes))
        for stem, nodes in monitored.items()
    ]
    _explain_rest(tree, settings, survey)
    return survey.result()


def _still_there(host: Host, device: Device) -> bool:
    return all(has_node(host, node) for node in device.nodes if "/dev/dri/" in node)


def _is_intel(function: pci.Function) -> bool:
    """A card with no vendor, such as the firmware's framebuffer, is not on the PCI bus."""
    if function.address is None and not sysfs.has_entry(function.path / "vendor"):
        return False
    return function.vendor() == pci.INTEL


def _card(host: Host, settings: GpuSettings, card: Path, function: pci.Function) -> Device:
    if settings.allow_ids or settings.deny_ids:
        _check_lists(settings, function.model())
    if vfs := sysfs.parse_number(sysfs.peek(function.path / "sriov_numvfs")):
        raise pf_with_vfs(vfs)
    driver = function.driver() or "i915"
    if not is_resource_type(f"{driver}_monitoring"):
        raise sysfs.unexpected(function.path / "driver", driver, "a driver's name")
    names = sysfs.list_names(function.path / "drm", "(?!controlD[0-9]+$)[A-Za-z0-9]+")
    wanted = [f"/dev/dri/{name}" for name in names]
    found = [node for node in wanted if has_node(host, node)]
    if not found:
        raise no_device_node(*(wanted or [f"/dev/dri/{card.name}"]))
    nodes = tuple(settings.prefix + node for node in found)
    mounts = tuple(Mount(settings.prefix + path) for path in _by_path(host, settings, card, found))
    tiles = _tiles(card, function)
    device = Device(
        name=card.name,
        resource=f"{DOMAIN}/{driver}",
        ids=share_ids(card.name, settings.shared_dev_num),
        nodes=nodes,
        mounts=mounts,
        numa_nodes=numa_nodes(host, found, function.path),
        pci_address=function.address,
        model=function.known_model(),
        driver=driver,
        memory_bytes=_memory_bytes(card, function, tiles),
        attributes={"tiles": str(tiles)},
    )
    return msgspec.structs.replace(device, cdi=_cdi(device))


def _check_lists(settings: GpuSettings, model: str) -> None:
    if model in settings.deny_ids:
        reason, remedy = "is in `denyIds`", f"remove {model} from `gpu.denyIds`"
    elif settings.allow_ids and model not in settings.allow_ids:
        reason, remedy = "is not in `allowIds`", f"add {model} to `gpu.allowIds`"
    else:
        return
    raise NotOffered("denied", f"its device id {model} {reason}", f"to offer it, {remedy}", "info")


def _by_path(host: Host, settings: GpuSettings, card: Path, nodes: list[str]) -> list[str]:
    directory = host.path(_BY_PATH)
    if settings.bypath != "single":
        return [_BY_PATH] if settings.bypath == "all" and sysfs.is_directory(directory) else []
    function = pci.Function.above(card) or pci.Function.behind(card / "device")
    own = {os.path.basename(node) for node in nodes}
    return [
        f"{_BY_PATH}/{name}"
        for name in sysfs.names(directory, "pci-.*")
        if name.startswith(f"pci-{function.address}")
        # A stale link leads nowhere, or to the GPU that has since taken its number.
        and sysfs.link_name(directory / name) in (*own, None)
        # A runtime makes a directory in place of a link that went while its container started.
        and not sysfs.is_directory(directory / name)
    ]


def _tiles(card: Path, function: pci.Function) -> int:
    return len(sysfs.names(card / "gt", "gt.*") + sysfs.names(function.path, "tile.")) or 1


def _memory_bytes(card: Path, function: pci.Function, tiles: int) -> int | None:
    """Both files give one tile's memory. Only some builds of each driver have theirs."""
    for file in (card / "lmem_total_bytes", function.path / "tile0/physical_vram_size_bytes"):
        if (size := sysfs.parse_number(sysfs.peek(file))) and size < 2**56:
            return size * tiles
    return None


def _management_nodes(settings: GpuSettings, function: pci.Function) -> list[str]:
    """Named from sysfs and not checked, as a plugin's pod may see no more than /dev/dri."""
    engines = sysfs.matches(function.path, r".*\.mei-.*", "mei", "mei[0-9]+")
    return [f"{settings.prefix}/dev/{engine.name}" for engine in engines]


def _cdi(card: Device) -> CdiDevice:
    edits: dict[str, object] = {
        "deviceNodes": [{"path": n, "hostPath": n, "permissions": "rw"} for n in card.nodes]
    }
    if card.mounts:
        edits["mounts"] = [
            {"hostPath": m.path, "containerPath": m.path, "type": "none", "options": ["bind", "ro"]}
            for m in card.mounts
        ]
    return CdiDevice(device_class="gpu", name=card.name, edits=edits)


def _explain_rest(host: Host, settings: GpuSettings, survey: Survey) -> None:
    gpus = [listed for listed in pci.intel_functions(host) if listed.kind in DISPLAY_CLASSES]
    for listed in survey.unexplained(gpus):
        with survey.examining(listed.address, listed.address):
            _check_lists(settings, listed.model)
    survey.explain_rest(gpus, _DRIVERS, "card in /sys/class/drm")
    explain_unreadable(host, survey, *DISPLAY_CLASSES)
