"""The hook that only looks. A validating hook is the first to see a generated name and the UID."""

from contextlib import suppress
from typing import Any

from accelplane_api.admission.mutation import Denied, shortened
from accelplane_api.objects import POD
from accelplane_api.workloads import Workload
from accelplane_bus import Bus
from accelplane_webhook.review import Request

_MAX_RESOURCES = 32


async def observe_pod(bus: Bus, request: Request, _: dict[str, Any]) -> None:
    """Never denies, whatever it is sent."""
    if request.operation != "CREATE" or request.dry_run:
        return
    with suppress(Denied, ValueError):
        request.expect(POD)
        pod = request.decode(Workload)
        if demand := sorted(pod.spec.demand.items())[:_MAX_RESOURCES]:
            bus.report(
                "info",
                "admission.observed",
                namespace=shortened(pod.metadata.namespace or request.namespace or ""),
                pod=shortened(pod.metadata.name),
                uid=shortened(pod.metadata.uid),
                resources={shortened(resource): amount for resource, amount in demand},
            )
