"""Carrying faults out. Two overlap unless they need the same process or link."""

import time

import anyio
from anyio import to_thread

from accelplane_sim.hardware import Fpga, Gpu
from benchmarks.faults.credentials import issue_bus_certificate
from benchmarks.faults.layout import PARTS
from tests.support.waiting import eventually

_FUNCTIONS = "/apis/fpga.intel.com/v2/acceleratorfunctions"
_MOST_DEVICES = 4


class Injector:
    def __init__(self, rig, truth, note):
        self._rig = rig
        self._truth = truth
        self._note = note
        self._busy = set()

    async def inject(self, faults):
        """Returns when the last one is over."""
        async with anyio.create_task_group() as tasks:
            pause = 0
            for fault in faults:
                await anyio.sleep(pause)
                pause = fault.pause
                tasks.start_soon(self._carry_out, fault)

    def plug(self, node, family):
        name = self._rig.nodes[node].machine.plug(Fpga() if family == "fpga" else Gpu())
        self._truth.devices[node, family][name] = True
        return name

    async def _carry_out(self, fault):
        needs = self._needs(fault)
        await eventually(lambda: not needs & self._busy, f"room for {fault}", 600, 0.1)
        self._truth.seen["faults that began during another"] += bool(self._busy)
        self._busy |= needs
        self._note(f"begin {fault}")
        await getattr(self, f"_{fault.action}")(fault)
        self._note(f"end   {fault}")
        self._busy -= needs
        self._truth.seen["faults"] += 1
        self._truth.seen["faults of over 5 s"] += fault.seconds > 5

    def _needs(self, fault):
        match fault.action:
            case "cut":
                return set(self._links(fault))
            case "compact":
                return {"api", *PARTS["controller"], *((n, "api") for n in PARTS["controller"])}
            case "rotate_token":
                return {"api"}
            case "rotate_certificate":
                return {"api" if fault.role == "webhook" else "nats"}
        return set(fault.targets)

    def _links(self, fault):
        links = self._rig.links
        if fault.role in ("api", "nats"):
            return [link for link in links if ("api" if fault.role == "api" else "bus") in link]
        own = [(n, peer) for n in fault.targets for peer in fault.peers or ("api",)]
        unreachable = fault.targets == PARTS["webhook"] and "api" in fault.peers
        return own + [("api", "webhook")] * unreachable

    async def _kill(self, fault):
        processes = [self._rig.processes[name] for name in fault.targets]
        for process in processes:
            process.kill()
        with self._truth.out_of_action(fault.targets):
            await anyio.sleep(fault.seconds)
        for process in processes:
            process.start()
        if fault.role == "api":
            await self._until_api_is_ready()

    async def _freeze(self, fault):
        processes = [self._rig.processes[name] for name in fault.targets]
        for process in processes:
            process.freeze()
        with self._truth.out_of_action(fault.targets):
            await anyio.sleep(fault.seconds)
        for process in processes:
            process.thaw()

    async def _cut(self, fault):
        proxies = {link: self._rig.links[link] for link in self._links(fault)}
        for proxy in proxies.values():
            if fault.how == "reset":
                proxy.refusing = True
                proxy.cut()
            else:
                proxy.hold()
        await anyio.sleep(fault.seconds)
        for (source, _), proxy in proxies.items():
            if fault.how == "silence" and source == "api":
                proxy.cut()  # how soon the API server gives up a dead connection is not up to us
            elif fault.how == "silence":
                proxy.silence()
            proxy.refusing = False
            proxy.release()

    async def _compact(self, _):
        """The API server ends its watches, and the controllers ask to resume theirs too late."""
        rig = self._rig
        listing = await to_thread.run_sync(rig.plane.admin.call, "GET", _FUNCTIONS)
        version = listing["metadata"]["resourceVersion"]
        watch = f"{_FUNCTIONS}?watch=true&timeoutSeconds=1&resourceVersion={version}"
        links = [rig.links[name, "api"] for name in PARTS["controller"]]
        for link in links:
            link.hold(answers=False)
        await to_thread.run_sync(rig.plane.compact)
        began = time.monotonic()
        while time.monotonic() < began + 10:
            _, answer = await to_thread.run_sync(_first_event, rig.plane.admin, watch)
            if isinstance(answer, dict) and answer.get("object", {}).get("code") == 410:
                break
            await anyio.sleep(0.1)
        for link in links:
            link.release()
        await self._until_api_is_ready()

    async def _rotate_token(self, fault):
        for name in fault.targets:
            await to_thread.run_sync(self._rig.issue_token, name)

    async def _rotate_certificate(self, fault):
        if fault.role == "webhook":
            await to_thread.run_sync(self._rig.certificate.issue)
        else:
            issue_bus_certificate(self._rig.bus_certificates)
            await self._kill(fault)  # so that every client needs its new files

    async def _plug(self, fault):
        (node,) = fault.targets
        if len(self._truth.devices[node, fault.how]) == _MOST_DEVICES:
            await self._unplug(fault)
        self._note(f"      {self.plug(node, fault.how)} is new")

    async def _unplug(self, fault):
        """A family's last device is replaced a moment later."""
        machine, devices, name = self._chosen(fault)
        machine.unplug(name)
        del devices[name]
        self._note(f"      {name} is gone")
        if not devices:
            await anyio.sleep(1)
            await self._plug(fault)

    async def _fail(self, fault):
        """It lasts until another device of the family fails."""
        machine, devices, name = self._chosen(fault)
        for other in devices.keys() - {name}:
            machine.heal(other)
            devices[other] = True
        machine.heal(name)
        machine.fail(name)
        devices[name] = False
        self._note(f"      {name} has failed, and the others are well")

    def _chosen(self, fault):
        (node,) = fault.targets
        devices = self._truth.devices[node, fault.how]
        return self._rig.nodes[node].machine, devices, sorted(devices)[fault.pick % len(devices)]

    async def _until_api_is_ready(self):
        ready = self._rig.plane.is_ready
        await eventually(lambda: to_thread.run_sync(ready), "the API server", 120, 0.3)


def _first_event(admin, watch):
    try:
        return admin.request("GET", watch)
    except (OSError, ValueError):  # none, or several
        return 0, None
