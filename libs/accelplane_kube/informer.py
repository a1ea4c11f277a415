"""A copy of all objects of one kind, kept current by list and watch, for any number of users."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Generic

import anyio

from accelplane_api.objects import Key, Kind, Object
from accelplane_kube.client import Api, Item, decode, decode_item
from accelplane_kube.errors import ApiError
from accelplane_kube.watch import WatchEvent, watch
from accelplane_runtime.backoff import Backoff
from accelplane_runtime.logs import log

_MISSING_CRD_SECONDS = 3
_PAGE_SECONDS = 10  # at first, so that a dead connection costs little; a slow server gets more


class Informer(Generic[Item]):
    """`items` holds only the fields that `item_type` declares. Handlers must not block or raise.

    `run` may be cancelled and called again later. A kind whose CRD is missing has no objects.
    """

    def __init__(
        self,
        api: Api,
        kind: Kind,
        item_type: type[Item],
        *,
        namespace: str | None = None,
        selectors: Mapping[str, str] | None = None,
        ping_every: float = 10,
    ) -> None:
        self.kind = kind
        self.items: dict[Key, Item] = {}
        self.version = ""
        self.synced = False
        """Whether this run has had its first answer, so that what `items` lacks is truly absent."""
        self.current_as_of = -math.inf
        """The `time.monotonic` up to which `items` is known to hold every change."""
        self._api = api
        self._item_type = item_type
        self._namespace = namespace
        self._selectors = dict(selectors or {})
        self._ping_every = ping_every
        self._page_seconds = _PAGE_SECONDS
        self._change_handlers: list[Callable[[Key, Item | None, Item | None], None]] = []
        self._progress_handlers: list[Callable[[], None]] = []
        self._announced = self._interrupted = self._crd_missing = False

    def on_change(self, handler: Callable[[Key, Item | None, Item | None], None]) -> None:
        """Call `handler(key, before, after)` for each object now held, and for each change."""
        self._change_handlers.append(handler)
        for key, item in self.items.items():
            handler(key, None, item)

    def on_progress(self, handler: Callable[[], None]) -> None:
        """Call `handler` whenever `synced` or `current_as_of` has moved on."""
        self._progress_handlers.append(handler)

    async def run(self) -> None:
        backoff = Backoff(0.1, 3)
        try:
            while True:
                began = time.monotonic()
                await self._list_and_watch()
                if time.monotonic() - began > 10:
                    backoff.reset()
                await anyio.sleep(_MISSING_CRD_SECONDS if self._crd_missing else backoff.next())
        finally:
            self.synced, self.current_as_of = False, -math.inf
            if self._announced:
                self._announced = False
                log.info("informer.stopped", kind=self.kind.name)

    async def _list_and_watch(self) -> None:
        """Return when the watch has to start over. Only a list can tell what was missed."""
        try:
            await self._list()
            while True:
                began = time.monotonic()
                await watch(
                    self._api.session,
                    self.kind.path(self._namespace),
                    self._selectors | {"resourceVersion": self.version},
                    ping_every=self._ping_every,
                    on_event=self._apply,
                    on_current=self._watch_is_current,
                )
                await anyio.sleep(max(0, began + 1 - time.monotonic()))
        except ApiError as error:
            self._explain(error)

    async def _list(self) -> None:
        began = time.monotonic()
        try:
            listing = await self._api.list(
                self.kind,
                self._item_type,
                namespace=self._namespace,
                selectors=self._selectors,
                timeout=self._page_seconds,
            )
        except ApiError as error:
            if isinstance(error.__cause__, TimeoutError):
                self._page_seconds = min(self._page_seconds + _PAGE_SECONDS, 3 * _PAGE_SECONDS)
            raise
        self._page_seconds = _PAGE_SECONDS
        self._crd_missing = False
        if not self._announced:
            self._announced = True
            log.info("informer.started", kind=self.kind.name, objects=len(listing.items))
        self.version = listing.version
        self._replace({item.key: item for item in listing.items})
        self._progress(began)

    def _explain(self, error: ApiError) -> None:
        if error.status == 404:
            if not self._crd_missing:
                log.warning(
                    "informer.crd_missing",
                    kind=self.kind.name,
                    remedy="to use this kind, apply `accelplane manifests --profile crds`",
                )
            self._crd_missing = True
            self._replace({})
            self._progress(-math.inf)
        elif error.status == 410:
            log.info("informer.expired", kind=self.kind.name, reason=error.message)
        elif not self._interrupted:
            self._interrupted = True
            log.warning("informer.interrupted", kind=self.kind.name, reason=str(error))

    def _apply(self, event: WatchEvent) -> None:
        seen = decode(event.object, Object)
        self.version = seen.metadata.resource_version or self.version
        self._resumed()
        if event.type == "DELETED":
            self._set(seen.key, None)
        elif event.type != "BOOKMARK":
            self._set(seen.key, decode_item(self.kind, event.object, self._item_type))

    def _watch_is_current(self, as_of: float) -> None:
        self._resumed()
        self._progress(as_of)

    def _resumed(self) -> None:
        if self._interrupted:
            self._interrupted = False
            log.info("informer.resumed", kind=self.kind.name)

    def _replace(self, items: dict[Key, Item]) -> None:
        for key in self.items.keys() - items.keys():
            self._set(key, None)
        for key, item in items.items():
            self._set(key, item)

    def _set(self, key: Key, after: Item | None) -> None:
        before = self.items.get(key)
        if after == before:
            return
        if after is None:
            del self.items[key]
        else:
            self.items[key] = after
        for handler in self._change_handlers:
            handler(key, before, after)

    def _progress(self, as_of: float) -> None:
        self.synced, self.current_as_of = True, as_of
        for handler in self._progress_handlers:
            handler()
