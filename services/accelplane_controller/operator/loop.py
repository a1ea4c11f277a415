"""Feeds the reconciler: from changes, from failures, and from the clock."""

import random
from collections import Counter
from functools import partial
from typing import NamedTuple

import anyio

from accelplane_api.objects import Key
from accelplane_api.operator.families import FAMILIES
from accelplane_controller.context import Context
from accelplane_controller.operator.accounts import AccountKeeper
from accelplane_controller.operator.reconciler import Reconciler
from accelplane_controller.operator.reporter import Reporter
from accelplane_controller.operator.settings import OperatorSettings
from accelplane_controller.operator.view import View
from accelplane_kube.errors import ApiError
from accelplane_kube.queue import WorkQueue
from accelplane_runtime.logs import log, log_context

_WORKERS = 4
_BATCH_SECONDS = 0.2  # a rollout changes many pods at once


class _Target(NamedTuple):
    family: str
    name: str


class Operator:
    def __init__(self, context: Context, settings: OperatorSettings) -> None:
        self._context = context
        self._settings = settings
        self._reporters: dict[_Target, Reporter] = {}
        context.monitor.metrics.gauge(
            "device_plugins",
            "Device plugin resources, on the leader.",
            ["family", "ready"],
            lambda: Counter(
                (target.family, str(reporter.ready).lower())
                for target, reporter in self._reporters.items()
            ),
        )

    async def run(self) -> None:
        """Each term as leader starts from nothing, since another may have led in between."""
        try:
            await _Term(self._context, self._settings, self._reporters).run()
        finally:
            self._reporters.clear()


class _Term:
    def __init__(
        self, context: Context, settings: OperatorSettings, reporters: dict[_Target, Reporter]
    ) -> None:
        self._context = context
        self._resync_period = settings.resync_period
        self._reporters = reporters
        self._failures: dict[_Target, str] = {}
        self._queue: WorkQueue[_Target] = WorkQueue()
        self._view = view = View(context.api, settings, self._stir)
        self._keepers = {
            family.name: AccountKeeper(
                context, view, family, family.account, settings.install.namespace, self._stir
            )
            for family in settings.families
            if family.account
        }
        self._reconciler = Reconciler(context, settings.install, view, self._keepers)
        self._passes = context.monitor.metrics.counter(
            "reconciles_total", "Passes over a device plugin resource.", ["family", "outcome"]
        )
        context.watches.track(*view.informers())
        for family, informer in view.plugins.items():
            self._passes.add(family, "failed", amount=0)  # so that the first one shows
            informer.on_change(partial(self._changed, family))

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._view.run)
            tasks.start_soon(self._queue.run, self._work, _WORKERS)
            for keeper in self._keepers.values():
                tasks.start_soon(keeper.run)
            while True:
                await anyio.sleep(self._resync_period * random.uniform(0.9, 1.1))
                for reporter in self._reporters.values():
                    reporter.resync()
                for keeper in self._keepers.values():
                    keeper.recheck()
                for family in self._view.plugins:
                    self._stir(family)

    def _changed(self, family: str, key: Key, *_: object) -> None:
        self._queue.add(_Target(family, key.name))
        self._stir(family)  # the others may overlap with it, or disagree

    def _stir(self, family: str) -> None:
        self._queue.add(_Target(family, ""), _BATCH_SECONDS)

    async def _work(self, target: _Target) -> None:
        held = self._view.plugins[target.family].items
        if not target.name:  # stands for the whole family, so a burst of changes costs one round
            for key in held:
                self._queue.add(_Target(target.family, key.name))
            return
        family, plugin = FAMILIES[target.family], held.get(Key("", target.name))
        if plugin is None or plugin.metadata.deletion_timestamp:
            self._reporters.pop(target, None)
            self._failures.pop(target, None)
            return
        reporter = self._reporters.get(target)
        if reporter is None or reporter.subject.uid != plugin.metadata.uid:
            reporter = self._reporters[target] = Reporter(self._context, family, plugin)
        if reporter.is_stale(plugin):
            return
        with log_context(kind=family.kind.name, name=target.name):
            try:
                again = await self._reconciler.reconcile(family, plugin, reporter)
            except ApiError as error:
                raced = error.status in (404, 409)  # edited or deleted during the pass
                self._passes.add(family.name, "raced" if raced else "failed")
                if not raced and self._failures.get(target) != str(error):
                    self._failures[target] = str(error)
                    log.warning("reconcile.deferred", reason=str(error))
                raise
        self._passes.add(family.name, "finished")
        self._failures.pop(target, None)
        if again is not None:
            self._queue.add(target, again)
