"""Work queues of the idxd driver, which serves both DSA and IAA."""

import os
import stat
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from accelplane_devices import pci, sysfs
from accelplane_devices.catalog import DSA_IDS, IAA_IDS, PERIPHERAL_CLASS
from accelplane_devices.host import Host
from accelplane_devices.model import Device, Scan, without_share
from accelplane_devices.settings import share_ids
from accelplane_devices.strangers import explain_strangers
from accelplane_devices.survey import NotOffered, Survey, no_device_node, require_nodes
from accelplane_devices.topology import numa_nodes

_MODES = ("dedicated", "shared")


@dataclass(frozen=True)
class Kind:
    family: str
    stem: str
    """The kernel's name for it: devices are `<stem>0`, and nodes are in `/dev/<stem>`."""


def scan_queues(host: Host, kind: Kind, models: Collection[str], shares: int) -> Scan:
    """`models` only tell which PCI functions to explain: every queue of the driver is offered."""
    survey = Survey()
    provision = f"run `accelplane provision {kind.family}` on the node"
    for device in sysfs.matches(host.path("/sys/bus/dsa/devices"), f"{kind.stem}[0-9]+"):
        function = pci.Function.above(device)
        address = function.address if function else None
        queues = [q for q in sysfs.matches(device, r"wq[0-9]+\.[0-9]+") if _is_set_up(q)]
        if not queues:
            reason = "none of its work queues is configured"
            survey.refuse(device.name, address, NotOffered("no_queues", reason, provision))
        for queue in queues:
            with survey.examining(queue.name, address):
                if (state := sysfs.read(queue / "state")) != "enabled":
                    raise _disabled(device, state, provision)
                survey.devices.append(_queue(host, kind, queue, function, shares))
    functions = [listed for listed in pci.intel_functions(host) if listed.model in models]
    survey.explain_rest(functions, ["idxd"], "entry in /sys/bus/dsa/devices")
    explain_strangers(host, survey, PERIPHERAL_CLASS, {*DSA_IDS, *IAA_IDS})
    return survey.result()


def queue_of(identifier: str) -> str:
    """`wq0.1` for `wq-user-shared-wq0.1-3`. A PCI address is left as it is."""
    return without_share(identifier).rpartition("-")[2]


def _is_set_up(queue: Path) -> bool:
    """A device always shows all its queues; those that were given no entries are not missed."""
    return sysfs.peek(queue / "size") != "0" or sysfs.peek(queue / "state") == "enabled"


def _disabled(device: Path, state: str, provision: str) -> NotOffered:
    if sysfs.peek(device / "state") == "halted":
        return NotOffered(
            "queue_disabled",
            f"the work queue is not enabled, as {device.name} has halted",
            f"look in `dmesg` for the cause, rebind the device to idxd, then {provision}",
        )
    return NotOffered("queue_disabled", f"the work queue's state is {state[:48]!r}", provision)


def _queue(
    host: Host, kind: Kind, queue: Path, function: pci.Function | None, shares: int
) -> Device:
    mode, client = sysfs.read(queue / "mode"), sysfs.read(queue / "type")
    if mode not in _MODES:
        raise sysfs.unexpected(queue / "mode", mode, " or ".join(_MODES))
    if not (client.isascii() and client.isalnum() and len(client) <= 16):
        raise sysfs.unexpected(queue / "type", client, "a work queue's type")
    nodes: tuple[str, ...] = ()
    if client == "user":
        nodes = require_nodes(host, f"/dev/{kind.stem}/{queue.name}")
        nodes += (_numbered_link(host, nodes[0]),)
    name = f"wq-{client}-{mode}"
    return Device(
        name=queue.name,
        resource=f"{kind.family}.intel.com/{name}",
        ids=share_ids(f"{name}-{queue.name}", shares if mode == "shared" else 1),
        nodes=nodes,
        numa_nodes=numa_nodes(host, nodes[:1], queue),
        pci_address=function.address if function else None,
        model=function.known_model() if function else None,
        driver="idxd",
        attributes={"device": queue.parent.name, "mode": mode, "type": client},
    )


def _numbered_link(host: Host, node: str) -> str:
    """The node's `/dev/char/<major>:<minor>`, which is the name that libaccel-config opens."""
    links = host.path("/dev/char")
    if (found := sysfs.inode(host.path(node))) is None:
        raise no_device_node(node)
    is_real = found.kind == stat.S_IFCHR  # a simulated node has no number
    for number in [found.number] if is_real else sysfs.names(links, "[0-9]+:[0-9]+"):
        if _link_target(links / number) == node:
            return f"/dev/char/{number}"
    raise NotOffered(
        "no_device_link",
        f"/dev/char has no link to {node}, and libaccel-config opens the queue through it",
        "run `udevadm trigger` on the host, and mount its /dev/char into the agent's container",
    )


def _link_target(link: Path) -> str | None:
    """Where a link in /dev/char leads on the host."""
    return (way := sysfs.link_target(link)) and os.path.normpath(os.path.join("/dev/char", way))
