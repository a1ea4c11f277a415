"""Why a resource's pods are not all running, in words that say what to do."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from accelplane_api.objects import version_number
from accelplane_api.operator.observed import ContainerStatus, DaemonSet, Event, Pod
from accelplane_api.operator.rules import Problem

PROGRESSING = "Progressing"
_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_STARTING = ("", "ContainerCreating", "PodInitializing")
_MAX_QUOTE = 400
_MAX_SUSPECTS = 3


class Diagnosis(NamedTuple):
    problem: Problem
    suspects: tuple[DaemonSet | Pod, ...] = ()
    """Objects whose status shows no cause, though their Events may."""


def diagnose(live: DaemonSet, pods: Sequence[Pod]) -> Diagnosis | None:
    """None if every node that should have a ready, current pod has one."""
    status, desired = live.status, live.status.desired_number_scheduled
    if status.observed_generation < live.metadata.generation:
        waiting = f"waiting for Kubernetes to act on DaemonSet {live.metadata.name}"
        return Diagnosis(Problem(PROGRESSING, waiting), (live,))
    if desired == 0:
        selector = live.spec["template"]["spec"].get("nodeSelector", {})
        labels = ",".join(f"{key}={value}" for key, value in sorted(selector.items()))
        return Diagnosis(
            Problem(
                "NoMatchingNodes",
                f"no node has the labels {labels} and only taints that are tolerated. Label a "
                "node, or change spec.nodeSelector or spec.tolerations",
            )
        )
    if min(status.number_ready, status.updated_number_scheduled) >= desired:
        return None
    unready = sorted((pod for pod in pods if not pod.ready), key=lambda pod: pod.metadata.name)
    if faults := [(pod, fault) for pod in unready for fault in _faults(pod)]:
        (pod, (reason, message)), others = faults[0], len({pod.key for pod, _ in faults}) - 1
        more = f" ({others} more failing)" if others else ""
        return Diagnosis(Problem(reason, f"{_named(pod)}{more}: {message}"))
    tally = (
        f"{status.number_ready} of {desired} pods are ready and "
        f"{status.updated_number_scheduled} are up to date"
    )
    if unready:
        tally += f"; waiting for {_named(unready[0])}, {_stage(unready[0])}"
    missing = (live,) if status.current_number_scheduled < desired else ()
    return Diagnosis(Problem(PROGRESSING, tally), (*missing, *unready[:_MAX_SUSPECTS]))


def from_warnings(suspect: DaemonSet | Pod, warnings: Sequence[Event]) -> Problem | None:
    """Only Events tell of a pod that was refused, a volume that is missing or a failing probe."""
    if isinstance(suspect, Pod) and suspect.spec.node_name:
        warnings = [event for event in warnings if event.reason != "FailedScheduling"]
    # Normal while a plugin starts. If it lasts, the container is restarted and its status says so.
    warnings = [event for event in warnings if not event.message.startswith("Startup probe")]
    if not warnings:
        return None
    latest = max(warnings, key=lambda event: version_number(event.metadata.resource_version))
    return Problem(latest.reason or "Failed", f"{_named(suspect)}: {_quote(latest.message)}")


def _named(subject: DaemonSet | Pod) -> str:
    if isinstance(subject, DaemonSet):
        return f"DaemonSet {subject.metadata.name}"
    node = subject.spec.node_name
    return f"pod {subject.metadata.name}" + (f" on {node}" if node else "")


def _stage(pod: Pod) -> str:
    if pod.metadata.deletion_timestamp:
        return "which is being deleted"
    if not pod.spec.node_name:
        return "which is not scheduled yet"
    if not pod.status.container_statuses:
        return "which that node's kubelet has not started"
    if all(container.ready for container in pod.status.container_statuses):
        return "whose node is not ready"
    for container in pod.status.init_container_statuses:
        if not container.state.terminated:
            return f"whose init container {container.name} has not finished"
    return "which is not ready yet"


def _faults(pod: Pod) -> Iterator[Problem]:
    status = pod.status
    if pod.metadata.deletion_timestamp:
        return
    if status.phase == "Failed" and status.reason:
        yield Problem(status.reason, _quote(status.message))
    for condition in status.conditions:
        if (condition.type, condition.status) == ("PodScheduled", "False"):
            yield Problem(condition.reason or "Unschedulable", _quote(condition.message))
    for container in (*status.init_container_statuses, *status.container_statuses):
        if not container.ready and (fault := _container_fault(container)):
            yield fault


def _container_fault(container: ContainerStatus) -> Problem | None:
    waiting = container.state.waiting
    if waiting and waiting.reason in _PULL_FAILURES:
        return Problem(
            "ImagePullFailed",
            f"cannot pull {container.image} ({waiting.reason}: {_quote(waiting.message)}). "
            "Check the image's name, and the pull secret in DEVICEPLUGIN_SECRET",
        )
    if waiting and waiting.reason not in (*_STARTING, "CrashLoopBackOff"):
        return Problem(waiting.reason, f"container {container.name}: {_quote(waiting.message)}")
    # The same words in each phase of a crash loop, so that the status is not rewritten each time.
    ended = container.state.terminated or container.last_state.terminated
    if ended and ended.reason == "Unknown" and not waiting:  # its node has been restarted
        return None
    if ended and ended.reason == "OOMKilled":
        advice = "The plugin's limit can be raised in spec.resources.limits.memory"
        return Problem("OOMKilled", f"container {container.name} ran out of memory. {advice}")
    if (ended and ended.exit_code) or (waiting and waiting.reason == "CrashLoopBackOff"):
        how = f" with exit code {ended.exit_code}" if ended else ""
        why = _last_words(ended.message) if ended else ""
        return Problem(
            "CrashLoopBackOff",
            f"container {container.name} stopped{how}: {why or 'see `kubectl logs --previous`'}",
        )
    return None


def _last_words(output: str) -> str:
    """The last line, or if that is one of our log records, its reason and remedy."""
    line = output.strip().rpartition("\n")[2]
    try:
        record = msgspec.json.decode(line, type=dict[str, object])
    except (ValueError, RecursionError):
        return _quote(line)
    return _quote("; ".join(str(record[k]) for k in ("reason", "remedy") if k in record) or line)


def _quote(text: str) -> str:
    """Another program's words: short, on one line, and harmless to a terminal."""
    printable = "".join(c if c.isprintable() else " " for c in text[:_MAX_QUOTE])
    return " ".join(printable.split()) + ("..." if len(text) > _MAX_QUOTE else "")
