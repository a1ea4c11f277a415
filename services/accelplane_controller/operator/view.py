"""What the operator sees of the cluster. All eight kinds share one DaemonSet and one pod watch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import anyio

from accelplane_api.objects import POD, Key
from accelplane_api.operator.daemon_set import DAEMON_SET
from accelplane_api.operator.family import Family
from accelplane_api.operator.observed import DaemonSet, Pod
from accelplane_api.operator.types import Plugin, Spec
from accelplane_controller.operator.settings import OperatorSettings
from accelplane_kube.client import Api
from accelplane_kube.informer import Informer

_SYNC_SECONDS = 2


class View:
    """`stirred` is told the family whose DaemonSets or pods have changed."""

    def __init__(
        self, api: Api, settings: OperatorSettings, stirred: Callable[[str], None]
    ) -> None:
        self.plugins: dict[str, Informer[Plugin[Spec]]] = {
            family.name: Informer(api, family.kind, family.resource_type)
            for family in settings.families
        }
        self._api = api
        self._families = settings.families
        self._namespace = namespace = settings.install.namespace
        self._stirred = stirred
        apps = ",".join(family.app for family in settings.families)
        self._own_pods = {"labelSelector": f"app in ({apps})"}
        self.daemon_sets = Informer(api, DAEMON_SET, DaemonSet, namespace=namespace)
        self._pods = Informer(api, POD, Pod, namespace=namespace, selectors=self._own_pods)
        self._pods_by_owner: dict[str, dict[Key, Pod]] = {}
        self._wanted, self._synced = anyio.Event(), anyio.Event()
        self.daemon_sets.on_change(self._daemon_set_changed)
        self._pods.on_change(self._pod_changed)
        self.daemon_sets.on_progress(self._progress)
        self._pods.on_progress(self._progress)

    def informers(self) -> list[Informer[Any]]:
        return [*self.plugins.values(), self.daemon_sets, self._pods]

    async def run(self) -> None:
        """A cluster with no such resource pays for no watch of DaemonSets or pods."""
        async with anyio.create_task_group() as tasks:
            for informer in self.plugins.values():
                tasks.start_soon(informer.run)
            await self._wanted.wait()
            tasks.start_soon(self.daemon_sets.run)
            tasks.start_soon(self._pods.run)

    async def complete(self) -> bool:
        """Whether DaemonSets and pods are known yet. Raises ApiError if they cannot be listed."""
        self._wanted.set()
        with anyio.move_on_after(_SYNC_SECONDS):
            await self._synced.wait()
            return True
        ask = partial(self._api.request, "GET")
        await ask(DAEMON_SET.path(self._namespace), query={"limit": "1"})
        await ask(POD.path(self._namespace), query={"limit": "1"} | self._own_pods)
        return False

    def resources(self, family: Family[Any]) -> list[Plugin[Spec]]:
        """Those that are not being deleted."""
        held = self.plugins[family.name].items.values()
        return [plugin for plugin in held if not plugin.metadata.deletion_timestamp]

    def owned_by(self, plugin: Plugin[Spec]) -> list[DaemonSet]:
        """The one that its status names comes first, then the oldest."""
        named = plugin.status and plugin.status.controlled_daemon_set
        return sorted(
            (
                each
                for each in self.daemon_sets.items.values()
                if each.metadata.controller.get("uid") == plugin.metadata.uid
            ),
            key=lambda each: (
                not (named and named.uid == each.metadata.uid),
                each.metadata.creation_timestamp,
                each.metadata.name,
            ),
        )

    def pods_of(self, daemon_set: DaemonSet) -> list[Pod]:
        return list(self._pods_by_owner.get(daemon_set.metadata.uid, {}).values())

    def _progress(self) -> None:
        if self.daemon_sets.synced and self._pods.synced and not self._synced.is_set():
            self._synced.set()
            for family in self._families:
                self._stirred(family.name)

    def _daemon_set_changed(self, key: Key, *versions: DaemonSet | None) -> None:
        owners = {each.metadata.controller.get("kind") for each in versions if each}
        for family in self._families:
            if key.name.startswith(family.app) or family.kind.name in owners:
                self._stirred(family.name)

    def _pod_changed(self, key: Key, before: Pod | None, after: Pod | None) -> None:
        if before is not None:
            owner = before.metadata.controller.get("uid", "")
            del self._pods_by_owner[owner][key]
            if not self._pods_by_owner[owner]:
                del self._pods_by_owner[owner]
        if after is not None:
            self._pods_by_owner.setdefault(after.metadata.controller.get("uid", ""), {})[key] = (
                after
            )
        for pod in filter(None, (before, after)):
            parent = Key(key.namespace, pod.metadata.controller.get("name", ""))
            self._daemon_set_changed(parent, self.daemon_sets.items.get(parent))
