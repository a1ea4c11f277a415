"""The `deviceplugin.intel.com/v1` resources. Their CRDs are generated from these types."""

from typing import Annotated, Generic, Literal, TypeVar

import msgspec
from msgspec import Meta, field

from accelplane_api.objects import Metadata, Object

GROUP = "deviceplugin.intel.com"

Int32 = Annotated[int, Meta(extra_json_schema={"format": "int32"})]
Int64 = Annotated[int, Meta(extra_json_schema={"format": "int64"})]
Count = Annotated[int, Meta(ge=1)]
VfDriver = Literal[
    "dh895xccvf", "c6xxvf", "c3xxxvf", "d15xxvf", "4xxxvf", "420xxvf", "c4xxxvf", "6xxxvf"
]


def _doc(text: str) -> Meta:
    return Meta(description=text)


Shares = Annotated[Count, _doc("How many containers may share a device. Default: 1.")]


class Fields(msgspec.Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    pass


class Toleration(Fields, frozen=True, kw_only=True):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""
    toleration_seconds: Int64 | None = None


class Resources(Fields, frozen=True, kw_only=True):
    requests: dict[str, int | str] = {}
    limits: dict[str, int | str] = {}


class Spec(Fields, frozen=True, kw_only=True):
    image: Annotated[
        str, _doc("The plugin's image: accelplane's, or Intel's. Empty means accelplane's.")
    ] = ""
    node_selector: Annotated[
        dict[str, str], _doc("The labels of the nodes to run on. Default: every amd64 node.")
    ] = {}
    tolerations: Annotated[tuple[Toleration, ...], _doc("Taints that the pods tolerate.")] = ()
    log_level: Annotated[int, Meta(ge=0, description="How much Intel's plugin logs.")] = 0
    resources: Annotated[
        Resources, _doc("The plugin's requests and limits. What is not given keeps its default.")
    ] = Resources()


class InitSpec(Spec, frozen=True, kw_only=True):
    init_image: Annotated[
        str, _doc("The image that prepares the node first: accelplane's, or Intel's.")
    ] = ""


class ProvisionedSpec(InitSpec, frozen=True, kw_only=True):
    provisioning_config: Annotated[
        str, _doc("A ConfigMap for the init container, in the plugins' namespace.")
    ] = ""


class DsaSpec(ProvisionedSpec, frozen=True, kw_only=True):
    driver: Annotated[
        Literal["idxd", "vfio-pci"],
        Meta(
            description="idxd offers work queues; vfio-pci offers whole devices.",
            extra_json_schema={"default": "idxd"},
        ),
    ] = "idxd"
    shared_dev_num: Shares = 1


class FpgaSpec(InitSpec, frozen=True, kw_only=True):
    mode: Annotated[
        Literal["af", "region", "regiondevel"],
        _doc("Offer programmed functions (af, the default), or regions to program."),
    ] = "af"


class GpuSpec(InitSpec, frozen=True, kw_only=True):
    enable_monitoring: Annotated[
        bool, _doc("Offer a resource that gives one container every GPU.")
    ] = False
    monitoring_mode: Annotated[
        Literal["split", "single"] | None, _doc("One monitoring resource per driver, or just one.")
    ] = None
    shared_dev_num: Shares = 1
    resource_manager: Annotated[
        bool, _doc("Manage fractional GPUs. Intel's images have this only before 0.34.")
    ] = False
    preferred_allocation_policy: Annotated[
        Literal["balanced", "packed", "none"], _doc("How shares are spread over the GPUs.")
    ] = "none"
    allow_ids: Annotated[str, _doc("Offer only these PCI ids, as in 0x56c0,0x56c1.")] = field(
        default="", name="allowIDs"
    )
    deny_ids: Annotated[str, _doc("Do not offer these PCI ids.")] = field(
        default="", name="denyIDs"
    )
    bypath_mode: Annotated[
        Literal["none", "single", "all"] | None,
        _doc("Which links of /dev/dri/by-path a container gets. Default: single."),
    ] = None


class IaaSpec(ProvisionedSpec, frozen=True, kw_only=True):
    shared_dev_num: Shares = 1


class NpuSpec(Spec, frozen=True, kw_only=True):
    shared_dev_num: Shares = 1


class QatSpec(ProvisionedSpec, frozen=True, kw_only=True):
    dpdk_driver: Annotated[
        Literal["igb_uio", "vfio-pci"], _doc("The virtual functions' driver. Default: vfio-pci.")
    ] = "vfio-pci"
    kernel_vf_drivers: Annotated[
        tuple[VfDriver, ...], _doc("The generations to offer. Default: c6xxvf and 4xxxvf.")
    ] = ()
    max_num_devices: Annotated[Count, _doc("The most virtual functions offered. Default: 32.")] = 32
    preferred_allocation_policy: Annotated[
        Literal["balanced", "packed"] | None, _doc("How allocations are spread over the cards.")
    ] = None


class SgxSpec(InitSpec, frozen=True, kw_only=True):
    enclave_limit: Annotated[Count, _doc("How many containers may run enclaves. Default: 1.")] = 1
    provision_limit: Annotated[
        Count, _doc("How many containers may use the provisioning key. Default: 1.")
    ] = 1
    dcap_infra_resources: Annotated[
        bool, _doc("Deprecated. Also offer the qe and registration resources.")
    ] = False


class Reference(Fields, frozen=True, kw_only=True):
    api_version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""
    resource_version: str = ""
    field_path: str = ""


class Condition(Fields, frozen=True, kw_only=True):
    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str = ""
    message: str = ""
    observed_generation: Int64 = 0
    last_transition_time: Annotated[str, Meta(extra_json_schema={"format": "date-time"})] = ""


class Status(Fields, frozen=True, kw_only=True):
    controlled_daemon_set: Annotated[Reference | None, _doc("The plugin's DaemonSet.")] = None
    desired_number_scheduled: Annotated[Int32, _doc("How many nodes should run the plugin.")]
    number_ready: Annotated[Int32, _doc("How many nodes have a ready plugin.")]
    node_names: Annotated[tuple[str, ...], _doc("The nodes that have a plugin pod.")] = ()
    conditions: Annotated[
        tuple[Condition, ...],
        Meta(
            description="Ready and Degraded, each with its cause.",
            extra_json_schema={
                "x-kubernetes-list-type": "map",
                "x-kubernetes-list-map-keys": ["type"],
            },
        ),
    ] = ()


class Identity(Metadata, frozen=True, kw_only=True):
    uid: str = ""
    generation: int = 0
    deletion_timestamp: str | None = None


SpecT_co = TypeVar("SpecT_co", bound=Spec, covariant=True)


class Plugin(Object, Generic[SpecT_co], frozen=True, kw_only=True):
    metadata: Identity = Identity()
    spec: SpecT_co | None = None
    status: Status | None = None
