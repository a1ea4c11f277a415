"""Compares a DSA or IAA device with its template. Template keys are sysfs attributes."""

from collections.abc import Iterator
from pathlib import Path

from accelplane_devices.provision.idxd_template import Part, parts
from accelplane_devices.sysfs import SysfsError, peek, read_optional

_READ_BUFFERS = ("read_buffers_reserved", "read_buffers_allowed", "use_read_buffer_limit")
_OLD_NAMES = {
    "token_limit": "read_buffer_limit",
    "tokens_reserved": "read_buffers_reserved",
    "tokens_allowed": "read_buffers_allowed",
    "use_token_limit": "use_read_buffer_limit",
}
SETTINGS = (
    *("read_buffer_limit", "event_log_size", "traffic_class_a", "traffic_class_b"),
    *("desc_progress_limit", "batch_progress_limit", "group_id", "size", "priority", "mode"),
    *("type", "name", "driver_name", "block_on_fault", "threshold", "op_config", "ats_disable"),
    *("prs_disable", "max_batch_size", "max_transfer_size", *_READ_BUFFERS, *_OLD_NAMES),
)
"""The keys that accel-config applies. It passes over any other without a word."""


def differences(device: Path, wanted: Part) -> Iterator[str]:
    """Nothing if the device is enabled, with just the wanted queues and their settings."""
    named = set()
    for part in parts(wanted):
        name = part["dev"]
        named.add(name)
        folder = device if part is wanted else device / name
        if not folder.is_dir():
            yield f"{name} does not exist"
            continue
        has_state = part is wanted or name.startswith("wq")
        if has_state and (state := peek(folder / "state")) != "enabled":
            yield f"{name} is {state or 'in an unknown state'}"
        for key, value in part.items():
            setting = _OLD_NAMES.get(key, key)
            if setting not in SETTINGS or not _is_applied(device, part, setting):
                continue
            found = _current(folder / setting)
            if found is not None and value not in (None, -1) and not _same(setting, value, found):
                yield f"{name} has {setting} {found[:80]!r}, not {value!r}"
    for queue in sorted(device.glob("wq*")):
        if queue.name not in named and peek(queue / "state") == "enabled":
            yield f"{queue.name} is enabled but not in the template"


def _current(attribute: Path) -> str | None:
    """None for a setting that this device lacks: the driver hides it, or refuses to show it."""
    try:
        return read_optional(attribute)
    except SysfsError:
        return None


def _is_applied(device: Path, part: Part, setting: str) -> bool:
    """accel-config leaves out, or the driver overrides, what makes no sense on this device."""
    if setting in _READ_BUFFERS and device.name.startswith("iax"):
        return False
    match setting:
        case "threshold":
            return peek(device / part["dev"] / "mode") == "shared"
        case "use_read_buffer_limit":
            return peek(device / "read_buffer_limit") != "0"
        case "traffic_class_a" | "traffic_class_b":
            return peek(device / "version") != "0x100"
        case "block_on_fault":
            return part.get("prs_disable") != 1
    return True


def _same(setting: str, wanted: object, found: str) -> bool:
    text = str(int(wanted) if isinstance(wanted, bool) else wanted)
    try:
        if setting == "op_config":
            return _bits(text) == _bits(found)
        if setting in ("max_batch_size", "max_transfer_size"):  # rounded up to a power of two
            return text == found or 1 << (int(text) - 1).bit_length() == int(found)
    except ValueError:
        return False
    return text == found


def _bits(bitmap: str) -> int:
    return int("".join(word.strip().zfill(8) for word in bitmap.split(",")), 16)
