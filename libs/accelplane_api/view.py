"""What the controller shows to people, and where the command line finds it.

The command line goes through the API server's service proxy, which keeps the caller's own
credentials to itself. To prove its rights, the caller asks for a token of an account that can do
nothing, valid only for `AUDIENCE` and for ten minutes, and sends that in `TOKEN_HEADER`.
"""

from typing import Any

import msgspec

from accelplane_api.inventory import FamilyInventory

SERVICE = "accelplane-viewer"
PORT_NAME = "viewer"
PORT = 8082
ACCOUNT = "accelplane-viewer"
AUDIENCE = "accelplane-viewer"
TOKEN_HEADER = "X-Accelplane-Token"
TOKEN_SECONDS = 600  # the shortest that Kubernetes gives

NODES_ROUTE = "/v1/nodes"
EVENTS_ROUTE = "/v1/events"
HEARTBEAT_SECONDS = 5
"""The longest that a stream of events is silent."""
REFUSAL = "the controller "
"""How each of its refusals starts, which tells them from the API server's."""


class _Record(msgspec.Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    pass


class FamilyView(_Record, frozen=True, kw_only=True):
    inventory: FamilyInventory
    silent_seconds: int | None = None
    """Set if the inventory is stale: the time since its agent was last heard."""


class NodeView(_Record, frozen=True, kw_only=True):
    name: str
    families: tuple[FamilyView, ...] = ()
    unreported: tuple[str, ...] = ()
    """Resources that the Node has, of families about which no agent has been heard."""


class ClusterView(_Record, frozen=True, kw_only=True):
    nodes: tuple[NodeView, ...] = ()


class EventBatch(_Record, frozen=True, kw_only=True):
    """One line of a stream. With no records, it is a heartbeat."""

    cursor: str
    """Given as `after`, it continues the stream from here."""
    records: tuple[dict[str, Any], ...] = ()
    gap: bool = False
    """Events before these may have been lost."""
