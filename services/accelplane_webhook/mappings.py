"""Where the FPGA hook gets a namespace's mappings: from memory if it can, else the API server."""

import time

import anyio

from accelplane_api.admission.catalog import Catalog
from accelplane_api.mappings import Functions, Regions
from accelplane_bus import Bus
from accelplane_bus.reader import StateReader
from accelplane_bus.topics import FUNCTIONS
from accelplane_runtime.logs import log
from accelplane_runtime.metrics import Metrics
from accelplane_webhook.direct_read import DirectReader, Reading

_NO_FUNCTIONS: Functions = {}
_NO_REGIONS: Regions = {}


class Mappings:
    def __init__(
        self,
        functions: StateReader[Functions],
        regions: StateReader[Regions],
        direct: DirectReader,
        bus: Bus,
        metrics: Metrics,
    ) -> None:
        self._functions = functions
        self._regions = regions
        self._direct = direct
        self._bus = bus
        self._catalogs: dict[str, Catalog] = {}
        # A read can be ahead of the feed, and the feed's older state must not undo what it saw.
        # After `stale_after`, any feed that is still fresh has caught up with it.
        self._recent: dict[str, Reading] = {}
        self._told_of_regions = False
        metrics.gauge(
            "mapping_feed_fresh",
            "1 while pods are admitted from memory, 0 while each needs the API server.",
            [],
            lambda: {(): self._functions.newest() is not None},
        )

    def from_memory(self, namespace: str) -> Catalog | None:
        """None if the feed is stale or absent. Good for admitting a pod, never for denying one.

        FpgaRegions may be missing from it, as they are only watched while in use.
        """
        feed = self._functions.newest()
        if feed is None:
            return None
        functions = feed.values.get(namespace, _NO_FUNCTIONS)
        region_feed = self._regions.newest()
        regions = region_feed.values.get(namespace, _NO_REGIONS) if region_feed else _NO_REGIONS
        recent = self._recent.get(namespace)
        if recent and _is_recent(recent):
            if recent.functions_version > feed.version:
                functions = recent.functions
            if region_feed and recent.regions_version > region_feed.version:
                regions = recent.regions
        catalog = self._catalogs.get(namespace)
        if not catalog or catalog.functions is not functions or catalog.regions is not regions:
            catalog = Catalog(functions, regions)
            if functions or regions:
                self._catalogs[namespace] = catalog
        return catalog

    async def from_api(self, namespace: str) -> Reading:
        """The mappings as they are now. Raises ApiError."""
        reading = await self._direct.read(namespace)
        if self._bus.configured:
            self._recent[namespace] = reading
            if reading.regions and not self._told_of_regions and not self._regions.newest():
                self._told_of_regions = True
                self._bus.report("debug", "mappings.region_found", namespace=namespace)
        return reading

    async def run(self) -> None:
        """Forget what has expired, and log when the feed comes and goes."""
        was_fresh = False
        while self._bus.configured:
            await anyio.sleep(FUNCTIONS.ask_every)
            self._told_of_regions = False
            self._recent = {name: read for name, read in self._recent.items() if _is_recent(read)}
            feed = self._functions.newest()
            self._catalogs = {
                name: catalog
                for name, catalog in self._catalogs.items()
                if feed and feed.values.get(name) is catalog.functions
            }
            if feed and not was_fresh:
                log.info("mappings.feed_fresh")
            elif was_fresh and not feed:
                log.warning(
                    "mappings.feed_stale",
                    reason="no controller vouches for its mappings, so each pod needs an API read",
                    remedy="check the bus, the controller and its link to the API server",
                )
            was_fresh = feed is not None


def _is_recent(reading: Reading) -> bool:
    return time.monotonic() - reading.began < FUNCTIONS.stale_after
