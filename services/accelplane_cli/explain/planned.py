"""A pod that is yet to be applied."""

from accelplane_api import pods
from accelplane_api.admission.catalog import Catalog
from accelplane_api.mappings import ACCELERATOR_FUNCTION, FPGA_REGION
from accelplane_api.names import FPGA_DOMAIN
from accelplane_api.objects import POD, Manifest
from accelplane_api.workloads import Workload
from accelplane_cli.explain.admission import admit, read_catalog, requests_of
from accelplane_cli.explain.manifest_file import Entry
from accelplane_cli.explain.objects import Pod
from accelplane_cli.explain.report import Explanation, Finding
from accelplane_cli.explain.sites import Fleet
from accelplane_cli.explain.supply import check_supply, not_given
from accelplane_cli.remote.terminal import some_of
from accelplane_kube.client import Api, decode
from accelplane_kube.errors import ApiError

WEBHOOK_REMEDY = (
    "install accelplane's `cluster` profile; check that its webhook's pods are ready, and "
    "`kubectl get mutatingwebhookconfiguration accelplane`"
)
_MAPPING_KINDS = (ACCELERATOR_FUNCTION.name, FPGA_REGION.name)
_MOST_NAMED = 5


async def explain_planned(
    api: Api, fleet: Fleet, entry: Entry, manifest: Manifest, file: list[Entry]
) -> Explanation:
    result = Explanation(
        kind=entry.kind, namespace=entry.namespace, name=entry.name, state="admitted"
    )
    asked, before = entry.shaped(manifest, pods.Pod), entry.shaped(manifest, Pod).spec
    uses_mappings = asked.uses(FPGA_DOMAIN)
    catalog = await read_catalog(api, entry.namespace, file) if uses_mappings else Catalog({}, {})
    verdict = admit(asked, catalog, entry.namespace)
    if isinstance(verdict, Finding):
        result.state, result.findings = "denied", [verdict]
        return result
    admitted, result.notes = verdict
    containers = {key: admitted["spec"][key] or [] for key in ("containers", "initContainers")}
    spec = entry.shaped(manifest | {"spec": manifest["spec"] | containers}, Pod).spec
    result.requests = requests_of(before, spec, catalog)
    if not spec.demand:
        result.notes.append("it asks for no Intel accelerator")
        return result
    if not (uses_mappings and any(each.kind in _MAPPING_KINDS for each in file)):
        await _rehearse(api, result, manifest, set(spec.demand))
    result.fits, findings = await check_supply(fleet, spec)
    ignored = not_given((await fleet.sites()).get(spec.node_name), spec)
    result.findings += ignored + findings
    if result.findings and result.state == "admitted" and not ignored:
        result.state = "rejected" if spec.node_name else "pending"
    if result.fits:
        result.notes.append(f"its devices are free on {some_of(result.fits, _MOST_NAMED)}")
    result.notes += fleet.notes
    return result


async def _rehearse(api: Api, result: Explanation, manifest: Manifest, expected: set[str]) -> None:
    """A dry run shows what only the cluster knows: its quotas, and whether the webhook answers."""
    kept = {k: v for k, v in manifest["metadata"].items() if k in ("labels", "annotations")}
    body = manifest | {"metadata": kept | {"generateName": "accelplane-explain-"}}
    try:
        answer = await api.request(
            "POST", POD.path(result.namespace), query={"dryRun": "All"}, body=body
        )
    except ApiError as error:
        if error.status in (0, 401):
            raise
        if finding := _refusal(error.message, result.namespace):
            result.state = "denied"
            result.findings.append(finding)
        else:
            result.notes.append(f"a dry run did not get through: {error.message}")
        return
    if missing := sorted(expected - set(decode(answer, Workload).spec.demand)):
        cause = f"the webhook is not called, so the pod would not be given {', '.join(missing)}"
        result.findings.append(Finding(code="not_translated", cause=cause, remedy=WEBHOOK_REMEDY))


def _refusal(message: str, namespace: str) -> Finding | None:
    """Other refusals may be about objects that the same file creates first."""
    if "failed calling webhook" in message and ".webhooks.intel.com" in message:
        cause = f"the API server cannot reach the webhook: {message}"
        return Finding(code="webhook_down", cause=cause, remedy=WEBHOOK_REMEDY)
    if "exceeded quota" in message:
        remedy = f"ask for less, or raise the limit in `kubectl -n {namespace} get resourcequota`"
        return Finding(
            code="quota", cause=message[message.index("exceeded quota") :], remedy=remedy
        )
    if "denied the request" in message or "denied request" in message:
        return Finding(code="denied", cause=message, remedy="change what the message names")
    return None
