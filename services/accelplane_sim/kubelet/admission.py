"""Admits a node's pods one at a time, reports them, and finishes their deletion."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress

import anyio

from accelplane_api.objects import POD
from accelplane_kube.client import STRATEGIC_PATCH, Api
from accelplane_kube.errors import ApiError
from accelplane_kube.events import EVENT
from accelplane_kube.informer import Informer
from accelplane_runtime.logs import log, log_context
from accelplane_runtime.wakeup import Wakeup
from accelplane_sim.kubelet import pods
from accelplane_sim.kubelet.allocation import CannotAllocate, Grant, allocate
from accelplane_sim.kubelet.checkpoint import Verdict
from accelplane_sim.kubelet.plugins import Resource
from accelplane_sim.kubelet.pods import Pod

_RETRY_SECONDS = 1
_GONE_OR_REPLACED = (404, 409)


async def _head_start() -> None:
    """A real kubelet admits waiting pods about a second after it starts, plugins or not.

    It takes longer on a busy machine, and so does a second that is slept in small steps.
    """
    for _ in range(100):
        await anyio.sleep(0.01)


class Admission:
    """Keeps `verdicts`, by pod UID, and calls `save` after each change to them."""

    def __init__(
        self,
        api: Api,
        node: str,
        resources: Mapping[str, Resource],
        verdicts: dict[str, Verdict],
        save: Callable[[], None],
    ) -> None:
        self.is_admitting = False
        self._api = api
        self._node = node
        self._resources = resources
        self._verdicts = verdicts
        self._save = save
        self._pods = Informer(api, POD, Pod, selectors={"fieldSelector": f"spec.nodeName={node}"})
        self._handled: set[tuple[str, str]] = set()
        self._judged: list[tuple[Pod, list[Grant]]] = []
        self._work = Wakeup()
        self._pods.on_change(lambda *_: self._work.set())
        self._pods.on_progress(self._work.set)

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._pods.run)
            while not self._pods.synced:
                await self._work.wait()
            await _head_start()
            self.is_admitting = True
            while True:
                finished = await self._sync()
                with anyio.move_on_after(math.inf if finished else _RETRY_SECONDS):
                    await self._work.wait()

    def known(self) -> list[tuple[Pod, list[Grant]]]:
        """The admitted pods and the one being admitted, with what each has got so far."""
        verdicts = (
            (pod, self._verdicts.get(pod.metadata.uid)) for pod in self._pods.items.values()
        )
        return [(pod, v.grants) for pod, v in verdicts if v and not v.rejection] + self._judged

    async def _sync(self) -> bool:
        """Act once on each version of each pod. False if something has to be tried again."""
        present = sorted(self._pods.items.values(), key=lambda pod: pod.metadata.creation_timestamp)
        self._release_all_but(
            {pod.metadata.uid for pod in present if not (pod.has_ended or pod.is_deleted)}
        )
        versions = {(pod.metadata.uid, pod.metadata.resource_version): pod for pod in present}
        self._handled.intersection_update(versions)
        for version, pod in versions.items():
            if version not in self._handled and await self._try(pod):
                self._handled.add(version)
        return len(self._handled) == len(versions)

    def _release_all_but(self, active: set[str]) -> None:
        if ended := self._verdicts.keys() - active:
            for uid in ended:
                del self._verdicts[uid]
            self._save()

    async def _try(self, pod: Pod) -> bool:
        with log_context(namespace=pod.metadata.namespace, pod=pod.metadata.name):
            try:
                if pod.is_deleted:
                    await self._finish_deletion(pod)
                elif not pod.has_ended:
                    await self._start(pod)
            except ApiError as error:
                if error.status not in _GONE_OR_REPLACED:
                    log.warning("kubelet.pod_report_failed", reason=str(error))
                    return False
        return True

    async def _finish_deletion(self, pod: Pod) -> None:
        if not pod.has_ended:
            await self._patch_status(pod, pods.stopped_patch(pod))
        # Also with no grace left, which is how a deletion that failed half way leaves a pod.
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod.metadata.uid}}
        await self._api.send("DELETE", pod.path, options)
        if pod.metadata.deletion_grace_period_seconds:
            log.info("kubelet.pod_stopped")

    async def _start(self, pod: Pod) -> None:
        verdict = self._verdicts.get(pod.metadata.uid)
        if verdict is None:
            verdict = self._verdicts[pod.metadata.uid] = await self._judge(pod)
            self._save()
            for event in pods.verdict_events(pod, verdict, self._node):
                with suppress(ApiError):  # as in a real kubelet, an Event may be lost
                    await self._api.send("POST", EVENT.path(pod.metadata.namespace), event)
        elif pod.is_ready:
            return
        await self._patch_status(pod, pods.verdict_patch(pod, verdict))

    async def _judge(self, pod: Pod) -> Verdict:
        held = [grant for verdict in self._verdicts.values() for grant in verdict.grants]
        grants: list[Grant] = []
        self._judged = [(pod, grants)]
        try:
            await allocate(pod.spec, self._resources, held, grants)
        except CannotAllocate as error:
            log.warning("kubelet.pod_rejected", reason=str(error))
            rejection = f"Pod was rejected: Allocate failed due to {error}, which is unexpected"
            return Verdict(time=pods.now(), rejection=rejection)
        finally:
            self._judged = []
        log.info("kubelet.pod_admitted", devices=[i for grant in grants for i in grant.ids])
        return Verdict(time=pods.now(), grants=grants)

    async def _patch_status(self, pod: Pod, patch: object) -> None:
        try:
            await self._api.send("PATCH", pod.path + "/status", patch, STRATEGIC_PATCH)
        except ApiError as error:
            if not (error.status == 422 and "metadata.uid" in error.message):  # a namesake's now
                raise
