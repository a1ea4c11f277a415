"""What the operator needs to know about a kind of device plugin."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from accelplane_api.objects import Kind, Manifest
from accelplane_api.operator.containers import Mount
from accelplane_api.operator.shared import Account
from accelplane_api.operator.types import GROUP, Plugin, Resources, Spec

SpecT = TypeVar("SpecT", bound=Spec)


def _nothing(_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True, kw_only=True)
class Init(Generic[SpecT]):
    """The container that prepares a node."""

    name: str
    images: tuple[str, ...]
    """What the reference's image may be called."""
    mounts: tuple[Mount, ...]
    """The host paths that the reference's image needs."""
    our_mounts: tuple[Mount, ...] | None = None
    """Those that `accelplane provision` needs. None if it has no work for this family."""
    our_args: Callable[[SpecT], Iterable[str]] = _nothing
    prerequisite: tuple[str, ...] | None = None
    """More flags for it, where our plugin needs it to run whatever `initImage` says."""
    default_image: str = ""
    """Where the reference's plugin cannot do without one."""
    security: Manifest = field(default_factory=dict)
    env: Callable[[SpecT], Iterable[Manifest]] = _nothing
    scratch: tuple[Mount, ...] = ()
    config_dir: str = ""
    config_mode: int = 0o644


@dataclass(frozen=True, kw_only=True)
class Family(Generic[SpecT]):
    name: str
    spec: type[SpecT]
    args: Callable[[SpecT], Iterable[str]] = _nothing
    """The same for the reference's plugin and for ours."""
    problems: Callable[[SpecT], Iterable[str]] = _nothing
    init: Init[SpecT] | None = None
    account: Account | None = None
    needs_account: Callable[[SpecT], bool] = lambda _: True
    always_selects: Mapping[str, str] = field(default_factory=dict)
    our_mounts: Callable[[SpecT], Iterable[Mount]] = _nothing
    """Beyond those that our plugin has for every family."""
    our_env: Callable[[SpecT], Iterable[Manifest]] = _nothing

    # The container for the reference's image.
    resources: Resources
    mounts: Callable[[SpecT], Iterable[Mount]]
    env: tuple[Manifest, ...]

    @property
    def app(self) -> str:
        """The label, the container's name, and the name of the reference's image."""
        return f"intel-{self.name}-plugin"

    @property
    def kind(self) -> Kind:
        return Kind(f"{GROUP}/v1", f"{self.name.title()}DevicePlugin", f"{self.name}deviceplugins")

    @property
    def resource_type(self) -> type[Plugin[SpecT]]:
        return Plugin[self.spec]  # type: ignore[name-defined]

    def spec_of(self, plugin: Plugin[SpecT]) -> SpecT:
        return plugin.spec or self.spec()

    def account_for(self, spec: SpecT) -> Account | None:
        return self.account if self.needs_account(spec) else None


def option(flag: str, value: object) -> tuple[str, ...]:
    """Nothing for an empty value, and only the flag for True."""
    if value is True:
        return (flag,)
    return (flag, str(value)) if value else ()
