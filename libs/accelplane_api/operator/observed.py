"""What the operator reads of DaemonSets, their pods and their Events."""

from collections.abc import Mapping
from typing import Any

from accelplane_api.objects import Manifest, Object
from accelplane_api.operator.types import Fields, Identity


class _Owned(Identity, frozen=True, kw_only=True):
    owner_references: tuple[Manifest, ...] = ()

    @property
    def controller(self) -> Manifest:
        """Empty if there is none."""
        return next((owner for owner in self.owner_references if owner.get("controller")), {})


class _DaemonSetMetadata(_Owned, frozen=True, kw_only=True):
    creation_timestamp: str = ""
    labels: Mapping[str, str] = {}
    annotations: Mapping[str, str] = {}
    managed_fields: tuple[Manifest, ...] = ()


class _DaemonSetStatus(Fields, frozen=True, kw_only=True):
    observed_generation: int = 0
    desired_number_scheduled: int = 0
    current_number_scheduled: int = 0
    updated_number_scheduled: int = 0
    number_ready: int = 0


class DaemonSet(Object, frozen=True, kw_only=True):
    metadata: _DaemonSetMetadata
    spec: dict[str, Any]
    status: _DaemonSetStatus = _DaemonSetStatus()


class Detail(Fields, frozen=True, kw_only=True):
    reason: str = ""
    message: str = ""
    exit_code: int = 0


class _State(Fields, frozen=True, kw_only=True):
    waiting: Detail | None = None
    terminated: Detail | None = None


class ContainerStatus(Fields, frozen=True, kw_only=True):
    name: str = ""
    image: str = ""
    ready: bool = False
    state: _State = _State()
    last_state: _State = _State()


class _PodCondition(Detail, frozen=True, kw_only=True):
    type: str = ""
    status: str = ""


class _PodStatus(Detail, frozen=True, kw_only=True):
    phase: str = ""
    conditions: tuple[_PodCondition, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()


class _PodSpec(Fields, frozen=True, kw_only=True):
    node_name: str = ""


class Pod(Object, frozen=True, kw_only=True):
    metadata: _Owned
    spec: _PodSpec = _PodSpec()
    status: _PodStatus = _PodStatus()

    @property
    def ready(self) -> bool:
        return any((c.type, c.status) == ("Ready", "True") for c in self.status.conditions)


class Event(Object, frozen=True, kw_only=True):
    reason: str = ""
    message: str = ""
