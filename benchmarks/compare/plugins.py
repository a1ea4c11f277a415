"""Both sides' plugins on the same fake /sys and /dev, each with a kubelet of its own."""

import os
import random
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.request import urlopen

import anyio
import yaml
from grpclib.exceptions import GRPCError

from accelplane_devices import FAMILY_NAMES
from accelplane_sim.hardware import Machine
from benchmarks.compare import plugin_cases
from benchmarks.compare.plugin_rules import RULES
from benchmarks.compare.tally import Tally
from tests.kubelet.peer import KubeletPeer, background
from tests.support.waiting import eventually

QUIET_SECONDS = 2.5
"""The reference has no readiness, and takes a second to register a resource."""
FIRST_HEALTH_PORT = 8100
PROBES = 6


class Side:
    def __init__(self, tasks, kubelet_dir, cdi_dir, logs):
        self.kubelet, self.cdi_dir, self.logs = KubeletPeer(tasks, kubelet_dir), cdi_dir, logs
        self.processes = {}
        for directory in (cdi_dir, logs):
            directory.mkdir(exist_ok=True)

    def start(self, stack, case, argv):
        """`launched` will not do, as ending is an answer here."""
        argv = [*argv, *(f"-{name}={value}" for name, value in case.flags.items())]
        with (self.logs / case.family).open("wb") as log:
            process = subprocess.Popen(argv, stdout=log, stderr=log, env=os.environ | case.env)
        stack.callback(process.wait)
        stack.callback(process.kill)
        self.processes[case.family] = process

    def reset(self):
        self.kubelet.connections.clear()
        sockets = (self.kubelet.plugin_dir / name for name in self.kubelet.sockets())
        for file in (*sockets, *self.cdi_dir.iterdir()):
            file.unlink()

    def activity(self):
        lists = [len(connection.lists) for connection in self.kubelet.connections]
        return lists, self.kubelet.sockets(), [each.poll() for each in self.processes.values()]

    def resources(self, family):
        current = self.kubelet.current().items()
        return {name: each for name, each in current if name.startswith(f"{family}.")}

    async def answer(self, family, probes):
        if (status := self.processes[family].poll()) is not None:
            return {"exit": status}
        answer = {"devices": {}, "groups": {}, "preferences": {}, "first list empty": False}
        for resource, connection in self.resources(family).items():
            answer["first list empty"] |= not connection.lists[0]
            request = connection.request
            for device in connection.lists[-1]:
                answer["devices"][f"{resource} {device.id}"] = {
                    "health": device.health,
                    "numa": [node.id for node in device.topology.nodes],
                    "socket": request.endpoint,
                    "version": request.version,
                    "pre-start": request.options.pre_start_required,
                    "prefers": request.options.get_preferred_allocation_available,
                    "allocation": await self._allocation(connection, [device.id]),
                }
            for offered, required, size in probes.get(resource, ()):
                group = offered[:size]
                key = f"{resource} {' '.join(group)}"
                answer["groups"][key] = await self._allocation(connection, group)
                if request.options.get_preferred_allocation_available:
                    key = f"{size} of {' '.join(offered)} with {' '.join(required)}"
                    answer["preferences"][key] = sorted(
                        await connection.prefer(offered, size, required)
                    )
            if resource in probes:
                unknown = await self._allocation(connection, ["unknown"])
                answer["groups"][f"{resource} unknown"] = unknown
        return answer

    async def _allocation(self, connection, ids):
        try:
            (reply,) = await connection.allocate(ids)
        except GRPCError as error:
            return {"error": f"{error.status.name}: {error.message}"}
        return {
            "nodes": [[n.host_path, n.container_path, n.permissions] for n in reply.devices],
            "mounts": [[m.host_path, m.container_path, m.read_only] for m in reply.mounts],
            "env": dict(reply.envs),
            "annotations": dict(reply.annotations),
            "cdi": [[each.name, self._cdi_spec(each.name)] for each in reply.cdi_devices],
        }

    def _cdi_spec(self, name):
        file = self.cdi_dir / f"{name.replace('/', '-').replace('=', '-')}.yaml"
        return [oct(file.stat().st_mode), yaml.load(file.read_text(), yaml.CSafeLoader)]


async def compare(args, folder):
    machine, chance = Machine(folder / "host", mknod=True), random.Random(args.seed)
    tally = Tally("Plugins", RULES)
    async with background() as tasks:
        theirs = Side(tasks, Path("/var/lib/kubelet"), Path("/var/run/cdi"), folder / "their-logs")
        ours = Side(tasks, Path("/run/kubelet"), Path("/run/our-cdi"), folder / "our-logs")
        for side in (theirs, ours):
            await side.kubelet.start()
        cases = []
        for number in range(args.trees):
            if number % 2:  # the last tree again, with a card of each family damaged
                cases = [plugin_cases.damage(chance, machine, case) for case in cases]
            else:
                plugin_cases.clear(machine)
                cases = [plugin_cases.new_case(chance, machine, name) for name in FAMILY_NAMES]
            with ExitStack() as stack:
                await _serve(stack, args, cases, ours, theirs)
                for at, case in enumerate(cases):
                    probes = _probes(random.Random(f"{args.seed} {number}"), case, ours, theirs)
                    mine = await ours.answer(case.family, probes)
                    other = await theirs.answer(case.family, probes)
                    tally.judge(case, mine, lambda _, other=other: other)
                    cases[at] = case._replace(before=mine)
    return tally


async def _serve(stack, args, cases, ours, theirs):
    for side in (theirs, ours):
        side.reset()
    places = [f"--kubelet-dir={ours.kubelet.plugin_dir.parent}", f"--cdi-dir={ours.cdi_dir}"]
    for port, case in enumerate(cases, FIRST_HEALTH_PORT):
        theirs.start(stack, case, [word.replace("{family}", case.family) for word in args.plugin])
        health = f"--health-listen=127.0.0.1:{port}"
        ours.start(stack, case, [*args.ours, "plugin", case.family, *places, health])
    for port, case in enumerate(cases, FIRST_HEALTH_PORT):
        await eventually(lambda p=port, c=case: _ready(ours.processes[c.family], p), case.family)
    seen, since = None, 0
    while (now := (ours.activity(), theirs.activity())) != seen or time.monotonic() < since:
        if now != seen:
            seen, since = now, time.monotonic() + QUIET_SECONDS
        await anyio.sleep(0.1)


async def _ready(process, port):
    with suppress(OSError):
        await anyio.to_thread.run_sync(lambda: urlopen(f"http://127.0.0.1:{port}/readyz").close())
        return True
    return process.poll() is not None


def _probes(chance, case, ours, theirs):
    """For each resource, requests over the ids that are healthy on both sides."""
    probes, their_resources = {}, theirs.resources(case.family)
    for resource, connection in sorted(ours.resources(case.family).items()):
        other = their_resources[resource].health() if resource in their_resources else {}
        shared = connection.health().items() & other.items()
        ids = sorted(each for each, health in shared if health == "Healthy")
        for number in range(PROBES if ids else 0):
            offered = chance.sample(ids, chance.randint(1, len(ids)))
            size = chance.randint(1, min(len(offered), 5))
            required = [chance.choice(offered)] if number == 0 else []
            probes.setdefault(resource, []).append((offered, required, size))
    return probes
