"""One run: the cluster, its users and the checks, with faults for the caller to order."""

import shutil
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from accelplane_bus import open_bus
from accelplane_bus.topics import INVENTORY
from accelplane_runtime.logs import timestamp
from accelplane_sim.xpumd import serve_xpumd
from benchmarks.faults.churn import Churn
from benchmarks.faults.clients import open_clients
from benchmarks.faults.conduct import Conduct
from benchmarks.faults.inject import Injector
from benchmarks.faults.recovery import Comparison
from benchmarks.faults.rig import running_rig
from benchmarks.faults.truth import Truth
from benchmarks.measure import spread

RECOVERY_SECONDS = 30
_START_SECONDS = 180


class Trial:
    def __init__(self, seed):
        self.seed = seed
        self.history = []
        self.violations = []
        self.recoveries = []
        self.truth = Truth(self._violated)

    @asynccontextmanager
    async def running(self, folder):
        """Prints the outcome afterwards, also if the run itself breaks."""
        print(f"seed {self.seed}", flush=True)
        began = time.monotonic()
        try:
            with running_rig(folder) as self.rig:
                async with open_clients(self.rig) as self.clients, self._busy():
                    yield
        except BaseException as error:
            self._violated(f"the run broke off: {error!r}")
            raise
        finally:
            self._report(folder, time.monotonic() - began)

    async def suffer(self, faults):
        """The faults, and then the wait for all state to match the truth."""
        await self._injector.inject(faults)
        began = time.monotonic()
        async with self.churn.resting():
            matched, differences = await self._settle(began + RECOVERY_SECONDS)
            self.recoveries.append(took := time.monotonic() - began)
            if not matched or took > RECOVERY_SECONDS:
                self._violated(f"no recovery {took:.0f} s after the last fault: {differences}")
            else:
                faults = self.truth.seen["faults"]
                print(self._note(f"after {faults} faults, all matched in {took:.1f} s"), flush=True)

    def require(self, *evidence):
        """A run that never met what it is meant to test has shown nothing."""
        self.conduct.check()
        for what in evidence:
            if not self.truth.seen[what]:
                self._violated(f"the run had no {what}")

    @asynccontextmanager
    async def _busy(self):
        rig, truth = self.rig, self.truth
        self._injector = Injector(rig, truth, self._note)
        self.churn = Churn(self.clients, truth, self.seed)
        self.conduct = Conduct(rig.processes, rig.plane.audit_log, truth)
        bus = open_bus(rig.bus_url, "faults", cert_dir=rig.bus_certificates)

        def judge_ledgers(node):
            for replica in inventories.replicas(node):
                for inventory in replica.values.values():
                    truth.judge_ledger(node, inventory)

        async with (
            bus.reader(INVENTORY, judge_ledgers) as inventories,
            anyio.create_task_group() as tasks,
        ):
            self.comparison = Comparison(rig, self.clients, truth, inventories)
            for name, node in rig.nodes.items():
                for family in ("fpga", "gpu") * 2:
                    self._injector.plug(name, family)
                tasks.start_soon(serve_xpumd, node.xpumd_socket, node.machine)
            rig.start()
            tasks.start_soon(bus.run)
            tasks.start_soon(self.conduct.run)
            matched, differences = await self._settle(time.monotonic() + _START_SECONDS)
            assert matched, f"the cluster did not come up: {differences}"
            self._note("the cluster is up")
            tasks.start_soon(self.churn.run)
            yield
            self.conduct.check()
            tasks.cancel_scope.cancel()

    async def _settle(self, deadline):
        """Whether all state came to match, and the last differences seen."""
        last = []
        while found := await self.comparison.differences():
            last = found
            if time.monotonic() > deadline:
                break
            await anyio.sleep(0.5)
        return not found, last

    def _note(self, text):
        self.history.append(f"{timestamp()} {text}")
        return self.history[-1]

    def _violated(self, text):
        if text not in self.violations:
            self.violations.append(text)
            print(self._note(f"VIOLATION {text}"), flush=True)

    def _report(self, folder, seconds):
        print(f"\n| In {seconds / 60:.1f} minutes | |\n|---|---|")
        for what, count in sorted(self.truth.seen.items()):
            print(f"| {what} | {count:,} |")
        print(f"| oldest function admitted, s | {self.truth.oldest_function:.1f} |")
        if self.recoveries:
            print(
                f"| recovery at {len(self.recoveries)} checkpoints, s | {spread(self.recoveries)} |"
            )
        print(f"| violations | {len(self.violations)} |", flush=True)
        if self.violations:
            kept = Path(tempfile.mkdtemp(prefix="accelplane-faults-"))
            for log_file in (*folder.glob("*/*.log"), *folder.glob("*.log")):
                shutil.copy(log_file, kept)
            print("", *self.history, f"FAILED with --seed {self.seed}; logs: {kept}", sep="\n")
