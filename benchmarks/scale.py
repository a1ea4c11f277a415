"""The controller, two webhooks and `status`, with many nodes and mappings."""

import argparse
import asyncio
import contextlib
import io
import json
import subprocess
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import anyio

from accelplane_api.mappings import ACCELERATOR_FUNCTION
from accelplane_kube.client import MERGE_PATCH, open_api
from benchmarks import fleet
from benchmarks.measure import Table, cpu_seconds, percentile, rss_mib
from benchmarks.reviews import connected, request_for, round_trips
from tests.support import pods
from tests.support.nats import NatsServer
from tests.support.services import ACCELPLANE, Service
from tests.support.sim import running_simulator
from tests.support.waiting import wait_for

NAMESPACE = "default"  # one for all mappings is the worst case, as a namespace is sent whole
SIZES = [(50, 1000), (50, 10000), (500, 10000)]
WATCH_SECONDS = 20


def size(text):
    nodes, _, mappings = text.partition("x")
    if not (nodes.isdigit() and mappings.isdigit()):
        raise argparse.ArgumentTypeError(f"{text!r} is not NODESxMAPPINGS, such as 50x1000")
    return int(nodes), int(mappings)


def add_arguments(parser):
    parser.add_argument("sizes", type=size, nargs="*", default=SIZES, metavar="NODESxMAPPINGS")
    parser.add_argument("--edits", type=int, default=200)


def needs_sandbox(_):
    return False


async def run(args, folder):
    results = defaultdict(dict)
    labels = [f"{nodes} nodes, {mappings:,} mappings" for nodes, mappings in args.sizes]
    try:
        for label, (nodes, mappings) in zip(labels, args.sizes, strict=True):
            with contextlib.ExitStack() as stack:
                stack.enter_context(
                    contextlib.redirect_stdout(io.StringIO())
                )  # the simulator's log
                site = Site(stack, folder / f"{nodes}x{mappings}", nodes, mappings)
                async for measure, samples in site.measures(args.edits):
                    results[measure][label] = samples
    finally:
        table = Table(labels)
        for measure, samples in results.items():
            table.row(measure, samples)


