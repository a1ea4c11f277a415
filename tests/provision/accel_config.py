"""Stands in for accel-config 4.1 on a fake host: `python accel_config.py ROOT ARGUMENT...`.

Like the real one, it applies each key to the last `dev` before it, passes over keys that make no
sense for the device, skips a device that is enabled, and refuses to disable one with clients.
"""

import json
import sys
from pathlib import Path

root, *arguments = sys.argv[1:]
bus = Path(root, "sys/bus/dsa/devices")
faults = json.loads(Path(root, "faults.json").read_text())


def text(path):
    return path.read_text().strip()


def pairs(value):
    for entry in value or sys.exit("Parse json and set device fail: -1"):
        for key, inner in entry.items():
            yield from pairs(inner) if isinstance(inner, list) else [(key, inner)]


def load(settings):
    named = []
    for key, value in settings:
        if key == "dev":
            named.append(named[0] / value if named else bus / value)
            if text(named[0] / "state") == "enabled":
                return
            continue
        part = named[-1]
        if key == "threshold" and text(part / "mode") == "dedicated":
            continue
        if (fault := faults.get(f"{part.name}/{key}")) is not None:
            if fault:
                sys.exit(f"wq set {key} value failed")
        elif (part / key).exists():
            (part / key).write_text(f"{value}\n")
    for part in named:
        if (part / "state").exists():
            (part / "state").write_text("enabled\n")


with Path(root, "writes").open("a") as writes:
    print("accel-config", *arguments[:-1], Path(arguments[-1]).name, file=writes)
match arguments:
    case ["disable-device", name]:
        if text(bus / name / "clients") != "0" or text(bus / name / "state") != "enabled":
            sys.exit(f"failed in {name}")
        for state in (bus / name / "state", *(bus / name).glob("wq*/state")):
            state.write_text("disabled\n")
    case ["load-config", "-e", "-c", file]:
        load(pairs(json.loads(text(Path(file)))))
    case _:
        sys.exit(129)
