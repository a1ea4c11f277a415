import copy

import jsonpatch
import msgspec
import pytest
import yaml
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from accelplane_api import af_resource
from accelplane_api.admission.catalog import Catalog
from accelplane_api.admission.fpga import UnknownResource, mutate_fpga
from accelplane_api.admission.mutation import Denied
from accelplane_api.mappings import FunctionSpec, RegionSpec
from accelplane_api.pods import Pod
from tests.support.pods import AF_NLB0, AF_NLB3, INTERFACE, NLB0, NLB3, REGION, container, pod

OTHER = "ce48969398f05f33946d560708be108a"
FUNCTIONS = {
    "fixed": FunctionSpec(INTERFACE, NLB0, "af"),
    "fixed-alias": FunctionSpec(INTERFACE, NLB0, "af"),
    "fixed3": FunctionSpec(INTERFACE, NLB3, "af"),
    "a": FunctionSpec(INTERFACE, NLB0, "region"),
    "b": FunctionSpec(INTERFACE, NLB3, "region"),
    "elsewhere": FunctionSpec(OTHER, NLB0, "region"),
    "bad-mode": FunctionSpec(INTERFACE, NLB0, "afx"),
    "odd": FunctionSpec(INTERFACE, "d8424dc4a", "af"),
    "dash-end": FunctionSpec("00000000", "00000000fe", "af"),
}
CLOSED = Catalog(FUNCTIONS, {})
OPEN = Catalog(FUNCTIONS, {"dev": RegionSpec(INTERFACE)})


def patch_for(manifest, catalog):
    patch = mutate_fpga(msgspec.convert(manifest, Pod), catalog).patch
    return msgspec.json.decode(msgspec.json.encode(patch))


def admitted(one_container, catalog=CLOSED):
    manifest = pod(one_container)
    return jsonpatch.apply_patch(manifest, patch_for(manifest, catalog))["spec"]["containers"][0]


def denial(one_container, catalog=CLOSED):
    with pytest.raises(Denied) as caught:
        admitted(one_container, catalog)
    return caught.value.message


def pair(number, afu_id, interface_id=INTERFACE):
    return [
        {"name": f"FPGA_REGION_{number}", "value": interface_id},
        {"name": f"FPGA_AFU_{number}", "value": afu_id},
    ]


@pytest.mark.parametrize(
    ("interface_id", "afu_id", "name"),
    [
        (OTHER, NLB0, "af-ce4.d84.zkiWk5jwXzOUbVYHCL4QithCTcSko8QT-J5DNoP5BAs"),
        (
            "bfac4d851ee856fe8c95865ce1bbaa2d",
            NLB3,
            "af-bfa.f7d.v6xNhR7oVv6MlYZc4buqLfffQFy9es9yIvFEsLk6zRg",
        ),
    ],
)
def test_af_resource_names(interface_id, afu_id, name):
    assert af_resource(interface_id, afu_id) == f"fpga.intel.com/{name}"


@pytest.mark.parametrize(
    ("asked", "result"),
    [
        ({"fixed": 1, "example.com/nic": 2}, {AF_NLB0: 1, "example.com/nic": 2}),
        ({"fixed": 0}, {AF_NLB0: 0}),
        ({"fixed": "1k"}, {AF_NLB0: 1000}),
        ({"fixed": 1, "fixed-alias": 2, AF_NLB0: 4, "fixed3": 1}, {AF_NLB0: 7, AF_NLB3: 1}),
        ({AF_NLB3: 1, "fixed": 1}, {AF_NLB3: 1, AF_NLB0: 1}),
        ({"dev": 2, REGION: 1}, {REGION: 3}),
        ({"fpga.intel.com.example.org/x": 1}, {"fpga.intel.com.example.org/x": 1}),
    ],
)
def test_names_are_translated_and_added_up(asked, result):
    assert admitted(container(asked), OPEN) == container(result)


