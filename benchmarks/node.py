"""Device plugins: start, kubelet restart, hot-plug, Allocate, memory and idle cost (needs root)."""

import json
import random
import shlex
import time
from collections import defaultdict
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from urllib.request import urlopen

import anyio

from accelplane_api import manifests
from accelplane_bus import open_bus
from accelplane_bus.topics import INVENTORY
from accelplane_devices import FAMILY_NAMES
from accelplane_sim.hardware import Dlb, Dsa, Fpga, Gpu, Iaa, Machine, Npu, Qat, Sgx
from benchmarks.measure import (
    OURS,
    Contender,
    Table,
    as_in_a_pod,
    contender,
    cpu_seconds,
    launched,
    percentile,
    rss_mib,
)
from tests.kubelet.peer import KubeletPeer, background
from tests.support.cluster import running_cluster
from tests.support.nats import NatsServer
from tests.support.sandbox import CGROUPS, FILES
from tests.support.waiting import eventually

GPU, NPU = "gpu.intel.com/i915", "npu.intel.com/accel"
GPUS, SHARES = 8, 300
PARTS = ("start", "restart", "plug", "allocate", "footprint", "idle")


def add_arguments(parser):
    parser.add_argument(
        "--against",
        type=contender,
        action="append",
        default=[],
        metavar="LABEL=COMMAND",
        help="another plugin; {family} in its command stands for gpu, qat and so on",
    )
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--cpu-limits", default="100,500", help="millicores (default: %(default)s)")
    parser.add_argument("--idle-seconds", type=int, default=300, help="300 holds a full rescan")


def needs_sandbox(_):
    return True


async def run(args, folder):
    machine = Machine(folder / "host", mknod=True)
    for spec in (*[Gpu()] * GPUS, Fpga(), Qat(), Sgx(), Dsa(), Iaa(), Dlb(), Npu()):
        machine.plug(spec)
    Path("/var/run/cdi").mkdir(exist_ok=True)
    ours = [Contender("agent", f"{OURS} agent"), Contender("plugin", f"{OURS} plugin {{family}}")]
    async with background() as tasks:
        kubelet = KubeletPeer(tasks, Path("/var/lib/kubelet"))
        await kubelet.start()
        bench = Bench(args, folder, machine, kubelet, ours + args.against)
        for part in args.only or PARTS:
            await getattr(bench, part)()


