"""The accounts that plugin pods share. A role comes with the install; the rest is made on need."""

from typing import NamedTuple

from accelplane_api.objects import Kind, Manifest

RBAC = "rbac.authorization.k8s.io"
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts")
CLUSTER_ROLE_BINDING = Kind(f"{RBAC}/v1", "ClusterRoleBinding", "clusterrolebindings")


class Account(NamedTuple):
    name: str
    binding: str
    role: str

    def service_account(self, namespace: str) -> Manifest:
        metadata = {"name": self.name, "namespace": namespace}
        return {"apiVersion": "v1", "kind": SERVICE_ACCOUNT.name, "metadata": metadata}

    def role_binding(self, namespace: str) -> Manifest:
        return {
            "apiVersion": CLUSTER_ROLE_BINDING.api_version,
            "kind": CLUSTER_ROLE_BINDING.name,
            "metadata": {"name": self.binding},
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": self.role},
            "subjects": [{"kind": "ServiceAccount", "name": self.name, "namespace": namespace}],
        }


GPU_MANAGER = Account(
    "gpu-manager-sa", "gpu-manager-rolebinding", "inteldeviceplugins-gpu-manager-role"
)
FPGA_PLUGIN = Account(
    "fpga-plugin-sa", "fpga-plugin-rolebinding", "inteldeviceplugins-fpga-plugin-role"
)
