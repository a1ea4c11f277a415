"""Which families a process serves, and with what settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec

from accelplane_devices import FAMILY_NAMES, load_family
from accelplane_devices.model import FamilySettings
from accelplane_runtime.errors import UserError

Plan = Mapping[str, FamilySettings]


@dataclass(frozen=True)
class Selection:
    """What the command line asks for: every family, or one, whose flags beat the config file."""

    only: str | None = None
    flags: Mapping[str, object] = field(default_factory=dict)

    def defaults(self) -> Plan:
        names = FAMILY_NAMES if self.only is None else (self.only,)
        return {name: self.with_flags(load_family(name).settings()) for name in names}

    def with_flags(self, settings: FamilySettings) -> FamilySettings:
        try:
            return overridden(settings, self.flags) if self.flags else settings
        except ValueError as error:
            raise UserError(f"bad {self.only} flags: {error}") from None


def overridden(settings: FamilySettings, fields: Mapping[str, object]) -> FamilySettings:
    """Raises ValueError if the result is not valid as a whole."""
    return type(settings)(**{**msgspec.structs.asdict(settings), **fields})
