"""A pod that has been applied."""

import re
from collections.abc import Iterator
from contextlib import suppress

from accelplane_api.admission.catalog import Catalog
from accelplane_api.objects import POD
from accelplane_api.workloads import REJECTED, family_of
from accelplane_cli.explain.admission import requests_of
from accelplane_cli.explain.objects import Pod
from accelplane_cli.explain.planned import WEBHOOK_REMEDY
from accelplane_cli.explain.report import Explanation, Finding
from accelplane_cli.explain.sites import Fleet
from accelplane_cli.explain.supply import check_supply, not_given
from accelplane_cli.remote.connection import Cluster
from accelplane_cli.remote.overview import HEALTH_REMEDY
from accelplane_cli.remote.terminal import some_of
from accelplane_runtime.errors import UserError

_MOST_NAMED = 5
_TRANSLATED = re.compile(r"af-[0-9a-f]{1,3}\.[0-9a-f]{1,3}\.[\w-]+|region-[0-9a-f]+")
_START_FAILURES = ("CreateContainerError", "RunContainerError", "StartError")


async def explain_existing(cluster: Cluster, namespace: str, name: str) -> Explanation:
    pod = await cluster.api.find(POD.path(namespace, name), Pod)
    if pod is None:
        return await _explain_missing(cluster, namespace, name)
    spec, status, fleet = pod.spec, pod.status, Fleet(cluster)
    result = Explanation(
        kind=POD.name, namespace=namespace, name=name, node=spec.node_name or None, state="pending"
    )
    result.requests = requests_of(spec, spec, Catalog({}, {}))
    if status.phase in ("Succeeded", "Failed"):
        is_rejected = status.reason == REJECTED or status.reason.startswith("OutOf")
        result.state = "rejected" if is_rejected else "ended"
    elif spec.node_name:
        result.state = "running" if status.phase == "Running" else "starting"

    if not spec.demand:
        result.notes += ["it asks for no Intel accelerator", *_said_by_kubernetes(pod)]
    elif result.state in ("pending", "rejected"):
        await _unplaced(fleet, pod, result)
    elif result.state == "ended":
        result.findings += _start_failures(pod)
        result.notes += ["it has ended, so it holds no device", *_said_by_kubernetes(pod)]
    else:
        await _placed(fleet, pod, result)
    result.notes += fleet.notes
    return result


async def _explain_missing(cluster: Cluster, namespace: str, name: str) -> Explanation:
    """A pod that was denied was never stored, but the controller may remember why."""
    query = {"since": "inf", "event": "admission.denied", "namespace": namespace}
    denials = []
    with suppress(UserError):
        denials = [
            record
            async for batch in cluster.viewer.events(query)
            for record in batch.records
            if record.get("pod") == name or f"{record.get('generate_name')}".startswith(f"{name}-")
        ]
    if not denials:
        raise UserError(
            f"namespace {namespace} has no pod {name}; check the name and -n, or if it was denied, "
            "pass its file with -f"
        )
    finding = Finding(
        code="denied",
        cause=f"at {denials[-1]['timestamp']}, {denials[-1].get('reason')}",
        remedy="change that and apply it again; `accelplane explain -f FILE` checks it first",
    )
    return Explanation(
        kind=POD.name, namespace=namespace, name=name, state="denied", findings=[finding]
    )


async def _unplaced(fleet: Fleet, pod: Pod, result: Explanation) -> None:
    if names := [
        resource
        for resource in sorted(pod.spec.demand)
        if family_of(resource) == "fpga" and not _TRANSLATED.fullmatch(resource.partition("/")[2])
    ]:
        cause = f"{', '.join(names)} was never translated: the webhook did not see this pod"
        remedy = f"{WEBHOOK_REMEDY}; then create the pod again"
        result.findings.append(Finding(code="not_translated", cause=cause, remedy=remedy))
        return
    result.fits, findings = await check_supply(fleet, pod.spec)
    if result.state == "rejected":
        result.findings = [_rejection(pod, is_free=bool(result.fits)), *findings]
        return
    result.findings = findings
    if gates := [gate.name for gate in pod.spec.scheduling_gates]:
        cause = f"it is held back by the scheduling gates {', '.join(gates)}"
        remedy = "wait for the controller that set them, or remove them from the pod"
        result.findings.append(Finding(code="gated", cause=cause, remedy=remedy))
    elif not findings and (said := next(_said_by_kubernetes(pod), None)):
        remedy = "see `kubectl describe pod`; the scheduler tries again when a node changes"
        result.findings.append(Finding(code="unschedulable", cause=said, remedy=remedy))
    if result.fits:
        result.notes.append(f"its devices are free on {some_of(result.fits, _MOST_NAMED)}")


