"""Many light nodes in one process. Each has its own connection, through the agent's bus code.

`python -m benchmarks.fleet URL COUNT` reads `fail` and `heal` from its standard input.
"""

import sys

import anyio
from msgspec.structs import replace

from accelplane_api.inventory import FamilyInventory, Holding, InventoryDevice
from accelplane_bus import open_bus
from accelplane_bus.topics import INVENTORY
from accelplane_devices import FAMILY_NAMES
from accelplane_runtime.logs import configure_logging

GPU = "gpu.intel.com/i915"
GPUS = 8


def node_name(number):
    return f"light-{number:04}"


def gpu_inventory(node, failed):
    cards = [
        InventoryDevice(
            name=f"card{n}",
            resource=GPU,
            shares=10,
            nodes=(f"/dev/dri/card{n}", f"/dev/dri/renderD{128 + n}"),
            numa_nodes=(n // 4,),
            pci_address=f"0000:{n + 3:02x}:00.0",
            model="0x56c0",
            driver="i915",
            memory_bytes=16 * 2**30,
        )
        for n in range(GPUS)
    ]
    if failed:
        cards[0] = replace(cards[0], healthy=False, reason="temperature is critical")
    holdings = (
        Holding(
            namespace="default",
            pod=f"{node}-{card.name}",
            container="main",
            resource=GPU,
            device=card.name,
        )
        for card in cards
    )
    labels = {"intel.feature.node.kubernetes.io/gpu": "true"}
    return FamilyInventory(
        family="gpu", state="serving", devices=tuple(cards), holdings=tuple(holdings), labels=labels
    )


async def run_node(url, name, writers):
    bus = open_bus(url, "agent")
    async with bus.writer(INVENTORY, name) as writers[name]:
        for family in FAMILY_NAMES:
            idle = FamilyInventory(family=family, state="idle", reason="no device", labels={})
            writers[name].put(family, gpu_inventory(name, False) if family == "gpu" else idle)
        await bus.run()


async def main(url, count):
    writers = {}
    async with anyio.create_task_group() as tasks:
        for number in range(int(count)):
            tasks.start_soon(run_node, url, node_name(number), writers)
        async for order in anyio.wrap_file(sys.stdin):
            for name, writer in writers.items():
                writer.put("gpu", gpu_inventory(name, order.strip() == "fail"))
        tasks.cancel_scope.cancel()


if __name__ == "__main__":
    configure_logging("fleet", level="error")
    anyio.run(main, *sys.argv[1:])