class Bench:
    def __init__(self, args, folder, machine, kubelet, contenders):
        self.args, self.folder, self.machine, self.kubelet = args, folder, machine, kubelet
        self.contenders = contenders
        self.table = Table(each.label for each in contenders)

    @contextmanager
    def serving(self, who, families, *flags, env=None, prefix=()):
        """One process per family, or one for all if the command names none."""
        commands = dict.fromkeys(who.command.replace("{family}", name) for name in families)
        self.kubelet.connections.clear()
        with ExitStack() as stack:
            yield [
                stack.enter_context(
                    launched(
                        [*prefix, *shlex.split(command), *flags], self.folder / f"{at}.log", env
                    )
                )
                for at, command in enumerate(commands)
            ]
        for name in self.kubelet.sockets():
            (self.kubelet.plugin_dir / name).unlink()

    async def milliseconds_until(self, resource, count, began, after=None):
        def listed():
            connection = self.kubelet.current().get(resource)
            return connection and connection is not after and len(connection.lists[-1]) == count

        await eventually(listed, f"{count} of {resource}", interval=0.001)
        return 1000 * (time.perf_counter() - began)

    async def start(self):
        for limit in (None, *map(int, filter(None, self.args.cpu_limits.split(",")))):
            samples = defaultdict(list)
            for _ in range(self.args.runs + 1):
                for who in self.contenders:  # in turn, so that noise falls on all alike
                    with cpu_limit(limit) as prefix:
                        began = time.perf_counter()
                        with self.serving(who, ["gpu"], prefix=prefix):
                            samples[who.label].append(
                                await self.milliseconds_until(GPU, GPUS, began)
                            )
            warm = {label: times[1:] for label, times in samples.items()}
            under = f", {limit}m CPU limit" if limit else ""
            self.table.row(f"Start to first full list{under}, ms", warm)

    async def restart(self):
        """One restart per process, since the reference's GPU plugin can crash after it."""
        samples = defaultdict(list)
        for who in self.contenders * self.args.runs:
            with self.serving(who, ["gpu"]):
                await self.milliseconds_until(GPU, GPUS, 0)
                await anyio.sleep(0.5)
                before, began = self.kubelet.current()[GPU], time.perf_counter()
                await self.kubelet.restart()
                samples[who.label].append(await self.milliseconds_until(GPU, GPUS, began, before))
        self.table.row("Kubelet restart to registered and listed, ms", samples)

    async def plug(self):
        """With NPUs, since the reference's GPU plugin stops scanning after its second change."""
        samples = defaultdict(list)
        for who in self.contenders:
            pauses = random.Random(1)  # so that a change falls anywhere in a polling period
            with self.serving(who, ["npu"]):
                await self.milliseconds_until(NPU, 1, 0)
                plugged = None
                for _ in range(self.args.runs // 2 * 2 + 2):
                    await anyio.sleep(pauses.uniform(0, 5))
                    plugged = self.machine.unplug(plugged) if plugged else self.machine.plug(Npu())
                    waited = self.milliseconds_until(NPU, 2 if plugged else 1, time.perf_counter())
                    samples[who.label].append(await waited)
        self.table.row("Plug or unplug to the kubelet's list, ms", samples)

    async def allocate(self):
        medians, tails = defaultdict(list), defaultdict(list)
        config = self.folder / "agent.yaml"
        config.write_text(f"gpu: {{sharedDevNum: {SHARES}}}")
        for who in self.contenders:
            flag = (
                f"-shared-dev-num={SHARES}" if "{family}" in who.command else f"--config={config}"
            )
            with self.serving(who, ["gpu"], flag):
                await self.milliseconds_until(GPU, GPUS * SHARES, 0)
                connection = self.kubelet.current()[GPU]
                ids, choice = list(connection.health()), random.Random(1).choice
                for _ in range(5):
                    times = []
                    for _ in range(1000):
                        began = time.perf_counter()
                        (answer,) = await connection.allocate([choice(ids)])
                        times.append(1000 * (time.perf_counter() - began))
                        assert len(answer.devices) == 2
                    medians[who.label].append(percentile(times, 0.5))
                    tails[who.label].append(percentile(times, 0.99))
        self.table.row("Allocate round trip, median, ms", medians)
        self.table.row("Allocate round trip, p99, ms", tails)

    @contextmanager
    def surroundings(self, name):
        """Yields a cluster, a bus and the variables for both, which other programs ignore."""
        with NatsServer() as nats, running_cluster(self.folder / name) as cluster:
            node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "bench"}}
            cluster.apply(*manifests.accounts(), node)
            connected = {"ACCELPLANE_BUS": nats.url, "ACCELPLANE_HEALTH_LISTEN": "127.0.0.1:0"}
            in_a_pod = as_in_a_pod(cluster, "accelplane-agent") | {"NODE_NAME": "bench"}
            yield cluster, connected, in_a_pod

    @asynccontextmanager
    async def warmed_up(self, who, env):
        with self.serving(who, FAMILY_NAMES, env=env) as processes:
            await eventually(self.all_families_listed, "all eight families")
            await self.use(self.folder / "0.log")
            yield [process.pid for process in processes]

    async def footprint(self):
        with self.surroundings("footprint") as (_, connected, in_a_pod):
            for setting, env in {
                "no bus or health port": {},
                "with bus and metrics": connected,
                "with those and an API token": connected | in_a_pod,
            }.items():
                rss = defaultdict(list)
                for who in (self.contenders[0], *self.args.against) * 3:
                    async with self.warmed_up(who, env) as pids:
                        rss[who.label].append(sum(map(rss_mib, pids)))
                self.table.row(f"RSS for all eight families, {setting}, MiB", rss)

    async def idle(self):
        """Two readers ask for the inventory, as two controllers do."""
        with self.surroundings("idle") as (cluster, connected, in_a_pod):
            async with AsyncExitStack() as stack, background() as tasks:
                for _ in range(2):
                    bus = open_bus(connected["ACCELPLANE_BUS"], "controller")
                    await stack.enter_async_context(bus.reader(INVENTORY))
                    tasks.start_soon(bus.run)
                    await anyio.sleep(INVENTORY.ask_every / 2)
                await self.idle_rows("no device held", cluster, connected | in_a_pod)
                for number in range(GPUS):
                    held = {"resource_name": GPU, "device_ids": [f"card{number}-0"]}
                    containers = [{"name": "main", "devices": [held]}]
                    self.kubelet.holders.pod_resources.add(
                        name=f"pod-{number}", namespace="default", containers=containers
                    )
                await self.idle_rows("every GPU held", cluster, connected | in_a_pod)

    async def idle_rows(self, setting, cluster, env):
        cpu, calls, seconds = {}, {}, self.args.idle_seconds
        for who in (self.contenders[0], *self.args.against):
            async with self.warmed_up(who, env) as pids:
                before = sum(map(cpu_seconds, pids)), agent_calls(cluster)
                await anyio.sleep(seconds)
                cpu[who.label] = [100 * (sum(map(cpu_seconds, pids)) - before[0]) / seconds]
                calls[who.label] = [agent_calls(cluster) - before[1]]
        self.table.row(f"Idle CPU, {setting}, % of a core", cpu)
        self.table.row(f"API requests in {seconds} idle seconds, {setting}", calls)

    def all_families_listed(self):
        listed = {
            name.partition(".")[0] for name, c in self.kubelet.current().items() if c.lists[-1]
        }
        return listed == set(FAMILY_NAMES)

    async def use(self, log_file):
        """Memory counts only once everything has been loaded and has run."""
        for connection in self.kubelet.current().values():
            for _ in range(25):
                await connection.allocate([connection.lists[-1][0].id])
        await anyio.sleep(8)
        for line in log_file.read_text().splitlines():
            if '"health.listening"' in line:
                urlopen(f"http://{json.loads(line)['address']}/metrics").close()


def agent_calls(cluster):
    return sum(
        entry["user"].get("username", "").endswith(":accelplane-agent") for entry in cluster.audit()
    )


@contextmanager
def cpu_limit(millicores):
    """Yields what to put before a command to run it as a container with that limit would run."""
    if millicores is None:
        yield ()
        return
    unified = (CGROUPS / "cgroup.controllers").exists()
    group = (CGROUPS if unified else next(CGROUPS.glob("*/cpu.cfs_quota_us")).parent) / "limited"
    group.mkdir()
    try:
        (group / ("cpu.max" if unified else "cpu.cfs_quota_us")).write_text(str(millicores * 100))
        yield ("sh", FILES / "join.sh", group, "--")
    finally:
        group.rmdir()
