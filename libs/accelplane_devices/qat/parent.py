"""What a physical function says about all its virtual functions: their services and health."""

from pathlib import Path
from typing import NamedTuple

from accelplane_api.names import is_resource_type
from accelplane_devices import pci, sysfs
from accelplane_devices.host import Host

GENERIC = "generic"
_CONFIG_LIMIT = 256 * 1024  # a `dev_cfg` is some 10 KiB


class Parent(NamedTuple):
    address: str | None = None
    kind: str = GENERIC
    fault: str | None = None


def read_parent(host: Host, function: pci.Function) -> Parent:
    debug = host.path(f"/sys/kernel/debug/qat_{function.driver()}_{function.address}")
    dead = sysfs.peek(debug / "heartbeat/status").partition("\n")[0].strip() == "-1"
    fault = f"the heartbeat of its physical function {function.address} has failed"
    return Parent(function.address, _kind(_services(function, debug)), fault if dead else None)


def _services(function: pci.Function, debug: Path) -> str:
    try:
        up = sysfs.read_optional(function.path / "qat/state") == "up"
        if up and (services := sysfs.read_optional(function.path / "qat/cfg_services")):
            return services
    except sysfs.SysfsError:
        return ""
    section = ""
    for line in sysfs.peek(debug / "dev_cfg", limit=_CONFIG_LIMIT).splitlines():
        key, _, value = (part.strip() for part in line.partition("="))
        if key.startswith("["):
            section = key
        elif (section, key) == ("[GENERAL]", "ServicesEnabled"):
            return value
    return ""


def _kind(services: str) -> str:
    kind = services.replace(";", "-", 2)
    if kind in ("sym-asym", "asym-sym"):
        return "cy"
    return kind if is_resource_type(kind) else GENERIC
