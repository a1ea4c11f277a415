"""What admission does to a pod, worked out by the webhook's own code."""

from collections.abc import Iterable
from typing import Any

import msgspec

from accelplane_api.admission.catalog import Catalog
from accelplane_api.admission.fpga import UnknownResource, mutate_fpga
from accelplane_api.admission.mutation import Denied, Operation, amount_of
from accelplane_api.admission.sgx import mutate_sgx
from accelplane_api.mappings import (
    ACCELERATOR_FUNCTION,
    FPGA_REGION,
    AcceleratorFunction,
    FpgaRegion,
    FunctionSpec,
    RegionSpec,
)
from accelplane_api.objects import Kind, Manifest
from accelplane_api.pods import Pod
from accelplane_api.workloads import DOMAINS, Consumers
from accelplane_cli.explain.manifest_file import Entry
from accelplane_cli.explain.report import Finding, Request
from accelplane_kube.client import Api, Item
from accelplane_kube.errors import ApiError


async def read_catalog(api: Api, namespace: str, entries: Iterable[Entry] = ()) -> Catalog:
    """The namespace's mappings as they will be once `entries` are applied. Raises ApiError."""
    stored_functions = await _list(api, ACCELERATOR_FUNCTION, AcceleratorFunction, namespace)
    stored_regions = await _list(api, FPGA_REGION, FpgaRegion, namespace)
    functions = {each.metadata.name: each.spec for each in stored_functions}
    regions = {each.metadata.name: each.spec for each in stored_regions}
    for entry in entries:
        spec = entry.content.get("spec", {})
        if (entry.kind, entry.namespace) == (ACCELERATOR_FUNCTION.name, namespace):
            functions[entry.name] = entry.shaped(spec, FunctionSpec)
        elif (entry.kind, entry.namespace) == (FPGA_REGION.name, namespace):
            regions[entry.name] = entry.shaped(spec, RegionSpec)
    return Catalog(functions, regions)


async def _list(api: Api, kind: Kind, item_type: type[Item], namespace: str) -> list[Item]:
    try:
        return (await api.list(kind, item_type, namespace=namespace)).items
    except ApiError as error:
        if error.status != 404:
            raise
        return []


def admit(pod: Pod, catalog: Catalog, namespace: str) -> tuple[Manifest, list[str]] | Finding:
    """The pod as its resources will be, and any warnings; or why it is denied."""
    try:
        mutations = mutate_fpga(pod, catalog), mutate_sgx(pod)
        for _, container in pod.containers():  # the API server has the same rule for all
            for resource in (name for domain in DOMAINS for name in container.resources_of(domain)):
                amount_of(container, resource)
    except UnknownResource as denial:
        denial.suggest(catalog, namespace)
        remedy = (
            f"use a name from `kubectl -n {namespace} get acceleratorfunctions,fpgaregions`, or "
            "create the mapping there; those of other namespaces do not count"
        )
        return Finding(code="no_mapping", cause=denial.message, remedy=remedy)
    except Denied as denial:
        cause, _, remedy = denial.message.partition("; ")
        return Finding(code="denied", cause=cause, remedy=remedy or "correct that in the pod")
    admitted: Manifest = msgspec.json.decode(msgspec.json.encode(pod))
    for mutation in mutations:
        for operation in mutation.patch:
            if operation["path"].split("/")[4:5] == ["resources"]:
                _apply(operation, admitted)
    return admitted, [warning for mutation in mutations for warning in mutation.warnings]


def _apply(operation: Operation, document: Any) -> None:
    """Under a container's resources there are only objects, and admission only adds and removes."""
    *parents, last = operation["path"].split("/")[1:]
    for key in parents:
        document = document[int(key) if isinstance(document, list) else key]
    last = last.replace("~1", "/").replace("~0", "~")
    if operation["op"] == "remove":
        del document[last]
    else:
        document[last] = operation["value"]


def requests_of(before: Consumers, after: Consumers, catalog: Catalog) -> list[Request]:
    """For a pod that has been admitted, `before` is `after`, and mappings are not named."""
    requests = []
    for asked, given in zip(
        (*before.init_containers, *before.containers),
        (*after.init_containers, *after.containers),
        strict=True,
    ):
        targets = {
            name: name if name in given.amounts else catalog.grant(name).target
            for name in asked.amounts
        }
        requests += [
            Request(container=asked.name, asked=name, resource=targets[name], amount=amount)
            for name, amount in sorted(asked.amounts.items())
        ]
        requests += [
            Request(container=given.name, asked=None, resource=name, amount=amount)
            for name, amount in sorted(given.amounts.items())
            if name not in targets.values()
        ]
    return requests
