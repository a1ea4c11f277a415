"""The names of an install's objects, which its services need as well."""

AGENT = "accelplane-agent"
WEBHOOK = "accelplane-webhook"
CONTROLLER = "accelplane-controller"
BUS = "accelplane-bus"
REGISTRATION = "accelplane"

WEBHOOK_AUTHORITY = f"{WEBHOOK}-ca"
BUS_AUTHORITY = f"{BUS}-ca"
BUS_SECRETS = {role: f"{BUS}-{role}" for role in ("agent", "webhook", "controller")}

WEBHOOK_PORT = 9443
BUS_PORT = 4222


def service_hosts(service: str, namespace: str) -> tuple[str, ...]:
    return service, f"{service}.{namespace}.svc", f"{service}.{namespace}.svc.cluster.local"