def _rejection(pod: Pod, *, is_free: bool) -> Finding:
    node, (namespace, name) = pod.spec.node_name, pod.key
    cause = f"the kubelet of {node} rejected it: {pod.status.message}"
    code, delete = "rejected", f"`kubectl -n {namespace} delete pod {name}`"
    if is_free and pod.status.reason == REJECTED and "no healthy devices" in pod.status.message:
        code = "boot_race"
        cause = f"it came before its devices were on offer, as they are now; {cause}"
    if owner := pod.metadata.recreator:
        remedy = f"{delete}; its {owner.kind} makes another"
        if pod.status.reason == REJECTED:
            remedy += (
                ". The controller's `--controllers` can add boot-race, which does that for you"
            )
    else:
        remedy = f"a rejection is final: {delete}, and create it again"
    return Finding(code=code, node=node, cause=cause, remedy=remedy)


async def _placed(fleet: Fleet, pod: Pod, result: Explanation) -> None:
    node = pod.spec.node_name
    result.findings += _start_failures(pod)
    if result.state == "starting" and not result.findings:
        result.notes += _said_by_kubernetes(pod)
    if (site := (await fleet.sites()).get(node)) is None:
        return
    if site.node and not site.node.is_ready:
        remedy = f"see `kubectl describe node {node}`"
        cause = f"its node {node} is not ready"
        result.findings.append(Finding(code="node_down", node=node, cause=cause, remedy=remedy))
    result.devices = [
        row for row in site.devices if any((h.namespace, h.pod) == pod.key for h in row.holders)
    ]
    if not result.devices:
        result.findings += not_given(site, pod.spec)
    for row in result.devices:
        if row.health in ("unhealthy", "gone"):
            cause = f"it holds {row.device} ({row.resource}), which is {row.health}: {row.reason}"
            remedy = f"delete the pod so that its successor gets another device, or {HEALTH_REMEDY}"
            result.findings.append(Finding(code=row.health, node=node, cause=cause, remedy=remedy))
    if fleet.has_inventory and not site.heard >= set(map(family_of, pod.spec.demand)):
        result.notes.append(f"the agent of {node} is silent, so its devices' health is not known")


def _start_failures(pod: Pod) -> Iterator[Finding]:
    """The runtime sets devices up, and runs the FPGA hook, as it creates a container."""
    for container in (*pod.status.init_container_statuses, *pod.status.container_statuses):
        now = container.state
        states = (now.waiting, now.terminated, now.waiting and container.last_state.terminated)
        if failed := next((s for s in states if s and s.reason in _START_FAILURES), None):
            yield Finding(
                code="start_failed",
                node=pod.spec.node_name,
                cause=f"the runtime cannot start container {container.name}: {failed.message}",
                remedy="if that names a device, CDI or a hook, run `accelplane doctor` on the node",
            )


def _said_by_kubernetes(pod: Pod) -> Iterator[str]:
    for condition in pod.status.conditions:
        if (condition.type, condition.status) == ("PodScheduled", "False"):
            yield f"the scheduler says: {condition.message}"
    if pod.status.message:
        yield f"the kubelet says: {pod.status.message}"
    for container in (*pod.status.init_container_statuses, *pod.status.container_statuses):
        if waiting := container.state.waiting:
            yield f"container {container.name} waits: {waiting.reason} {waiting.message}".strip()
