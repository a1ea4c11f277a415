"""Keeps a family's shared account for as long as any of its resources needs it."""

from collections.abc import Callable
from typing import Any

import anyio

from accelplane_api.objects import Manifest, Object
from accelplane_api.operator.family import Family
from accelplane_api.operator.rules import Problem
from accelplane_api.operator.shared import CLUSTER_ROLE_BINDING, SERVICE_ACCOUNT, Account
from accelplane_controller.context import Context
from accelplane_controller.operator.view import View
from accelplane_kube.errors import ApiError
from accelplane_kube.informer import Informer
from accelplane_kube.queue import WorkQueue
from accelplane_runtime.logs import log


class AccountKeeper:
    def __init__(
        self,
        context: Context,
        view: View,
        family: Family[Any],
        account: Account,
        namespace: str,
        stirred: Callable[[str], None],
    ) -> None:
        self.problem: Problem | None = None
        self._api = context.api
        self._watches = context.watches
        self._view = view
        self._family = family
        self._account = account
        self._namespace = namespace
        self._stirred = stirred
        self._account_path = SERVICE_ACCOUNT.path(namespace, account.name)
        self._binding_path = CLUSTER_ROLE_BINDING.path(None, account.binding)
        self._queue: WorkQueue[None] = WorkQueue()
        self._settled_for: bool | None = None
        self._lock = anyio.Lock()
        self._used = anyio.Event()
        view.plugins[family.name].on_change(lambda *_: self._queue.add(None))
        view.plugins[family.name].on_progress(lambda: self._queue.add(None))

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._queue.run, lambda _: self.settle())
            await self._used.wait()
            for kind, namespace, name in (
                (SERVICE_ACCOUNT, self._namespace, self._account.name),
                (CLUSTER_ROLE_BINDING, None, self._account.binding),
            ):
                only = {"fieldSelector": f"metadata.name={name}"}
                informer = Informer(self._api, kind, Object, namespace=namespace, selectors=only)
                informer.on_change(lambda *_: self.recheck())
                self._watches.track(informer)
                tasks.start_soon(informer.run)

    def recheck(self) -> None:
        self._settled_for = None
        self._queue.add(None)

    async def settle(self) -> None:
        """Raises ApiError, which is also kept in `problem`."""
        async with self._lock:
            if not self._view.plugins[self._family.name].synced:  # no list is not an empty list
                return
            specs = map(self._family.spec_of, self._view.resources(self._family))
            needed = any(map(self._family.account_for, specs))
            if needed == self._settled_for:
                return
            self._settled_for = needed
            try:
                await (self._provide() if needed else self._remove())
            except ApiError as error:
                self._settled_for = None
                self._note(f"the account {self._account.name} cannot be kept: {error.message}")
                raise
            self._note(None)

    async def _provide(self) -> None:
        self._used.set()
        wanted = self._account.role_binding(self._namespace)
        if await self._read(self._account_path) is None:
            await self._api.apply(
                self._account_path, self._account.service_account(self._namespace)
            )
            log.info("account.created", namespace=self._namespace, name=self._account.name)
        binding = await self._read(self._binding_path)
        if binding and binding["roleRef"] != wanted["roleRef"]:
            raise ApiError(
                409,
                f"ClusterRoleBinding {self._account.binding} belongs to another install, as it "
                f"binds {binding['roleRef']['name']}; remove that install",
            )
        if not binding or binding.get("subjects") != wanted["subjects"]:
            await self._api.apply(self._binding_path, wanted)

    async def _remove(self) -> None:
        binding = await self._read(self._binding_path)
        if binding and binding["roleRef"]["name"] != self._account.role:
            return  # the reference's plugin, installed with no operator, uses the same names
        if binding:
            await self._api.request("DELETE", self._binding_path)
        if await self._read(self._account_path):
            await self._api.request("DELETE", self._account_path)
            log.info("account.removed", namespace=self._namespace, name=self._account.name)

    async def _read(self, path: str) -> Manifest | None:
        return await self._api.find(path, dict[str, Any])

    def _note(self, message: str | None) -> None:
        problem = Problem("AccountFailed", message) if message else None
        if problem != self.problem:
            self.problem = problem
            self._stirred(self._family.name)
            if message:
                log.warning("account.failed", name=self._account.name, reason=message)
