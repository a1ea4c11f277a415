"""The FPGA and SGX hooks."""

from contextlib import suppress
from typing import Any

from accelplane_api.admission.catalog import Catalog
from accelplane_api.admission.fpga import UnknownResource, mutate_fpga
from accelplane_api.admission.mutation import Denied, Mutation, quoted, shortened
from accelplane_api.admission.sgx import mutate_sgx
from accelplane_api.names import FPGA_DOMAIN, SGX_DOMAIN, is_dns_label
from accelplane_api.objects import POD
from accelplane_api.pods import Pod, PodMetadata
from accelplane_kube.errors import ApiError
from accelplane_webhook.mappings import Mappings
from accelplane_webhook.review import Request


async def admit_fpga(
    mappings: Mappings, request: Request, about: dict[str, Any]
) -> Mutation | None:
    pod = _new_pod(request, FPGA_DOMAIN, about)
    if pod is None:
        return None
    namespace = about["namespace"]
    if not is_dns_label(namespace):
        raise Denied(f"{quoted(namespace)} is not a namespace name; mappings belong to a namespace")
    if catalog := mappings.from_memory(namespace):
        with suppress(Denied):  # its mapping may have been created a moment ago
            return mutate_fpga(pod, catalog)
    try:
        reading = await mappings.from_api(namespace)
    except ApiError as error:
        raise _undecided(namespace, error) from None
    catalog = Catalog(reading.functions, reading.regions)
    try:
        return mutate_fpga(pod, catalog)
    except Denied as denial:
        if reading.regions_error:
            raise _undecided(namespace, reading.regions_error) from None
        if isinstance(denial, UnknownResource):
            denial.suggest(catalog, namespace)
        raise


async def admit_sgx(request: Request, about: dict[str, Any]) -> Mutation | None:
    pod = _new_pod(request, SGX_DOMAIN, about)
    return None if pod is None else mutate_sgx(pod)


def _new_pod(request: Request, domain: str, about: dict[str, Any]) -> Pod | None:
    """The pod, if it is being created and asks for a resource of `domain`."""
    request.expect(POD)
    if request.operation in ("UPDATE", "DELETE", "CONNECT"):
        return None
    pod = request.decode(Pod)
    if pod.kind != POD.name:
        raise Denied(f"unexpected resource type {quoted(pod.kind)}; this route takes pods")
    metadata = pod.metadata or PodMetadata()
    about["namespace"] = shortened(metadata.namespace or request.namespace or "")
    if metadata.name:
        about["pod"] = shortened(metadata.name)
    else:
        about["generate_name"] = shortened(metadata.generate_name or "")
    return pod if pod.uses(domain) else None


def _undecided(namespace: str, error: ApiError) -> Denied:
    remedy = "check the webhook's RBAC and token" if error.status in (401, 403) else "try again"
    return Denied(
        f"cannot read the mappings of namespace {quoted(namespace)}: {error}; {remedy}", code=503
    )
