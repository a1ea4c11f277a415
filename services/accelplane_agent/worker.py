"""One family on one node: scans for its devices and, while the family is ours, serves them."""

import random
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from typing import Any

import anyio
import msgspec

from accelplane_agent.adviser import adviser_for
from accelplane_agent.damping import Damper
from accelplane_agent.holdings import Holdings
from accelplane_agent.inventory import Status, inventory_of
from accelplane_agent.labeller import FeatureFiles, Labeller
from accelplane_agent.ledger import Change
from accelplane_agent.lookout import until_beat
from accelplane_agent.node import Node
from accelplane_agent.pools import Pooling
from accelplane_agent.reporter import Reporter
from accelplane_agent.scanner import ScanFailed, Scanner
from accelplane_agent.tenancy import Obstacle, Tenancy
from accelplane_api.inventory import FamilyInventory
from accelplane_devices.labels import family_labels
from accelplane_devices.model import Family, FamilySettings, Scan
from accelplane_devices.pools import pools_of
from accelplane_devices.settings import under_prefix
from accelplane_kubelet.server import FamilyServer
from accelplane_runtime.logs import log_context
from accelplane_runtime.wakeup import Wakeup

_SETTLE_SECONDS = 0.01  # a device's events come in a burst
_SCAN_GAP_SECONDS = 0.05
_SECOND_LOOK_SECONDS = 0.5  # sysfs files and links may lag behind the event
_QUIET_BEATS = 6  # between checks of a family whose changes all send events
_BEATS_PER_SCAN = 60  # while no check finds a change
_LONGEST_HOLD_SECONDS = 10.0
_STANDBY_SECONDS = 1.0  # a process that is killed sends no event
_DIRECTORY_SETTLE_SECONDS = 0.05  # lets the links go first, and a new socket start to listen
_RETIRE_SECONDS = 0.3


