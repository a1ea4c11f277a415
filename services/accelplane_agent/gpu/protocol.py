"""The gRPC methods of xpumd and of the Level Zero sidecar."""

from accelplane_agent.gpu.proto import levelzero_pb2, xpumd_pb2
from accelplane_kubelet.rpc import Streaming, Unary

GET_DEVICE_HEALTH = Unary(
    "/Levelzero/GetDeviceHealth", levelzero_pb2.DeviceId, levelzero_pb2.DeviceHealth
)
GET_DEVICE_TEMPERATURE = Unary(
    "/Levelzero/GetDeviceTemperature", levelzero_pb2.DeviceId, levelzero_pb2.DeviceTemperature
)
GET_DEVICE_MEMORY_AMOUNT = Unary(
    "/Levelzero/GetDeviceMemoryAmount", levelzero_pb2.DeviceId, levelzero_pb2.DeviceMemoryAmount
)
GET_INTEL_INDICES = Unary(
    "/Levelzero/GetIntelIndices", levelzero_pb2.GetIntelIndicesMessage, levelzero_pb2.DeviceIndices
)

WATCH_DEVICE_HEALTH = Streaming(
    "/deviceinfo.DeviceInfo/WatchDeviceHealth",
    xpumd_pb2.WatchDeviceHealthRequest,
    xpumd_pb2.DeviceHealthResponse,
)
