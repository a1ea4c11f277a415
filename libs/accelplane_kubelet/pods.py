"""A pod as a listing gives it. What is not declared here is never decoded."""

import msgspec

from accelplane_api.objects import Metadata, Object
from accelplane_api.pods import PodSpec


class PodMetadata(Metadata, frozen=True, kw_only=True):
    uid: str = ""
    annotations: dict[str, str] | None = None
    deletion_timestamp: str | None = None


class PodStatus(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    phase: str = "Pending"
    start_time: str | None = None
    """Set some time after the kubelet has admitted the pod."""


class ListedPod(Object, frozen=True, kw_only=True):
    metadata: PodMetadata = PodMetadata()
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()

    @property
    def has_ended(self) -> bool:
        return self.status.phase in ("Succeeded", "Failed")
