"""Calls to the API server. Each has a deadline, and fails only with `ApiError`."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import anyio
import msgspec

from accelplane_api.objects import Kind, Manifest, Object
from accelplane_kube import credentials
from accelplane_kube.errors import ApiError
from accelplane_kube.session import Session, transport_errors
from accelplane_runtime.logs import log

Item = TypeVar("Item", bound=Object)
_Answer = TypeVar("_Answer")

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
_APPLY_PATCH = "application/apply-patch+yaml"
_PAGE_SIZE = 500


class Listing(NamedTuple, Generic[Item]):
    items: list[Item]
    version: str


class _ListMetadata(msgspec.Struct):
    version: str = msgspec.field(default="", name="resourceVersion")
    more: str = msgspec.field(default="", name="continue")


class _Page(msgspec.Struct):
    metadata: _ListMetadata
    items: list[msgspec.Raw] | None


def open_api(
    kubeconfig: Path | None, service: str, *, lean: bool = False
) -> AbstractAsyncContextManager["Api"]:
    """With `lean`, kubernetes_asyncio is loaded only if there is a kubeconfig to read."""
    return open_api_with(partial(credentials.load, kubeconfig, lean=lean), service)


@asynccontextmanager
async def open_api_with(
    load: Callable[[], Awaitable[credentials.Credentials]], service: str
) -> AsyncIterator["Api"]:
    name = f"accelplane-{service}"
    session = Session(load, await load(), name)
    try:
        yield Api(session, name)
    finally:
        await session.close()


def decode(body: bytes | msgspec.Raw, answer_type: type[_Answer]) -> _Answer:
    try:
        return msgspec.json.decode(body, type=answer_type)
    except (ValueError, RecursionError) as error:
        raise ApiError(0, f"the API server's answer is unreadable: {error}") from None


def decode_item(kind: Kind, body: msgspec.Raw, item_type: type[Item]) -> Item | None:
    """None, with a log line, for an object that we cannot read. It must not hide the others."""
    try:
        return msgspec.json.decode(body, type=item_type)
    except msgspec.ValidationError as error:
        key = decode(body, Object).key
        log.warning(
            "object.unreadable",
            kind=kind.name,
            namespace=key.namespace,
            name=key.name,
            reason=str(error),
        )
        return None


class Api:
    def __init__(
        self, session: Session, field_manager: str, guard: Callable[[], None] = lambda: None
    ) -> None:
        self.session = session
        self.field_manager = field_manager
        self._guard = guard

    def guarded(self, guard: Callable[[], None]) -> "Api":
        """The same connection, but `guard` may stop each write by raising ApiError."""
        return Api(self.session, self.field_manager, guard)

    async def request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str] | None = None,
        body: object = None,
        content_type: str = JSON,
        timeout: float = 15,
    ) -> bytes:
        if method != "GET":
            self._guard()
        data = None if body is None else msgspec.json.encode(body)
        headers = {} if body is None else {"Content-Type": content_type}
        with transport_errors(), anyio.fail_after(timeout):
            async with self.session.response(method, path, query or {}, data, headers) as response:
                return await response.read()

    async def get(self, path: str, answer_type: type[_Answer], *, timeout: float = 15) -> _Answer:
        return decode(await self.request("GET", path, timeout=timeout), answer_type)

    async def find(self, path: str, answer_type: type[_Answer]) -> _Answer | None:
        """`get`, for an object that may not exist."""
        try:
            return await self.get(path, answer_type)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    async def list(
        self,
        kind: Kind,
        item_type: type[Item],
        *,
        namespace: str | None = None,
        selectors: Mapping[str, str] | None = None,
        timeout: float = 30,
    ) -> Listing[Item]:
        """A consistent read, page by page. `selectors` holds `labelSelector` or `fieldSelector`."""
        query = {**(selectors or {}), "limit": str(_PAGE_SIZE)}
        items: list[Item] = []
        while True:
            body = await self.request("GET", kind.path(namespace), query=query, timeout=timeout)
            page = decode(body, _Page)
            decoded = (decode_item(kind, raw, item_type) for raw in page.items or ())
            items.extend(item for item in decoded if item is not None)
            if not page.metadata.more:
                return Listing(items, page.metadata.version)
            query["continue"] = page.metadata.more

    async def send(
        self, method: str, path: str, body: object, content_type: str = JSON
    ) -> Manifest:
        """POST, PUT, PATCH or DELETE. Returns the object as the server now has it."""
        answer = await self.request(method, path, body=body, content_type=content_type)
        return decode(answer, dict[str, Any])

    async def apply(self, path: str, manifest: Manifest) -> Manifest:
        """Server-side apply, taking over the fields that `manifest` sets."""
        query = {"fieldManager": self.field_manager, "force": "true"}
        answer = await self.request(
            "PATCH", path, query=query, body=manifest, content_type=_APPLY_PATCH
        )
        return decode(answer, dict[str, Any])