class FamilyWorker:
    def __init__(
        self, node: Node, family: Family[Any], settings: FamilySettings, changed: Callable[[], None]
    ) -> None:
        self.inventory: FamilyInventory | None = None
        """None until the first scan has ended."""
        self._node = node
        self._family = family
        self._configured = self._in_force = settings
        self._changed = changed
        self._scan_wanted = Wakeup()
        self._adviser = adviser_for(family.name, node, self._scan_wanted.set)
        self._scanner = Scanner(node.host, family)
        self._server = FamilyServer(node.kubelet, family, self._publish, self._adviser.steering)
        self._reporter = Reporter(node.bus, node.metrics)
        hold = min(2 * node.rescan_seconds, _LONGEST_HOLD_SECONDS)
        self._damper = Damper(hold, self._reporter.flapping)
        self._holdings = Holdings(family, node.ledger, node.bus)
        self._pooling = Pooling()
        self._labeller = Labeller(node.features_dir, self._labels_for, self._publish)
        self._found: tuple[FamilySettings, Scan] | None = None
        """The last good scan, before pools and damping, with the settings that it was made with."""
        self._scan: Scan | None = None
        self._failure: str | None = None
        self._obstacle: Obstacle | None = None
        self._scanning = anyio.CancelScope()
        self._ended = anyio.Event()

    def configure(self, settings: FamilySettings) -> None:
        if settings != self._configured:
            self._configured = settings
            self._scan_wanted.set()

    @property
    def settled(self) -> bool:
        """Nothing more can be done for the kubelet right now."""
        links = () if self._obstacle else self._server.links().values()
        return self.inventory is not None and all(
            link and (link.linked or link.problem) for link in links
        )

    async def run(self) -> None:
        with log_context(family=self._family.name):
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._adviser.run)
                tasks.start_soon(self._serve_while_ours)
                tasks.start_soon(self._labeller.run)
                with self._scanning, self._node.ledger.followed(self._ledger_changed):
                    await self._keep_scanning()
                self._server.update(self._in_force, ())
                await anyio.sleep(_RETIRE_SECONDS)
                tasks.cancel_scope.cancel()
        self._ended.set()

    async def retire(self) -> None:
        """Tell the kubelet that the devices are gone, and wait for `run` to return."""
        self._scanning.cancel()
        await self._ended.wait()

    async def _keep_scanning(self) -> None:
        while True:
            prefix = self._prefix()
            with ExitStack() as watches:
                wake = self._scan_wanted.set
                watches.enter_context(self._node.uevents.listen(self._family.subsystems, wake))
                for directory in self._family.watch:
                    path = self._node.host.path(prefix + directory)
                    watches.enter_context(self._node.kubelet.watcher.watch(path, wake))
                after_event = False
                while prefix == self._prefix():
                    await self._scan_once()
                    after_event = await self._pause(after_event)

    def _prefix(self) -> str:
        return getattr(self._configured, "prefix", "")

    async def _pause(self, after_event: bool) -> bool:
        """Wait until a scan is due. Returns whether an event called for it."""
        began = time.monotonic()
        beats = 1 if self._failure else _BEATS_PER_SCAN
        longest = min(until_beat(beats * self._node.rescan_seconds), self._damper.due - began)
        if after_event:
            longest = min(longest, _SECOND_LOOK_SECONDS)
        with anyio.move_on_after(longest) as pause, self._looked_after(pause.cancel):
            await self._scan_wanted.wait()
            await anyio.sleep(max(_SETTLE_SECONDS, began + _SCAN_GAP_SECONDS - time.monotonic()))
            return True
        return False

    def _looked_after(self, changed: Callable[[], None]) -> AbstractContextManager[None]:
        if self._failure:  # a read that hangs must not hold up the other families' checks
            return nullcontext()
        troubled = not self._scan or any(each.level == "warning" for each in self._scan.findings)
        every = 1 if self._family.changes_silently or troubled else _QUIET_BEATS
        return self._node.lookout.watching(self._scanner.trail, every, changed)

    async def _scan_once(self) -> None:
        settings = self._adviser.adjust(self._configured)
        try:
            found = await self._scanner.scan(settings)
        except ScanFailed as error:
            self._failure = str(error)
            self._publish()
            return
        if settings != self._adviser.adjust(self._configured):
            return  # whoever changed them has asked for another scan
        if (amended := self._adviser.amend(settings, found)) is None:
            return
        self._found, failure, self._failure = (settings, amended), self._failure, None
        if self._offer() or failure:
            self._publish()

    def _offer(self) -> bool:
        """Give the server what was last found. Returns whether that changed anything."""
        if self._found is None:
            return False
        (settings, scan), ledger = self._found, self._node.ledger
        if (pools := pools_of(settings)) is not None:
            if pools and scan.devices and not ledger.asked:
                ledger.refresh()  # pods may hold them under the names of an earlier config
                return False
            booked = self._holdings.booked()
            scan = self._pooling.apply(pools, scan, booked, complete=ledger.complete)
        scan = Scan(self._damper.apply(scan.devices, time.monotonic()), scan.findings)
        if (scan, settings) == (self._scan, self._in_force):
            return False
        self._scan, self._in_force = scan, settings
        self._server.update(settings, scan.devices)
        return True

    def _ledger_changed(self, change: Change) -> None:
        with log_context(family=self._family.name):
            if not (self.inventory and self.inventory.state == "standing_by"):
                self._holdings.tell(change)
            self._offer()
            self._publish()

    def _labels_for(self, settings: FamilySettings, scan: Scan) -> FeatureFiles:
        name, host = self._family.name, under_prefix(self._node.host, self._prefix())
        files = {f"accelplane-{name}.txt": family_labels(name, host, scan)}
        return {**files, **self._adviser.more_labels(settings, scan)}

    async def _serve_while_ours(self) -> None:
        directory = self._node.kubelet.plugin_dir
        changed = Wakeup()
        tenancy = Tenancy(
            directory, self._family.name, self._server.owns, dedicated=self._node.dedicated
        )
        with closing(tenancy), self._node.kubelet.watcher.watch(directory, changed.set):
            while True:
                if (obstacle := tenancy.obstacle()) != self._obstacle:
                    self._obstacle = obstacle
                    self._publish()
                if obstacle is not None:
                    tenancy.step_back()
                    with anyio.move_on_after(_STANDBY_SECONDS * random.uniform(0.5, 1)):
                        await changed.wait()
                    continue
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(self._server.run)
                    while obstacle is None:
                        await changed.wait()
                        await anyio.sleep(_DIRECTORY_SETTLE_SECONDS)
                        obstacle = tenancy.obstacle()
                    tasks.cancel_scope.cancel()

    def _publish(self) -> None:
        if self._scan is None and self._failure is None:
            return
        scan = self._scan or Scan()
        settings = msgspec.to_builtins(self._in_force)
        status, ledger = self._status(scan), self._node.ledger
        if status.state == "serving" != (self.inventory and self.inventory.state):
            ledger.refresh()
        self._labeller.update(None if status.state == "standing_by" else self._found)
        holdings = self._holdings.current()
        self.inventory = msgspec.structs.replace(
            inventory_of(self._family.name, status, settings, scan),
            holdings=holdings,
            holdings_error=ledger.error if scan.devices or holdings else None,
            labels=self._labeller.labels,
        )
        self._reporter.tell(self.inventory, blocked=self._obstacle is not None)
        self._changed()

    def _status(self, scan: Scan) -> Status:
        if self._obstacle and self._obstacle.state == "standing_by":
            return Status(*self._obstacle)
        if self._failure:
            return Status("failing", self._failure, "look in `dmesg` for the driver's errors")
        if not (links := self._server.links()):
            if scan.findings:
                return Status("idle", "no device can be offered", "see each device's own reason")
            return Status("idle", "no device of this family was found")
        if self._obstacle:
            return Status(*self._obstacle)
        for resource, link in links.items():
            if link and link.problem:
                return Status("waiting", *link.problem)
            if not (link and link.linked):
                return Status("waiting", f"the kubelet has not taken {resource} yet")
        return Status("serving")
