"""A pod as the kubelet reads it, and the status and Events that the kubelet writes for it."""

from datetime import UTC, datetime

import msgspec

from accelplane_api.objects import POD, Manifest, Metadata, Object
from accelplane_api.workloads import REJECTED
from accelplane_sim.kubelet.allocation import Grant, is_sidecar
from accelplane_sim.kubelet.checkpoint import Verdict

ANNOTATION = "sim.accelplane/devices"

_CONDITIONS = ("PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready")


class PodMetadata(Metadata, frozen=True, kw_only=True):
    uid: str = ""
    annotations: dict[str, str] | None = None
    creation_timestamp: str = ""
    deletion_grace_period_seconds: int | None = None


class Pod(Object, frozen=True, kw_only=True):
    metadata: PodMetadata = PodMetadata()
    spec: Manifest = msgspec.field(default_factory=dict)
    status: Manifest = msgspec.field(default_factory=dict)

    @property
    def path(self) -> str:
        return POD.path(*self.key)

    @property
    def has_ended(self) -> bool:
        return self.status.get("phase") in ("Succeeded", "Failed")

    @property
    def is_deleted(self) -> bool:
        return self.metadata.deletion_grace_period_seconds is not None

    @property
    def is_ready(self) -> bool:
        conditions = self.status.get("conditions", ())
        return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def verdict_patch(pod: Pod, verdict: Verdict) -> Manifest:
    """The UID keeps the patch from landing on a later pod of the same name."""
    metadata: Manifest = {"uid": pod.metadata.uid}
    if verdict.rejection is not None:
        status: Manifest = {"phase": "Failed", "reason": REJECTED, "message": verdict.rejection}
        return {"metadata": metadata, "status": status}
    if verdict.grants:
        metadata["annotations"] = {ANNOTATION: msgspec.json.encode(verdict.grants).decode()}
    status = {
        "phase": "Running",
        "startTime": verdict.time,
        "conditions": [
            {"type": kind, "status": "True", "lastTransitionTime": now()} for kind in _CONDITIONS
        ],
        "initContainerStatuses": [
            _container_status(container, verdict.time, runs=is_sidecar(container))
            for container in pod.spec.get("initContainers", ())
        ],
        "containerStatuses": [
            _container_status(container, verdict.time, runs=True)
            for container in pod.spec["containers"]
        ],
    }
    return {"metadata": metadata, "status": status}


def stopped_patch(pod: Pod) -> Manifest:
    """Controllers, such as a Job's, hold a deleted pod back until it has a final phase."""
    return {"metadata": {"uid": pod.metadata.uid}, "status": {"phase": "Failed"}}


def _container_status(container: Manifest, since: str, *, runs: bool) -> Manifest:
    done = {"exitCode": 0, "reason": "Completed", "startedAt": since, "finishedAt": since}
    return {
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "ready": True,
        "started": runs,
        "restartCount": 0,
        "state": {"running": {"startedAt": since}} if runs else {"terminated": done},
    }


def verdict_events(pod: Pod, verdict: Verdict, node: str) -> list[Manifest]:
    common = {
        "metadata": {"generateName": pod.metadata.name[:50].rstrip(".-") + "-"},
        "involvedObject": {
            "apiVersion": "v1",
            "kind": "Pod",
            "namespace": pod.metadata.namespace,
            "name": pod.metadata.name,
            "uid": pod.metadata.uid,
        },
        "source": {"component": "simulated-kubelet", "host": node},
        "firstTimestamp": verdict.time,
        "lastTimestamp": verdict.time,
        "count": 1,
    }
    if verdict.rejection is not None:
        return [common | {"type": "Warning", "reason": REJECTED, "message": verdict.rejection}]
    return [
        common | {"type": "Normal", "reason": "DevicesAllocated", "message": _summary(grant)}
        for grant in verdict.grants
    ]


def _summary(grant: Grant) -> str:
    paths = f" ({', '.join(grant.nodes)})" if grant.nodes else ""
    return f"Container {grant.container} got {grant.resource}: {', '.join(grant.ids)}{paths}"[:1024]
