"""Where a policy that has to ask somebody, such as which pod is being admitted, joins in."""

from collections.abc import Awaitable, Mapping, Sequence
from typing import Protocol, TypeVar

import anyio

from accelplane_kubelet.offer import Offer
from accelplane_runtime.errors import describe
from accelplane_runtime.logs import log

_Advice = TypeVar("_Advice")
DEADLINE_SECONDS = 2.5


class Steering(Protocol):
    """Advice for one container. If it fails or is late, the ordinary answer is given."""

    async def prefer(
        self, offer: Offer, available: Sequence[str], required: Sequence[str], size: int
    ) -> Sequence[str] | None:
        """The ids to prefer, or None to leave the choice to the family's policy."""

    async def environment(self, offer: Offer, ids: Sequence[str]) -> Mapping[str, str]:
        """Variables to add to those of the family."""


async def advice(asking: Awaitable[_Advice], resource: str) -> _Advice | None:
    try:
        with anyio.fail_after(DEADLINE_SECONDS):
            return await asking
    except Exception as error:  # any error in a call would reject the pod
        late = f"the pods were not listed in time, which is {DEADLINE_SECONDS} s"
        reason = late if isinstance(error, TimeoutError) else describe(error)
        log.warning("allocation.unsteered", resource=resource, reason=reason)
        return None
