"""Where the system's state differs from the truth, while nothing is being changed."""

from collections import Counter

from anyio import to_thread

from accelplane_api.node_labels import MEMORY, MILLICORES, TILES
from accelplane_api.quantity import parse_quantity
from accelplane_kube.errors import ApiError
from benchmarks.faults.layout import GPU, GPU_SHARES, MAPPINGS, NODES, PARTS
from benchmarks.faults.truth import grants_of
from tests.support import pods


class Comparison:
    def __init__(self, rig, clients, truth, inventories):
        self._rig = rig
        self._clients = clients
        self._truth = truth
        self._inventories = inventories

    async def differences(self):
        """Empty only if everything matches in one pass. The costly checks wait for the others."""
        stages = (
            (self._services, self._allocatable, self._inventory, self._pods_and_ledger),
            (self._webhooks, self._admission, self._tokens),
        )
        for checks in stages:
            try:
                if found := [text for check in checks async for text in check()]:
                    return found
            except (ApiError, OSError) as error:
                return [f"the API server: {error}"]
        return []

    async def _services(self):
        leaders = 0
        for name in self._rig.health:
            metrics = await self._clients.metrics(name)
            leaders += metrics.get("accelplane_leader", 0)
            if not await self._clients.health(name, "/readyz"):
                yield f"{name} is not ready"
            elif not metrics.get("accelplane_bus_connected"):
                yield f"{name} is not on the bus"
        if leaders != 1:
            yield f"{leaders:g} controllers lead"

    async def _allocatable(self):
        nodes = {node["metadata"]["name"]: node for node in await self._clients.items("nodes")}
        for name in NODES:
            amounts = nodes.get(name, {}).get("status", {}).get("allocatable", {})
            ours = (key for key in amounts if ".intel.com/" in key and key not in (MEMORY, TILES))
            found = +Counter({key: int(parse_quantity(amounts[key])) for key in ours})
            expected = Counter({MILLICORES: 1000 * len(self._truth.devices[name, "gpu"])})
            for family in ("fpga", "gpu"):
                resource, shares = _offer(name, family)
                expected[resource] = shares * sum(self._truth.devices[name, family].values())
            if found != expected:
                yield f"allocatable of {name} is {dict(found)}, not {dict(expected)}"

    def _published(self, node, family):
        """The inventory, if exactly one living agent vouches for one."""
        fresh = [each for each in self._inventories.replicas(node) if each.fresh]
        return fresh[0].values.get(family) if len(fresh) == 1 else None

    async def _inventory(self):
        for (node, family), devices in self._truth.devices.items():
            inventory = self._published(node, family)
            if inventory is None or inventory.state != "serving":
                yield f"the {family} inventory of {node} is {inventory and inventory.state}"
                continue
            found = sorted(
                (each.pci_address, each.healthy and (each.resource, each.shares))
                for each in inventory.devices
            )
            expected = sorted((at, well and _offer(node, family)) for at, well in devices.items())
            if found != expected:
                yield f"the {family} inventory of {node} has {found}, not {expected}"

    async def _pods_and_ledger(self):
        present = await self._clients.items("pods")
        self._truth.judge_pods(present)
        expected = Counter()
        for pod in present:
            metadata, node = pod["metadata"], pod["spec"].get("nodeName")
            if node and ("deletionTimestamp" in metadata or pod["status"]["phase"] == "Pending"):
                yield f"{metadata['name']} waits for the kubelet of {node}"
            for grant in grants_of(pod):
                for share in grant["ids"]:
                    device = share.rpartition("-")[0] if grant["resource"] == GPU else share
                    holder = metadata["namespace"], metadata["name"], grant["container"]
                    expected[node, *holder, grant["resource"], device] += 1
        found = Counter()
        for node, family in self._truth.devices:
            if inventory := self._published(node, family):
                if inventory.holdings_error:
                    yield f"the ledger of {node}: {inventory.holdings_error}"
                for held in inventory.holdings:
                    holder = held.namespace, held.pod, held.container
                    found[node, *holder, held.resource, held.device] += held.shares
        if found != expected:
            yield f"the ledger lacks {list(expected - found)} and adds {list(found - expected)}"

    async def _webhooks(self):
        held = [mapping for mapping in MAPPINGS if self._truth.function(mapping)]
        for name in PARTS["webhook"]:
            before = await self._reads(name)
            wrong = await self._wrong_answers(name, held)
            if before is None or await self._reads(name) != before:
                yield f"{name} does not answer from memory"
            for text in wrong + await self._wrong_answers(name, set(MAPPINGS) - set(held)):
                yield text

    async def _reads(self, webhook):
        metrics = await self._clients.metrics(webhook)
        if not metrics.get("accelplane_mapping_feed_fresh"):
            return None
        return sum(n for key, n in metrics.items() if key.startswith("accelplane_mapping_reads_"))

    async def _wrong_answers(self, webhook, mappings):
        for mapping in mappings:
            answer = await self._clients.review(webhook, mapping, 4)
            expected = self._truth.function(mapping)
            if answer.function != expected or not (expected or answer.denial):
                return [f"{webhook} gives {answer} for {mapping}, not {expected}"]
        return []

    async def _admission(self):
        namespace, name = mapping = MAPPINGS[0]
        answer = await self._clients.admit(
            namespace, pods.pod(pods.container({name: 1})), dryRun="All"
        )
        if not any(answer) or answer.function != self._truth.function(mapping):
            yield f"the API server gives {answer} for {mapping}"

    async def _tokens(self):
        tokens = self._rig.tokens
        while tokens.revoked and await to_thread.run_sync(tokens.is_refused, tokens.revoked[-1]):
            tokens.revoked.pop()
            self._truth.seen["old tokens shown to be refused"] += 1
        if tokens.revoked:
            yield "the API server still takes a revoked token"


def _offer(node, family):
    """A healthy device's resource and shares."""
    if family == "gpu":
        return GPU, GPU_SHARES
    return (pods.AF_NLB0 if NODES[node] == "af" else pods.REGION), 1
