"""Reading one namespace's mappings from the API server."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakValueDictionary

import anyio

from accelplane_api.mappings import (
    ACCELERATOR_FUNCTION,
    FPGA_REGION,
    AcceleratorFunction,
    FpgaRegion,
    Functions,
    Regions,
)
from accelplane_api.objects import Kind, version_number
from accelplane_kube.client import Api, Item, Listing
from accelplane_kube.errors import ApiError
from accelplane_runtime.metrics import Metrics

_ATTEMPT_SECONDS = 3
_DEADLINE_SECONDS = 8  # the API server waits 10 s for us, and should hear why we failed
_MAX_READS_AT_ONCE = 16


class Reading(NamedTuple):
    began: float
    functions: Functions
    functions_version: int
    regions: Regions
    regions_version: int
    regions_error: ApiError | None
    """If set, `regions` is empty for want of an answer."""


@dataclass
class _Turn:
    lock: anyio.Lock = field(default_factory=anyio.Lock)
    began: float = -1
    outcome: Reading | ApiError | None = None


class DirectReader:
    """One read per namespace at a time. Requests share one only if it began after they arrived."""

    def __init__(self, api: Api, metrics: Metrics) -> None:
        self._api = api
        self._turns: WeakValueDictionary[str, _Turn] = WeakValueDictionary()
        self._slots = anyio.Semaphore(_MAX_READS_AT_ONCE)
        self._reads = metrics.counter(
            "mapping_reads_total",
            "Reads of a namespace's mappings from the API server.",
            ["result"],
        )

    async def read(self, namespace: str) -> Reading:
        """Raises ApiError."""
        arrived = time.monotonic()
        turn = self._turns.setdefault(namespace, _Turn())
        with anyio.move_on_after(_DEADLINE_SECONDS):
            async with turn.lock:
                if turn.outcome is None or turn.began <= arrived:
                    async with self._slots:
                        began = time.monotonic()
                        turn.outcome, turn.began = await self._read(namespace, began), began
                if isinstance(turn.outcome, ApiError):
                    raise ApiError(turn.outcome.status, turn.outcome.message)
                return turn.outcome
        raise ApiError(0, f"the API server did not answer within {_DEADLINE_SECONDS} s")

    async def _read(self, namespace: str, began: float) -> Reading | ApiError:
        functions = await self._list(ACCELERATOR_FUNCTION, AcceleratorFunction, namespace)
        if isinstance(functions, ApiError):
            self._reads.add("failed")
            return functions
        regions = await self._list(FPGA_REGION, FpgaRegion, namespace)
        error = None
        if isinstance(regions, ApiError):
            error, regions = regions, Listing([], "")
        self._reads.add("failed" if error else "ok")
        return Reading(
            began,
            {item.metadata.name: item.spec for item in functions.items},
            version_number(functions.version),
            {item.metadata.name: item.spec for item in regions.items},
            version_number(regions.version),
            error,
        )

    async def _list(
        self, kind: Kind, item_type: type[Item], namespace: str, retries: int = 1
    ) -> Listing[Item] | ApiError:
        try:
            return await self._api.list(
                kind, item_type, namespace=namespace, timeout=_ATTEMPT_SECONDS
            )
        except ApiError as error:
            if error.status == 404:  # no CRD, so no mappings; the controller logs that
                return Listing([], "")
            if not retries or error.status in (401, 403):
                return error
        await anyio.sleep(0.1)  # a pooled connection may have died, or the server is starting
        return await self._list(kind, item_type, namespace, retries - 1)
