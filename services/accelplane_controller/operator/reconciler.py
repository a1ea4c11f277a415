"""One pass over one resource: upgrade it, apply its DaemonSet, and say how things stand."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from accelplane_api.operator import rules
from accelplane_api.operator.daemon_set import Install
from accelplane_api.operator.diagnosis import diagnose
from accelplane_api.operator.family import Family
from accelplane_api.operator.rules import Problem
from accelplane_api.operator.status import Findings, node_names
from accelplane_api.operator.types import GpuSpec, Plugin, Spec
from accelplane_controller.context import Context
from accelplane_controller.operator.accounts import AccountKeeper
from accelplane_controller.operator.daemon_sets import Blocked, DaemonSets
from accelplane_controller.operator.reporter import Reporter
from accelplane_controller.operator.view import View
from accelplane_controller.operator.warnings import LOOKUP_SECONDS
from accelplane_kube.errors import ApiError

_LONGEST_POLL_SECONDS = 30
_MAX_NAMES = 5


class Reconciler:
    def __init__(
        self, context: Context, install: Install, view: View, keepers: Mapping[str, AccountKeeper]
    ) -> None:
        self._context = context
        self._install = install
        self._view = view
        self._keepers = keepers
        self._daemon_sets = DaemonSets(context.api, install)

    async def reconcile(
        self, family: Family[Any], plugin: Plugin[Spec], reporter: Reporter
    ) -> float | None:
        """Returns how soon to look again, if what we wait for is nothing that we watch."""
        found = Findings()
        failure = None
        try:
            if not await self._view.complete():
                return None
            owned = self._view.owned_by(plugin)
            found.daemon_set = next(iter(owned), None)
            plugin, failure = await self._upgrade(family, plugin, reporter, found)
            await self._apply(family, plugin, reporter, found)
        except Blocked as blocked:
            found.obstacle = blocked.problem
        except ApiError as error:
            if error.status in (0, 409):  # says nothing about the resource
                raise
            failure = error
            found.obstacle = Problem("DaemonSetFailed", f"the API server says: {error.message}")
        poll = bool(found.obstacle and found.obstacle.reason == "OtherNamespace")
        if found.daemon_set:
            found.pods = self._view.pods_of(found.daemon_set)
            if not found.obstacle and (diagnosis := diagnose(found.daemon_set, found.pods)):
                cause = await reporter.warnings.cause_among(diagnosis.suspects)
                found.obstacle, poll = cause or diagnosis.problem, bool(diagnosis.suspects)
        found.caveats += self._caveats(family, plugin, found)
        await reporter.report(plugin, found)
        if failure:
            raise failure
        quiet_for = time.monotonic() - reporter.changed_at
        return min(max(LOOKUP_SECONDS, quiet_for / 2), _LONGEST_POLL_SECONDS) if poll else None

    async def _upgrade(
        self, family: Family[Any], plugin: Plugin[Spec], reporter: Reporter, found: Findings
    ) -> tuple[Plugin[Spec], ApiError | None]:
        """The DaemonSet follows what the resource says, so a refused upgrade changes nothing."""
        spec, images = family.spec_of(plugin), self._install.images
        if not (changes := rules.upgrades(family, spec, images)):
            return plugin, None
        wanted = " and ".join(f"{name} to {image}" for name, image in changes.items())
        upgraded = msgspec.convert(msgspec.to_builtins(spec) | changes, family.spec)
        failure = None
        if not (refusal := rules.refusal(family, upgraded, images)):
            try:
                plugin = await reporter.patch(plugin, "spec", changes)
            except ApiError as error:
                if error.status in (0, 404, 409):
                    raise
                refusal, failure = error.message, error
            else:
                reporter.event("Normal", "Upgraded", f"changed {wanted}")
                self._context.bus.report("info", "plugin.upgraded", images=changes)
                return plugin, None
        found.caveats.append(Problem("UpgradeRefused", f"cannot change {wanted}: {refusal}"))
        return plugin, failure

    async def _apply(
        self, family: Family[Any], plugin: Plugin[Spec], reporter: Reporter, found: Findings
    ) -> None:
        spec = family.spec_of(plugin)
        if refusal := rules.refusal(family, spec, self._install.images):
            raise Blocked("InvalidSpec", f"{refusal}. No DaemonSet is written until it is fixed")
        if family.account_for(spec):
            with suppress(ApiError):  # the keeper tries again, and its problem becomes a caveat
                await self._keepers[family.name].settle()
        live, action = await self._daemon_sets.ensure(family, plugin, found.daemon_set)
        found.daemon_set = live
        if action:
            name = f"{live.metadata.namespace}/{live.metadata.name}"
            reporter.event("Normal", action, f"{action.lower()} DaemonSet {name}")
            self._context.bus.report(
                "info", "plugin.applied", action=action.lower(), daemon_set=name
            )

    def _caveats(
        self, family: Family[Any], plugin: Plugin[Spec], found: Findings
    ) -> Iterator[Problem]:
        spec = family.spec_of(plugin)
        if family.account_for(spec) and (problem := self._keepers[family.name].problem):
            yield problem
        if caveat := rules.caveat(spec, self._install.images):
            yield caveat
        if surplus := [each.metadata.name for each in self._view.owned_by(plugin)[1:]]:
            yield Problem("SurplusDaemonSet", f"it also owns {_some(surplus)}; delete that")
        own_nodes = set(node_names(found.pods))
        for other in sorted(self._view.resources(family), key=lambda each: each.key):
            if other.key == plugin.key:
                continue
            name, its_spec = other.metadata.name, family.spec_of(other)
            pods = [pod for each in self._view.owned_by(other) for pod in self._view.pods_of(each)]
            if both := sorted(own_nodes.intersection(node_names(pods))):
                yield Problem(
                    "Overlap",
                    f"{name} also runs on {_some(both)}, and only one plugin can serve a node's "
                    "devices. Give the two node selectors that exclude each other",
                )
            if isinstance(spec, GpuSpec) and spec.resource_manager != its_spec.resource_manager:
                yield Problem(
                    "ResourceManagerMismatch",
                    f"{name} differs in resourceManager, so a fractional request means different "
                    "things on different nodes. Set it the same in both",
                )


def _some(names: list[str]) -> str:
    more = len(names) - _MAX_NAMES
    return ", ".join(names[:_MAX_NAMES]) + (f" and {more} more" if more > 0 else "")