def test_region_pairs_are_numbered_by_name_and_go_before_the_containers_own_env():
    own = [
        {"name": "Z", "value": 'a "quoted" \\ line\n'},
        {"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
    ]
    env = [own[0], {"name": "FPGA_AFU_1", "value": "smuggled"}, own[1], {"name": "FPGA_REGIONAL"}]
    assert admitted(container({"b": 2, "a": 1}, env=env)) == container(
        {REGION: 3}, env=pair(1, NLB0) + pair(2, NLB3) + pair(3, NLB3) + own
    )


def test_new_pairs_are_numbered_above_the_kept_ones():
    result = admitted(container({REGION: 1, "b": 1}, env=pair(7, NLB0)))
    assert result == container({REGION: 2}, env=pair(8, NLB3) + pair(7, NLB0))


def test_init_containers_are_translated_and_may_differ_in_mode():
    manifest = pod(
        container({"fixed": 1}), initContainers=[container({"a": 1}, restartPolicy="Always")]
    )
    assert jsonpatch.apply_patch(manifest, patch_for(manifest, CLOSED)) == pod(
        container({AF_NLB0: 1}),
        initContainers=[container({REGION: 1}, restartPolicy="Always", env=pair(1, NLB0))],
    )


@pytest.mark.parametrize("asked", [{}, {AF_NLB0: 1}])
def test_reserved_env_is_left_alone_where_no_hook_runs(asked):
    assert patch_for(pod(container(asked, env=[{"name": "FPGA_AFU_X"}])), CLOSED) == []


@pytest.mark.parametrize("requests", [None, {}, {"fpga.intel.com/fixed": "524288"}])
def test_a_request_may_be_missing_or_spelt_differently(requests):
    resources = {"limits": {"fpga.intel.com/fixed": "512Ki"}, "requests": requests}
    assert admitted(container({}, resources=resources)) == container({AF_NLB0: 524288})


R = "fpga.intel.com/fixed"
UNEQUAL = (
    f"'limits' and 'requests' for \"{R}\" must be equal "
    "as extended resources cannot be overcommitted"
)
MIXED = "container cannot be scheduled as it requires resources operated in different modes"


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (container({}, resources={"limits": {R: "1"}, "requests": {R: "2"}}), UNEQUAL),
        (container({}, resources={"requests": {R: "1"}}), UNEQUAL),
        (container({"fixed": "500m"}), f'resource quantity isn\'t of integral type for "{R}"'),
        (container({"fixed": -1}), "must be between 0 and"),
        (container({"fixed": "1e999"}), "must be between 0 and"),
        (container({"fixed": "1e999999999"}), "is not a quantity"),
        (container({"fixed": "٣"}), "is not a quantity"),
        (container({"fixed": "7Ei", "fixed-alias": "7Ei"}), "add up to more than"),
        (container({AF_NLB0: 1, "nope": 1, "zzz": 1}), 'no such resource: "fpga.intel.com/nope"'),
        (container({"fixed": 1, "a": 1}), MIXED),
        (container({"dev": 1, "a": 1}), MIXED),
        (container({AF_NLB0: 1, REGION: 1}), MIXED),
        (
            container({"bad-mode": 1}),
            (
                '"fpga.intel.com/bad-mode" is registered with unknown mode "afx" '
                'instead of "af" or "region"'
            ),
        ),
        (container({"odd": 1}), 'mapping "odd" is unusable: interfaceId and afuId total 41 digits'),
        (container({"dash-end": 1}), "which Kubernetes refuses as a resource name"),
        (container({"a": 200, "b": 57}), "at most 256"),
        (container({"a": "1Ei"}), "at most 256"),
    ],
)
def test_denials_name_the_container_and_the_cause(asked, message):
    text = denial(asked, OPEN)
    assert text.startswith('container "main": ')
    assert message in text


def test_the_most_region_units_allowed_survive_a_second_pass():
    result = admitted(container({"a": 256}))
    assert len(result["env"]) == 512
    assert admitted(result) == result


@pytest.mark.parametrize(
    ("env", "variable"),
    [
        (pair(1, "0123456789abcdef"), "FPGA_AFU_1"),
        (pair(1, NLB0.upper()), "FPGA_AFU_1"),
        (pair(1, NLB0, OTHER), "FPGA_REGION_1"),
        (pair(1, NLB0) + pair(2, NLB0), "FPGA_REGION_2"),
        (pair(1, NLB0)[1:], "FPGA_AFU_1"),
        (pair("01", NLB0), "FPGA_REGION_01"),
        (pair(0, NLB0), "FPGA_REGION_0"),
        (pair("1\n", NLB0), "FPGA_REGION_1\\n"),
        (pair(1, NLB0) + pair(1, NLB3), "FPGA_REGION_1"),
        ([pair(1, NLB0)[0], {"name": "FPGA_AFU_1", "value": NLB0, "valueFrom": {}}], "FPGA_AFU_1"),
        ([{"name": "FPGA_AFU", "value": NLB0}], "FPGA_AFU"),
    ],
)
@pytest.mark.parametrize("resource", [REGION, "dev"])
def test_unauthorised_reserved_env_is_denied(resource, env, variable):
    message = denial(container({resource: 1}, env=env), OPEN)
    assert f"environment variable '{variable}' is not allowed" in message


def test_a_port_is_left_free_only_where_an_fpga_region_grants_it():
    spare = container({REGION: 2}, env=pair(1, NLB0))
    assert admitted(spare, OPEN) == spare
    assert "environment variable 'FPGA_REGION_1' is not allowed" in denial(spare)
    assert "directly is not allowed" in denial(container({REGION: 1}))


