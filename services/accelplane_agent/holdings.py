"""One family's part of the ledger, in the names of its devices."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from accelplane_agent.ledger import Change, Entry, Ledger
from accelplane_api.inventory import Holding
from accelplane_bus import Bus
from accelplane_devices.model import Family


class Holdings:
    def __init__(self, family: Family[Any], ledger: Ledger, bus: Bus) -> None:
        self._domain = f"{family.name}.intel.com"
        self._device_of = family.device_of
        self._ledger = ledger
        self._bus = bus

    def current(self) -> tuple[Holding, ...]:
        return tuple(
            Holding(
                namespace=entry.pod.namespace,
                pod=entry.pod.name,
                container=entry.container,
                resource=entry.resource,
                device=device,
                shares=shares,
            )
            for entry in sorted(self._ours(self._ledger.entries))
            for device, shares in Counter(map(self._device_of, entry.ids)).items()
        )

    def booked(self) -> dict[str, dict[str, set[str]]]:
        """By device and resource, the ids that are or may be in use."""
        booked: dict[str, dict[str, set[str]]] = {}
        for resource, share in self._ledger.booked():
            if self._is_ours(resource):
                booked.setdefault(self._device_of(share), {}).setdefault(resource, set()).add(share)
        return booked

    def tell(self, change: Change) -> None:
        for entry in self._ours(change.released):
            about = self._about(entry.resource, entry.ids)
            self._bus.report("info", "allocation.released", **_holder(entry), **about)
        grants = [(_holder(e), e.resource, e.ids) for e in self._ours(change.granted)]
        grants += [({}, *grant) for grant in change.anonymous if self._is_ours(grant[0])]
        for holder, resource, ids in grants:
            self._bus.report("info", "allocation.granted", **holder, **self._about(resource, ids))

    def _about(self, resource: str, ids: Sequence[str]) -> dict[str, object]:
        devices = ",".join(dict.fromkeys(map(self._device_of, ids)))
        return {"resource": resource, "device": devices, "ids": list(ids)}

    def _is_ours(self, resource: str) -> bool:
        return resource.partition("/")[0] == self._domain

    def _ours(self, entries: Iterable[Entry]) -> list[Entry]:
        return [entry for entry in entries if self._is_ours(entry.resource)]


def _holder(entry: Entry) -> dict[str, str]:
    return {"namespace": entry.pod.namespace, "pod": entry.pod.name, "container": entry.container}
