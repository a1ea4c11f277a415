"""A resource's status, from what one pass found."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from accelplane_api.operator.daemon_set import DAEMON_SET
from accelplane_api.operator.diagnosis import PROGRESSING
from accelplane_api.operator.observed import DaemonSet, Pod
from accelplane_api.operator.rules import Problem
from accelplane_api.operator.types import Condition, Reference, Status

MAX_MESSAGE = 2000


@dataclass
class Findings:
    daemon_set: DaemonSet | None = None
    pods: Sequence[Pod] = ()
    obstacle: Problem | None = None
    """What keeps the resource from being ready."""
    caveats: list[Problem] = field(default_factory=list)
    """What is wrong even if it is ready."""

    @property
    def problems(self) -> list[Problem]:
        """All that needs someone's attention. A rollout under way does not."""
        stuck = [self.obstacle] if self.obstacle and self.obstacle.reason != PROGRESSING else []
        return stuck + self.caveats


def node_names(pods: Sequence[Pod]) -> tuple[str, ...]:
    return tuple(sorted({pod.spec.node_name for pod in pods} - {""}))


def status_of(found: Findings, previous: Status | None, generation: int, now: str) -> Status:
    def condition(kind: str, holds: bool, why: Problem) -> Condition:
        state = "True" if holds else "False"
        before = previous.conditions if previous else ()
        since = (c.last_transition_time for c in before if (c.type, c.status) == (kind, state))
        return Condition(
            type=kind,
            status="True" if holds else "False",
            reason=why.reason,
            message=why.message[:MAX_MESSAGE],
            observed_generation=generation,
            last_transition_time=next(since, now),
        )

    live, problems = found.daemon_set, found.problems
    desired = live.status.desired_number_scheduled if live else 0
    ready = Problem("PodsReady", f"the plugin is ready on {desired} of {desired} nodes")
    degraded = Problem(
        problems[0].reason if problems else "AsExpected",
        ". Also, ".join(problem.message for problem in problems),
    )
    return Status(
        controlled_daemon_set=_reference(
            live, previous.controlled_daemon_set if previous else None
        ),
        desired_number_scheduled=desired,
        number_ready=live.status.number_ready if live else 0,
        node_names=node_names(found.pods),
        conditions=(
            condition("Ready", found.obstacle is None, found.obstacle or ready),
            condition("Degraded", bool(problems), degraded),
        ),
    )


def _reference(live: DaemonSet | None, previous: Reference | None) -> Reference | None:
    """Rewritten only for a new DaemonSet, or each change of its version would be a write."""
    if live is None or (previous and previous.uid == live.metadata.uid):
        return previous
    return Reference(
        api_version=DAEMON_SET.api_version,
        kind=DAEMON_SET.name,
        namespace=live.metadata.namespace,
        name=live.metadata.name,
        uid=live.metadata.uid,
        resource_version=live.metadata.resource_version,
    )
