"""The retained state that services share."""

from accelplane_api.inventory import FamilyInventory
from accelplane_api.mappings import Functions, Regions
from accelplane_bus.messages import Topic

# An edit must take hold within 5 s even if nothing more is heard, hence stale after 4.
FUNCTIONS = Topic("fpga-functions", Functions, ask_every=1, stale_after=4, forget_after=10)
REGIONS = Topic("fpga-regions", Regions, ask_every=1, stale_after=4, forget_after=10)
"""Both are owned by each controller, with a key per namespace."""

INVENTORY = Topic("inventory", FamilyInventory, ask_every=5, stale_after=16, forget_after=24 * 3600)
"""Owned by each node, with a key per device family."""

REGION_FOUND = "mappings.region_found"
"""The event by which a webhook tells the controller that FpgaRegions are in use."""
