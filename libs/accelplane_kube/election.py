"""One writer among several replicas, by a Lease that client-go's election understands too.

Clocks are never compared between machines. A candidate waits out the whole lease from when it saw
the Lease change. The leader stops well before that, counted from when it sent its last renewal.
"""

import math
import secrets
import socket
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, NamedTuple

import anyio

from accelplane_api.objects import Kind, Manifest
from accelplane_kube.client import Api
from accelplane_kube.errors import ApiError
from accelplane_runtime.logs import log, timestamp

LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases")
_RELEASE_SECONDS = 0.7


class Timing(NamedTuple):
    lease: int = 15
    renew_deadline: float = 10
    retry: float = 2


class Election:
    def __init__(self, api: Api, namespace: str, name: str, timing: Timing | None = None) -> None:
        self.identity = f"{socket.gethostname()}_{secrets.token_hex(8)}"
        self.api = api.guarded(self._refuse_unless_leading)
        """For the leader's work. A process that wakes from a long pause cannot write with it."""
        self._api = api
        self._namespace = namespace
        self._name = name
        self._timing = timing or Timing()
        self._lease: Manifest = {}
        self._changed_at = self._leads_until = -math.inf
        self._said: str | None = None

    @property
    def leading(self) -> bool:
        return time.monotonic() < self._leads_until

    async def run(self, lead: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run `lead` whenever we hold the Lease, and cancel it when we no longer do."""
        try:
            while True:
                while not await self._claim():  # noqa: ASYNC110 (the Lease is polled)
                    await anyio.sleep(self._pause())
                log.info("election.won", identity=self.identity)
                self._said = None
                async with anyio.create_task_group() as term:
                    term.start_soon(lead)
                    await self._hold()
                    self._leads_until = -math.inf
                    term.cancel_scope.cancel()
                log.warning("election.lost", identity=self.identity, reason=self._said)
        finally:
            with anyio.move_on_after(_RELEASE_SECONDS, shield=True), suppress(ApiError):
                await self._release()

    @property
    def _holder(self) -> str:
        return str(self._lease.get("spec", {}).get("holderIdentity") or "")

    @property
    def _expires_in(self) -> float:
        seconds = self._lease.get("spec", {}).get("leaseDurationSeconds") or self._timing.lease
        return self._changed_at + float(seconds) - time.monotonic()

    def _pause(self) -> float:
        return self._expires_in if 0 < self._expires_in < self._timing.retry else self._timing.retry

    async def _hold(self) -> None:
        with anyio.CancelScope() as term:
            while self._holder == self.identity:
                term.deadline = anyio.current_time() + self._leads_until - time.monotonic()
                await anyio.sleep(self._timing.retry)
                await self._claim()

    async def _claim(self) -> bool:
        """Take or renew the Lease if we may. The version that we read settles any race."""
        began = time.monotonic()
        try:
            with anyio.fail_after(self._timing.renew_deadline / 2):
                await self._read()
                if self._holder not in ("", self.identity) and self._expires_in > 0:
                    if self._is_news(f"{self._holder} holds the Lease"):
                        log.info("election.standing_by", leader=self._holder)
                    return False
                await self._write(self._claimed())
        except (ApiError, TimeoutError) as error:
            reason = str(error) or "the API server did not answer in time"
            lost_race = isinstance(error, ApiError) and error.status == 409
            if not lost_race and self._is_news(reason):
                log.warning("election.failed", namespace=self._namespace, reason=reason)
            return False
        self._leads_until = began + self._timing.renew_deadline
        return True

    def _is_news(self, state: str) -> bool:
        said, self._said = self._said, state
        return said != state

    async def _read(self) -> None:
        lease = await self._api.find(LEASE.path(self._namespace, self._name), dict[str, Any])
        if lease is None:
            # Its holder may not know yet that it was deleted, so that term must still run out.
            lease = {"spec": self._lease.get("spec", {})}
        if lease.get("spec") != self._lease.get("spec"):
            self._changed_at = time.monotonic()
        self._lease = lease

    def _claimed(self) -> Manifest:
        now = timestamp()
        spec: Manifest = {"renewTime": now, "leaseDurationSeconds": self._timing.lease}
        if self._holder != self.identity:
            transitions = self._lease.get("spec", {}).get("leaseTransitions", -1) + 1
            spec |= {
                "holderIdentity": self.identity,
                "acquireTime": now,
                "leaseTransitions": transitions,
            }
        return spec

    async def _write(self, changes: Manifest) -> None:
        lease = self._lease | {"spec": self._lease.get("spec", {}) | changes}
        if "metadata" in lease:
            method, path = "PUT", LEASE.path(self._namespace, self._name)
        else:
            method, path = "POST", LEASE.path(self._namespace)
            lease["metadata"] = {"name": self._name}
        self._lease = await self._api.send(method, path, lease)

    async def _release(self) -> None:
        """Our work has ended by now, so the next leader need not wait."""
        was_leading, self._leads_until = self.leading, -math.inf
        if was_leading:
            await self._read()
            if self._holder == self.identity:
                await self._write({"holderIdentity": "", "leaseDurationSeconds": 1})

    def _refuse_unless_leading(self) -> None:
        if not self.leading:
            raise ApiError(0, "this replica no longer holds the Lease")
