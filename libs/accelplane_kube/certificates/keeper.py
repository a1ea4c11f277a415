"""Keeps a Secret's certificates valid. Replicas agree, since a write names the version it read."""

import math
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import anyio
import msgspec
from anyio.abc import TaskStatus

from accelplane_api.objects import Kind, Object
from accelplane_kube.certificates.order import Data, Issue, Leaf, Order
from accelplane_kube.client import MERGE_PATCH, Api, Item
from accelplane_kube.errors import ApiError
from accelplane_kube.informer import Informer
from accelplane_runtime.backoff import Backoff
from accelplane_runtime.errors import UserError, describe
from accelplane_runtime.logs import log
from accelplane_runtime.metrics import Metrics
from accelplane_runtime.wakeup import Wakeup

SECRET = Kind("v1", "Secret", "secrets")
_LONGEST_WAIT_SECONDS = 600  # the clock may be set, or the machine suspended
_ISSUER = (sys.executable, "-P", "-m", "accelplane_kube.certificates.issuer")
_ISSUER_SECONDS = 120


class Secret(Object, frozen=True, kw_only=True):
    data: Data = msgspec.field(default_factory=dict)


class Keeper:
    """The Secret must exist, and may be empty. Emptying it makes a new authority at once."""

    def __init__(
        self, api: Api, namespace: str, secret: str, leaves: tuple[Leaf, ...], metrics: Metrics
    ) -> None:
        self._api = api
        self._namespace = namespace
        self._secret = secret
        self._leaves = leaves
        self._changed = Wakeup()
        self._informers: list[Informer[Any]] = []
        self._issue = Issue({}, -math.inf, 0)
        self._in_use: Data = {}
        self.follow(SECRET, Object, secret, namespace)
        metrics.gauge(
            "certificate_expiry_timestamp_seconds",
            "When the first of the certificates that this service issues expires.",
            [],
            lambda: {(): self._issue.expires} if self._in_use else {},
        )

    def follow(
        self, kind: Kind, item_type: type[Item], name: str, namespace: str | None = None
    ) -> Informer[Item]:
        """Before `run`: have `distribute` called whenever this object changes."""
        named = {"fieldSelector": f"metadata.name={name}"}
        informer = Informer(self._api, kind, item_type, namespace=namespace, selectors=named)
        informer.on_change(lambda *_: self._changed.set())
        self._informers.append(informer)
        return informer

    async def run(
        self,
        use: Callable[[Data], None],
        distribute: Callable[[Data], Awaitable[None]],
        *,
        task_status: TaskStatus[None],
    ) -> None:
        """`use` gets each new content; `distribute` makes others trust it, or raises ApiError.

        It has started once there is something to use.
        """
        backoff, complaint, started = Backoff(0.2, 10), "", False
        async with anyio.create_task_group() as tasks:
            for informer in self._informers:
                tasks.start_soon(informer.run)
            while True:
                try:
                    await self._round(use, distribute)
                except (ApiError, ChildProcessError) as error:
                    pause = backoff.next()
                    lost_a_race = getattr(error, "status", 0) == 409
                    if not lost_a_race and complaint != str(error):
                        complaint = str(error)
                        self._complain(complaint)
                else:
                    backoff.reset()
                    complaint = ""
                    pause = min(self._issue.due - time.time(), _LONGEST_WAIT_SECONDS)
                if self._in_use and not started:
                    started = True
                    task_status.started()
                with anyio.move_on_after(pause):
                    await self._changed.wait()

    async def _round(
        self, use: Callable[[Data], None], distribute: Callable[[Data], Awaitable[None]]
    ) -> None:
        path = SECRET.path(self._namespace, self._secret)
        secret = await self._api.get(path, Secret)
        if secret.data != self._issue.data or time.time() >= self._issue.due:
            issue = await _issued(Order(self._secret, self._leaves, secret.data))
            if issue.data != secret.data:
                await replace_data(self._api, secret, issue.data)
                changed = [key for key, new in issue.data.items() if secret.data.get(key) != new]
                files = [key for key in changed if key.endswith(".crt")]
                log.info("certificate.issued", secret=self._secret, files=files)
            self._issue = issue
        if self._in_use != self._issue.data:
            use(self._issue.data)
            self._in_use = self._issue.data
        await distribute(self._issue.data)

    def _complain(self, reason: str) -> None:
        log.warning(
            "certificate.not_kept",
            namespace=self._namespace,
            secret=self._secret,
            reason=reason,
            remedy="if this lasts, apply the install again to bring back its Secrets and roles",
        )


async def replace_data(api: Api, secret: Secret, data: Data) -> None:
    """Fails with 409 if the Secret has changed since it was read."""
    patch = {
        "metadata": {"resourceVersion": secret.metadata.resource_version},
        "data": dict.fromkeys(secret.data) | data,
    }
    await api.send("PATCH", SECRET.path(*secret.key), patch, MERGE_PATCH)


def write_files(directory: Path, files: Data) -> None:
    """For this user's eyes only."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            draft = directory / f".{name}"
            draft.touch(0o600)
            draft.write_bytes(content)
            draft.replace(directory / name)
    except OSError as error:
        raise UserError(
            f"cannot write to {directory}: {error.strerror}; mount an emptyDir there"
        ) from error


async def _issued(order: Order) -> Issue:
    try:
        with anyio.fail_after(_ISSUER_SECONDS):
            done = await anyio.run_process(_ISSUER, input=msgspec.json.encode(order), check=False)
    except OSError as error:
        raise ChildProcessError(f"the issuer did not finish: {describe(error)}") from None
    if done.returncode:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ChildProcessError(f"the issuer ended with {done.returncode}: {last_words}")
    return msgspec.json.decode(done.stdout, type=Issue)
