"""FPGA admissions per CPU second, and the webhook's memory (needs root, unless given --address)."""

import asyncio
import shlex
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from accelplane_api import manifests
from accelplane_runtime.pki import Authority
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
from benchmarks.reviews import connected, request_for, round_trips
from tests.support import pods
from tests.support.cluster import running_cluster
from tests.support.nats import NatsServer
from tests.support.waiting import eventually

ADDRESS = "127.0.0.1:9443"
CONNECTIONS = 8


def add_arguments(parser):
    parser.add_argument(
        "--against",
        type=contender,
        action="append",
        default=[],
        metavar="LABEL=COMMAND",
        help="another webhook, on port 9443, with its certificate where the reference has it",
    )
    parser.add_argument(
        "--address", metavar="HOST:PORT", help="measure one that is running instead"
    )
    parser.add_argument("--ca", type=Path, help="with --address: the CA of its certificate")
    parser.add_argument("--pid", type=int, help="with --address: its process, for CPU and memory")
    parser.add_argument("--namespace", default="default")
    parser.add_argument("--mapping", default="nlb0", help="an af-mode mapping in that namespace")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=3)


def needs_sandbox(args):
    return not args.address


async def run(args, folder):
    results = defaultdict(lambda: defaultdict(list))
    request = request_for(args.namespace, args.mapping)
    if args.address:
        labels = [args.address]
        for _ in range(args.runs):
            for measure, value in (
                await load(args.address, args.ca, args.pid, request, args.seconds)
            ).items():
                results[measure][args.address].append(value)
    else:
        contenders = [Contender("accelplane", f"{OURS} webhook"), *args.against]
        labels = [each.label for each in contenders]
        await in_turn(args, folder, contenders, request, results)
    table = Table(labels)
    for measure, samples in results.items():
        table.row(measure, samples)


async def in_turn(args, folder, contenders, request, results):
    authority, ca_file = Authority.create("bench"), folder / "ca.crt"
    ca_file.write_bytes(authority.certificate)
    cert_dir = folder / "k8s-webhook-server/serving-certs"
    authority.issue("webhook", hosts=["127.0.0.1"]).write(cert_dir)
    log_file = folder / "webhook.log"

    async def translating():
        with suppress(OSError):
            async with connected(ADDRESS, ca_file) as ask:
                return await ask(request)

    with running_cluster(folder / "cluster") as cluster, NatsServer() as nats:
        cluster.apply(*manifests.crds(), *manifests.accounts())
        cluster.apply(pods.function(args.mapping, args.namespace))
        env = as_in_a_pod(cluster, "accelplane-controller") | {
            "TMPDIR": str(folder),
            "ACCELPLANE_CERT_DIR": str(cert_dir),
            "ACCELPLANE_BUS": nats.url,
            "ACCELPLANE_HEALTH_LISTEN": "127.0.0.1:0",
        }
        with launched(
            shlex.split(f"{OURS} controller --controllers=mappings"), folder / "controller.log", env
        ):
            for who in contenders * args.runs:
                with launched(shlex.split(who.command), log_file, env) as webhook:
                    await eventually(translating, f"{who.label} to translate", interval=0.2)
                    await load(ADDRESS, ca_file, None, request, 2)  # warming up
                    logged = log_file.stat().st_size
                    figures = await load(ADDRESS, ca_file, webhook.pid, request, args.seconds)
                    lines = log_file.read_bytes()[logged:].count(b"\n")
                figures["Log lines per admission"] = round(
                    lines / figures["Admissions per second"] / args.seconds, 1
                )
                for measure, value in figures.items():
                    results[measure][who.label].append(value)


async def load(address, ca_file, pid, request, seconds):
    before = pid and cpu_seconds(pid)
    each = (round_trips(address, ca_file, request, seconds) for _ in range(CONNECTIONS))
    times = [taken for connection in await asyncio.gather(*each) for taken in connection]
    figures = {
        "Admissions per second": len(times) / seconds,
        "Round trip, p99, ms": percentile(times, 0.99),
    }
    if pid:
        figures["Admissions per CPU second"] = len(times) / (cpu_seconds(pid) - before)
        figures["RSS, MiB"] = rss_mib(pid)
    return figures