class Site:
    def __init__(self, stack, folder, nodes, mappings):
        self.nodes, self.mappings = nodes, mappings
        self.nats = stack.enter_context(NatsServer())
        self.sim = stack.enter_context(
            running_simulator(folder, "--nodes=1", "--bus", self.nats.url)
        )
        self.ca = folder / "services/webhook/tls.crt"
        flags = ["--kubeconfig", folder / "services/webhook.conf", "--cert-dir", self.ca.parent]
        second = Service(
            ["webhook", *flags, "--listen=127.0.0.1:0", "--bus", self.nats.url],
            folder / "second.log",
        )
        stack.callback(second.stop)
        self.webhooks = [
            log.wait_for("webhook.listening")["address"] for log in (self.sim.log, second)
        ]
        self.webhook_pid = second.process.pid
        self.sim.command("stop", "controller")
        objects = [pods.function(f"function-{n}", NAMESPACE) for n in range(mappings)]
        objects += [
            {"apiVersion": "v1", "kind": "Node", "metadata": {"name": fleet.node_name(n)}}
            for n in range(nodes)
        ]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.sim.admin.apply, objects))
        command = [sys.executable, "-m", "benchmarks.fleet", self.nats.url, str(nodes)]
        self.fleet = stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, text=True)
        )

    async def measures(self, edits):
        since = len(self.sim.audit())
        self.sim.command("start", "controller")
        controller = self.sim.pid("controller")
        self.wait_for_status(unhealthy=0)
        yield "Controller CPU to start and load everything, s", [cpu_seconds(controller)]
        wait_for(self.all_labelled, "the nodes' labels", timeout=300, interval=2)
        yield "API writes per second at most, all nodes new", [self.peak_writes(since)]

        before = cpu_seconds(controller)
        await anyio.sleep(WATCH_SECONDS)
        yield (
            "Controller idle, % of a core",
            [100 * (cpu_seconds(controller) - before) / WATCH_SECONDS],
        )
        yield "`status`, s", [self.status()[0] for _ in range(5)]

        request = request_for(NAMESPACE, "function-0")
        runs = [await round_trips(self.webhooks[1], self.ca, request, 1) for _ in range(5)]
        yield "Admission round trip, median, ms", [percentile(times, 0.5) for times in runs]
        delays = await self.edit_delays(edits)
        yield "Mapping edit to both webhooks, median, ms", [percentile(delays, 0.5)]
        yield "Mapping edit to both webhooks, p99, ms", [percentile(delays, 0.99)]

        since = len(self.sim.audit())
        self.nats.stop()
        self.nats.start()
        began = time.perf_counter()
        self.wait_for_reconnection()
        yield "NATS restart to all nodes reconnected, s", [time.perf_counter() - began]
        await anyio.sleep(WATCH_SECONDS)
        self.wait_for_status(unhealthy=0)
        yield "API writes per second at most, all nodes reconnecting", [self.peak_writes(since)]

        since = len(self.sim.audit())
        print("fail", file=self.fleet.stdin, flush=True)
        self.wait_for_status(unhealthy=self.nodes)
        await anyio.sleep(WATCH_SECONDS)
        yield "API writes per second at most, a fault on every node", [self.peak_writes(since)]
        yield "Controller peak RSS, MiB", [rss_mib(controller, "VmHWM")]
        yield "Webhook peak RSS, MiB", [rss_mib(self.webhook_pid, "VmHWM")]
        yield "NATS peak RSS, MiB", [rss_mib(self.nats.process.pid, "VmHWM")]

    async def edit_delays(self, count):
        """From just before the edit is sent until both replicas translate to the new function."""
        request, path = (
            request_for(NAMESPACE, "function-0"),
            ACCELERATOR_FUNCTION.path(NAMESPACE, "function-0"),
        )
        delays = []
        async with (
            open_api(self.sim.kubeconfig, "bench") as api,
            connected(self.webhooks[0], self.ca) as first,
            connected(self.webhooks[1], self.ca) as second,
        ):
            for turn in range(count):
                afu_id = (pods.NLB3, pods.NLB0)[turn % 2]
                began = time.perf_counter()
                await api.send("PATCH", path, {"spec": {"afuId": afu_id}}, MERGE_PATCH)
                for ask in (first, second):
                    while f".{afu_id[:3]}." not in await ask(request):
                        await asyncio.sleep(0.002)
                delays.append(1000 * (time.perf_counter() - began))
                await asyncio.sleep(0.05)
        return delays

    def status(self, *flags):
        began = time.perf_counter()
        command = [*ACCELPLANE, "status", "--kubeconfig", self.sim.kubeconfig, *flags]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return time.perf_counter() - began, done.stdout

    def wait_for_status(self, unhealthy):
        def complete():
            devices = json.loads(self.status("-o", "json")[1] or "{}").get("devices", [])
            health = Counter(row["health"] for row in devices if row["resource"] == fleet.GPU)
            return health == Counter(
                healthy=self.nodes * fleet.GPUS - unhealthy, unhealthy=unhealthy
            )

        wait_for(
            complete, f"status to show all nodes, {unhealthy} unhealthy", timeout=120, interval=0.5
        )

    def wait_for_reconnection(self):
        wait_for(
            lambda: len(self.sim.log.records("bus.connected", service="controller")) >= 3,
            interval=0.5,
        )
        self.wait_for_status(unhealthy=0)

    def all_labelled(self):
        selector = "labelSelector=intel.feature.node.kubernetes.io/gpu"
        return len(self.sim.get(f"/api/v1/nodes?{selector}")["items"]) == self.nodes

    def peak_writes(self, since):
        """The controller's busiest second. A TokenReview is a POST that stores nothing."""
        seconds = Counter(
            entry["requestReceivedTimestamp"][:19]
            for entry in self.sim.audit()[since:]
            if entry["user"].get("username", "").endswith(":accelplane-controller")
            and entry["verb"] not in ("get", "list", "watch")
            and entry["objectRef"]["resource"] != "tokenreviews"
        )
        return max(seconds.values(), default=0)
