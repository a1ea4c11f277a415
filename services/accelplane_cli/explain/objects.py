"""The parts of pods and nodes that only `explain` reads."""

from collections.abc import Mapping

from accelplane_api.objects import Metadata, Object
from accelplane_api.quantity import Quantity
from accelplane_api.workloads import Consumers, Outcome, Part, Workload


class Condition(Part, frozen=True, kw_only=True):
    type: str = ""
    status: str = ""
    message: str = ""


class Taint(Part, frozen=True, kw_only=True):
    key: str = ""
    value: str = ""
    effect: str = ""


class Toleration(Taint, frozen=True, kw_only=True):
    operator: str = "Equal"


class Requirement(Part, frozen=True, kw_only=True):
    key: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()


class Term(Part, frozen=True, kw_only=True):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()


class _Terms(Part, frozen=True, kw_only=True):
    node_selector_terms: tuple[Term, ...] = ()


class _NodeAffinity(Part, frozen=True, kw_only=True):
    required_during_scheduling_ignored_during_execution: _Terms = _Terms()


class _Affinity(Part, frozen=True, kw_only=True):
    node_affinity: _NodeAffinity = _NodeAffinity()


class _Gate(Part, frozen=True, kw_only=True):
    name: str = ""


class Spec(Consumers, frozen=True, kw_only=True):
    node_selector: dict[str, str] | None = None
    affinity: _Affinity = _Affinity()
    tolerations: tuple[Toleration, ...] = ()
    scheduling_gates: tuple[_Gate, ...] = ()

    @property
    def required_terms(self) -> tuple[Term, ...]:
        required = self.affinity.node_affinity.required_during_scheduling_ignored_during_execution
        return required.node_selector_terms


class _ContainerState(Part, frozen=True, kw_only=True):
    waiting: Outcome | None = None
    terminated: Outcome | None = None


class ContainerStatus(Part, frozen=True, kw_only=True):
    name: str = ""
    state: _ContainerState = _ContainerState()
    last_state: _ContainerState = _ContainerState()


class _PodStatus(Outcome, frozen=True, kw_only=True):
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


class Pod(Workload, frozen=True, kw_only=True):
    spec: Spec = Spec()
    status: _PodStatus = _PodStatus()


class _Labelled(Metadata, frozen=True, kw_only=True):
    labels: Mapping[str, str] = {}


class _NodeSpec(Part, frozen=True, kw_only=True):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class _NodeStatus(Part, frozen=True, kw_only=True):
    capacity: dict[str, Quantity] | None = None
    allocatable: dict[str, Quantity] | None = None
    conditions: tuple[Condition, ...] = ()


class Node(Object, frozen=True, kw_only=True):
    metadata: _Labelled = _Labelled()
    spec: _NodeSpec = _NodeSpec()
    status: _NodeStatus = _NodeStatus()

    @property
    def is_ready(self) -> bool:
        return any((c.type, c.status) == ("Ready", "True") for c in self.status.conditions)
