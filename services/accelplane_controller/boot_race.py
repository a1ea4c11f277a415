"""The boot-race controller: deletes pods that a kubelet rejected for want of one of our devices.

A kubelet that starts admits its pods before every plugin has registered, and those that lose the
race stay Failed for good. Only failed pods are watched, so memory does not follow the cluster.
"""

import anyio

from accelplane_api.objects import POD, Key
from accelplane_api.workloads import REJECTED, Workload
from accelplane_controller.context import Context
from accelplane_kube.errors import ApiError
from accelplane_kube.informer import Informer
from accelplane_kube.queue import WorkQueue
from accelplane_runtime.logs import log

_GAP_SECONDS = 0.2
_GONE_OR_REPLACED = (404, 409)
_MAX_REASON = 1024


def lost_the_race(pod: Workload) -> bool:
    return (
        (pod.status.phase, pod.status.reason) == ("Failed", REJECTED)
        and pod.metadata.deletion_timestamp is None
        and pod.metadata.recreator is not None
        and bool(pod.spec.demand)
    )


class BootRace:
    def __init__(self, context: Context) -> None:
        self._api = context.api
        self._bus = context.bus
        self._pods = Informer(
            context.api, POD, Workload, selectors={"fieldSelector": "status.phase=Failed"}
        )
        self._queue: WorkQueue[Key] = WorkQueue(first_retry=1)
        self._failure: int | None = None
        self._deleted = context.monitor.metrics.counter(
            "rejected_pods_deleted_total", "Pods deleted after a kubelet had rejected them."
        )
        self._pods.on_change(self._on_change)
        context.watches.track(self._pods)

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._pods.run)
            for key, pod in self._pods.items.items():  # left over from an earlier term as leader
                self._on_change(key, None, pod)
            await self._queue.run(self._delete)

    def _on_change(self, key: Key, _: Workload | None, pod: Workload | None) -> None:
        if pod is not None and lost_the_race(pod):
            self._queue.add(key)
        else:
            self._queue.discard(key)

    async def _delete(self, key: Key) -> None:
        await anyio.sleep(_GAP_SECONDS)
        pod = self._pods.items.get(key)
        if pod is None or not lost_the_race(pod):
            return
        about = {"node": pod.spec.node_name, "namespace": key.namespace, "pod": key.name}
        # A StatefulSet's next pod has the same name; an orphaned pod has a newer version.
        same = {"uid": pod.metadata.uid, "resourceVersion": pod.metadata.resource_version}
        try:
            await self._api.send("DELETE", POD.path(*key), {"preconditions": same})
        except ApiError as error:
            if error.status in _GONE_OR_REPLACED:
                return
            if error.status != self._failure:
                log.warning("boot_race.delete_failed", **about, reason=str(error))
            self._failure = error.status
            raise
        self._failure = None
        self._deleted.add()
        reason = pod.status.message[:_MAX_REASON]
        self._bus.report("info", "boot_race.pod_deleted", **about, reason=reason)
