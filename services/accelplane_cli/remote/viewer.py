"""Asking the controller, through the API server. Each failure is one line that names its kind."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from typing import TypeVar

import msgspec

from accelplane_api import view
from accelplane_api.objects import Kind
from accelplane_kube.client import Api
from accelplane_kube.errors import ApiError
from accelplane_kube.session import transport_errors
from accelplane_runtime.errors import UserError

_Answer = TypeVar("_Answer")

_ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts")
_SERVICE = Kind("v1", "Service", "services")
_PATIENCE_SECONDS = 3 * view.HEARTBEAT_SECONDS


class _Issued(msgspec.Struct):
    token: str


class _TokenRequest(msgspec.Struct):
    status: _Issued


def trouble_with(error: ApiError) -> UserError:
    """For a call to the API server itself."""
    if error.status == 401:
        return UserError("no rights: the cluster does not accept your credentials; log in again")
    if error.status == 403:
        return UserError(f"no rights: {error.message}; ask an admin for that")
    return UserError(f"no cluster: {error}; check the kubeconfig, and `kubectl cluster-info`")


class Viewer:
    def __init__(self, api: Api, namespace: str) -> None:
        self._api = api
        self._namespace = namespace
        self._proxy = _SERVICE.path(namespace, f"{view.SERVICE}:{view.PORT_NAME}") + "/proxy"
        self._token = ""
        self._minted_at = -math.inf

    async def nodes(self, pattern: str | None = None) -> view.ClusterView:
        """Raises UserError."""
        chunks = self._get(view.NODES_ROUTE, {"node": pattern} if pattern else {})
        return _decode(b"".join([chunk async for chunk in chunks]), view.ClusterView)

    async def events(self, query: Mapping[str, str]) -> AsyncGenerator[view.EventBatch, None]:
        """Until the controller ends the stream. Raises UserError."""
        chunks, unfinished = self._get(view.EVENTS_ROUTE, query), b""
        try:
            async for chunk in chunks:
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for line in lines:
                    yield _decode(line, view.EventBatch)
        finally:
            await chunks.aclose()

    async def _get(self, route: str, query: Mapping[str, str]) -> AsyncGenerator[bytes, None]:
        headers = {view.TOKEN_HEADER: await self._current_token()}
        opening = self._api.session.response("GET", self._proxy + route, query, headers=headers)
        async with AsyncExitStack() as stack:
            with self._through_the_proxy(), transport_errors():
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    response = await stack.enter_async_context(opening)
                while True:
                    async with asyncio.timeout(_PATIENCE_SECONDS):
                        chunk = await response.content.readany()
                    if not chunk:
                        return
                    yield chunk

    async def _current_token(self) -> str:
        if time.monotonic() - self._minted_at < view.TOKEN_SECONDS / 2:
            return self._token
        path = _ACCOUNT.path(self._namespace, view.ACCOUNT) + "/token"
        spec = {"audiences": [view.AUDIENCE], "expirationSeconds": view.TOKEN_SECONDS}
        try:
            answer = await self._api.request("POST", path, body={"spec": spec}, timeout=10)
        except ApiError as error:
            raise self._denial(error) or trouble_with(error) from None
        self._token, self._minted_at = _decode(answer, _TokenRequest).status.token, time.monotonic()
        return self._token

    @contextmanager
    def _through_the_proxy(self) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            self._minted_at = -math.inf
            if error.message.startswith(view.REFUSAL):
                kind = "no bus: " if error.status == 503 and " bus" in error.message else ""
                raise UserError(kind + error.message) from None
            raise self._denial(error) or UserError(
                f"no controller: it does not answer ({error.message}); "
                f"see `kubectl -n {self._namespace} get pods`"
            ) from None

    def _denial(self, error: ApiError) -> UserError | None:
        if error.status == 403:
            return UserError(
                "no rights: you may not read accelplane's data; an admin can allow it with "
                f"`kubectl -n {self._namespace} create rolebinding NAME --role {view.ACCOUNT} "
                "--user YOU`"
            )
        if error.status == 404:
            return UserError(
                f"no controller: namespace {self._namespace} has no {view.SERVICE}; install "
                "accelplane's `cluster` profile, or pass --controller-namespace"
            )
        return trouble_with(error) if error.status == 401 else None


def _decode(body: bytes, answer_type: type[_Answer]) -> _Answer:
    try:
        return msgspec.json.decode(body, type=answer_type)
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"the answer is unreadable: {error}; use the version of accelplane that is installed"
        ) from None
