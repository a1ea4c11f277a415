"""Finds a resource's DaemonSet and makes it right. No DaemonSet is ever deleted from here."""

from typing import Any

import msgspec

from accelplane_api.names import is_object_name
from accelplane_api.objects import Manifest
from accelplane_api.operator import drift
from accelplane_api.operator.daemon_set import (
    DAEMON_SET,
    Install,
    daemon_set,
    daemon_set_name,
    pod_labels,
)
from accelplane_api.operator.diagnosis import PROGRESSING
from accelplane_api.operator.family import Family
from accelplane_api.operator.observed import DaemonSet
from accelplane_api.operator.rules import Problem
from accelplane_api.operator.types import Plugin, Spec
from accelplane_kube.client import MERGE_PATCH, Api
from accelplane_kube.errors import ApiError


class Blocked(Exception):
    """The DaemonSet cannot be written until someone else acts."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.problem = Problem(reason, message)


class DaemonSets:
    def __init__(self, api: Api, install: Install) -> None:
        self._api = api
        self._install = install

    async def ensure(
        self, family: Family[Any], plugin: Plugin[Spec], cached: DaemonSet | None
    ) -> tuple[DaemonSet, str | None]:
        """The DaemonSet, and `Created`, `Adopted` or `Updated` if it had to be written."""
        if cached and self._is_current(family, plugin, cached):
            return cached, None
        name = cached.metadata.name if cached else daemon_set_name(family, plugin.metadata.name)
        path = DAEMON_SET.path(self._install.namespace, name)
        live = await self._api.find(path, DaemonSet)  # the cache may not have our last write yet
        if live is None or live.metadata.controller.get("uid") != plugin.metadata.uid:
            await self._check_claim(family, plugin, live)
        elif self._is_current(family, plugin, live):
            return live, None
        desired, action = self._desired(family, plugin, live), "Created"
        if live is not None:
            if live.metadata.deletion_timestamp:
                raise Blocked(PROGRESSING, f"DaemonSet {name} is being deleted, and will be remade")
            managers = {entry.get("manager") for entry in live.metadata.managed_fields}
            action = "Updated" if self._api.field_manager in managers else "Adopted"
            await self._take_over(path, live)
            desired["metadata"]["uid"] = live.metadata.uid
        elif cached:  # it is gone, and its successor may need another name
            return await self.ensure(family, plugin, None)
        applied = msgspec.convert(await self._api.apply(path, desired), DaemonSet)
        # It never looks current if the server rounds an amount, or a policy rewrites the image.
        unchanged = live and live.metadata.resource_version == applied.metadata.resource_version
        return applied, None if unchanged else action

    def _desired(
        self, family: Family[Any], plugin: Plugin[Spec], live: DaemonSet | None
    ) -> Manifest:
        if live is None:
            return daemon_set(family, plugin, self._install)
        return daemon_set(
            family, plugin, self._install, name=live.metadata.name, selector=live.spec["selector"]
        )

    def _is_current(self, family: Family[Any], plugin: Plugin[Spec], live: DaemonSet) -> bool:
        desired = self._desired(family, plugin, live)
        return not live.metadata.deletion_timestamp and drift.is_current(
            live, desired, self._api.field_manager
        )

    async def _take_over(self, path: str, live: DaemonSet) -> None:
        if entries := drift.taken_over(live, self._api.field_manager):
            metadata = {"managedFields": entries, "resourceVersion": live.metadata.resource_version}
            await self._api.send("PATCH", path, {"metadata": metadata}, MERGE_PATCH)

    async def _check_claim(
        self, family: Family[Any], plugin: Plugin[Spec], live: DaemonSet | None
    ) -> None:
        """Before a resource becomes the owner of a DaemonSet, new or orphaned."""
        name = plugin.metadata.name
        if live is not None:
            owner, its_name = live.metadata.controller, live.metadata.name
            if (owner.get("kind"), owner.get("name")) == (family.kind.name, name):
                raise Blocked(
                    PROGRESSING, f"waiting for DaemonSet {its_name} of an earlier {name} to go"
                )
            if owner or live.spec["selector"] != {"matchLabels": pod_labels(family, name)}:
                raise Blocked(
                    "NameClash",
                    f"DaemonSet {live.metadata.namespace}/{its_name} exists and does not belong "
                    "to this resource. Delete it, or give this resource another name",
                )
        old = plugin.status and plugin.status.controlled_daemon_set
        named = old and is_object_name(old.name) and is_object_name(old.namespace)
        if old and named and old.namespace != self._install.namespace:
            other = await self._api.find(DAEMON_SET.path(old.namespace, old.name), DaemonSet)
            if other and other.metadata.controller.get("uid") == plugin.metadata.uid:
                raise Blocked(
                    "OtherNamespace",
                    f"its DaemonSet {old.name} is in {old.namespace}. Install accelplane in that "
                    f"namespace, or delete the DaemonSet to get one in {self._install.namespace}",
                )
        now = await self._api.find(family.kind.path(None, name), family.resource_type)
        if not now or now.metadata.uid != plugin.metadata.uid or now.metadata.deletion_timestamp:
            raise ApiError(409, "the resource has just been deleted")