def test_a_function_wins_over_a_region_of_the_same_name():
    catalog = Catalog({"x": FUNCTIONS["fixed"]}, {"x": RegionSpec(INTERFACE)})
    assert admitted(container({"x": 1}), catalog) == container({AF_NLB0: 1})
    assert "no such resource" in denial(container({REGION: 1}), catalog)
    assert admitted(container({"x": 1}), Catalog({}, catalog.regions)) == container({REGION: 1})


def test_a_mapping_named_like_a_translated_resource():
    name = f"region-{INTERFACE}"
    harmless = Catalog({}, {name: RegionSpec(INTERFACE), "dev": RegionSpec(INTERFACE)})
    assert admitted(container({"dev": 1, name: 1}), harmless) == container({REGION: 2})
    diverting = Catalog(FUNCTIONS, {name: RegionSpec(OTHER)})
    assert "rename that mapping" in denial(container({"a": 1}), diverting)


def test_the_nearest_names_in_the_references_collection(corpus):
    text = (corpus / "control/mappings/mappings-collection.yaml").read_text()
    functions = {
        item["metadata"]["name"]: msgspec.convert(item["spec"], FunctionSpec)
        for item in yaml.safe_load_all(text)
        if item["kind"] == "AcceleratorFunction"
    }
    catalog = Catalog(functions, {})
    nearest = catalog.nearest("fpga.intel.com/arria10.dcp1.2-nlb0-preprogramed")
    assert nearest[0] == "arria10.dcp1.2-nlb0-preprogrammed"
    job = yaml.safe_load((corpus / "control/workloads/intelfpga-job.yaml").read_text())
    with pytest.raises(UnknownResource):
        patch_for(job["spec"]["template"], catalog)


CATALOGS = [
    CLOSED,
    OPEN,
    Catalog(FUNCTIONS | {f"region-{INTERFACE}": FUNCTIONS["a"]}, OPEN.regions),
    Catalog(FUNCTIONS, OPEN.regions | {f"region-{INTERFACE}": RegionSpec(OTHER)}),
]
json_values = st.recursive(
    st.none() | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2)
    ),
    max_leaves=4,
)
own_env = st.builds(
    lambda n, v: [{"name": n, "value": v}], st.text(max_size=6), st.text(max_size=9)
)
env_pieces = st.one_of(
    own_env,
    st.just([{"name": "FROM", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}]),
    st.builds(pair, st.integers(1, 4), st.sampled_from([NLB0, NLB3])),
)


@st.composite
def containers(draw):
    compatible = [
        ["fixed", "fixed-alias", AF_NLB0, AF_NLB3],
        ["a", "b", "elsewhere", REGION],
        ["dev", REGION],
    ]
    names = st.sampled_from([*draw(st.sampled_from(compatible)), "example.com/a~b"])
    result = container(
        draw(st.dictionaries(names, st.sampled_from([0, 1, 2, "1000m"]), max_size=3))
    )
    result["resources"] |= draw(
        st.sampled_from([{}, {"requests": None}, {"claims": [{"name": "c"}]}])
    )
    pieces = draw(st.none() | st.lists(env_pieces, max_size=3))
    if pieces is not None:
        result["env"] = [entry for piece in pieces for entry in piece]
    return result | {"futureField": draw(json_values)}


pods = st.builds(
    pod,
    containers(),
    initContainers=st.none() | st.lists(containers(), max_size=2),
    futureField=json_values,
    annotations=st.dictionaries(st.text(max_size=5), st.text(max_size=5), max_size=2),
)


def without_fpga(manifest):
    rest = copy.deepcopy(manifest)
    for item in rest["spec"]["containers"] + (rest["spec"]["initContainers"] or []):
        resources = item["resources"]
        if not any(key.startswith("fpga.intel.com/") for key in resources["limits"]):
            continue
        for part in ("limits", "requests"):
            amounts = (resources[part] or {}).items()
            resources[part] = {k: v for k, v in amounts if not k.startswith("fpga.intel.com/")}
        item["env"] = [
            e for e in item.get("env", []) if not e["name"].startswith(("FPGA_REGION", "FPGA_AFU"))
        ]
    return rest


@settings(max_examples=250)
@given(pods, st.sampled_from(CATALOGS))
def test_the_patch_applies_is_idempotent_and_leaves_all_else_alone(manifest, catalog):
    try:
        patch = patch_for(manifest, catalog)
    except Denied:
        assume(False)
    result = jsonpatch.apply_patch(manifest, patch)
    assert patch_for(result, catalog) == []
    assert without_fpga(result) == without_fpga(manifest)
    assert bool(patch) == (result != manifest)
