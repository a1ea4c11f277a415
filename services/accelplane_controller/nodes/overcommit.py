"""Puts an agent's warning that a pod did not fit its GPU on the pod, as an Event."""

from contextlib import suppress

import anyio

from accelplane_api.names import is_object_name
from accelplane_api.objects import POD
from accelplane_api.workloads import Workload
from accelplane_controller.context import Context
from accelplane_kube.errors import ApiError
from accelplane_kube.events import Subject

_GAP_SECONDS = 0.2


async def tell_overcommitted_pods(context: Context) -> None:
    """A node can speak only of its own pods. What is lost here is still in the agent's log."""
    with context.bus.events("agent", lambda each: each.event == "placement.overcommitted") as news:
        async for event in news:
            namespace, name = event.namespace or "", event.pod or ""
            if not (is_object_name(namespace) and is_object_name(name)):
                continue
            with suppress(ApiError):
                pod = await context.api.find(POD.path(namespace, name), Workload)
                if pod and pod.spec.node_name == event.node:
                    subject = Subject(POD, name, pod.metadata.uid, namespace)
                    context.events.record(
                        subject, "Warning", "GpuOvercommitted", event.reason or ""
                    )
            await anyio.sleep(_GAP_SECONDS)
