"""The kubelet's gRPC methods, and where their sockets are under the kubelet's directory."""

from accelplane_kubelet.proto import deviceplugin_pb2 as pb
from accelplane_kubelet.proto import podresources_pb2
from accelplane_kubelet.rpc import Streaming, Unary

VERSION = "v1beta1"
HEALTHY = "Healthy"
UNHEALTHY = "Unhealthy"

PLUGIN_DIR = "device-plugins"
REGISTRATION_SOCKET = "kubelet.sock"
"""In `PLUGIN_DIR`."""
POD_RESOURCES_SOCKET = "pod-resources/kubelet.sock"

REGISTER = Unary("/v1beta1.Registration/Register", pb.RegisterRequest, pb.Empty)

GET_OPTIONS = Unary(
    "/v1beta1.DevicePlugin/GetDevicePluginOptions", pb.Empty, pb.DevicePluginOptions
)
LIST_AND_WATCH = Streaming("/v1beta1.DevicePlugin/ListAndWatch", pb.Empty, pb.ListAndWatchResponse)
GET_PREFERRED_ALLOCATION = Unary(
    "/v1beta1.DevicePlugin/GetPreferredAllocation",
    pb.PreferredAllocationRequest,
    pb.PreferredAllocationResponse,
)
ALLOCATE = Unary("/v1beta1.DevicePlugin/Allocate", pb.AllocateRequest, pb.AllocateResponse)
PRE_START_CONTAINER = Unary(
    "/v1beta1.DevicePlugin/PreStartContainer",
    pb.PreStartContainerRequest,
    pb.PreStartContainerResponse,
)

LIST_POD_RESOURCES = Unary(
    "/v1.PodResourcesLister/List",
    podresources_pb2.ListPodResourcesRequest,
    podresources_pb2.ListPodResourcesResponse,
)
GET_ALLOCATABLE_RESOURCES = Unary(
    "/v1.PodResourcesLister/GetAllocatableResources",
    podresources_pb2.AllocatableResourcesRequest,
    podresources_pb2.AllocatableResourcesResponse,
)


def endpoint_of(resource: str) -> str:
    """The file name of a resource's socket in `PLUGIN_DIR`."""
    return resource.replace("/", "-") + ".sock"
