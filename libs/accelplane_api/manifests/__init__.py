"""The Kubernetes objects that an install consists of. Every install method starts from these."""

from accelplane_api.manifests.crds import crds
from accelplane_api.manifests.rbac import accounts
from accelplane_api.manifests.webhooks import webhook_configurations

__all__ = ["accounts", "crds", "webhook_configurations"]
