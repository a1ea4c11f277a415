import jsonpatch
import msgspec
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from accelplane_api.admission.mutation import Denied
from accelplane_api.admission.sgx import mutate_sgx
from accelplane_api.pods import Pod
from tests.support.pods import container, pod

EPC, ENCLAVE, PROVISION = (f"sgx.intel.com/{name}" for name in ("epc", "enclave", "provision"))
PROVIDER = "sgx.intel.com/quote-provider"
AESMD = {
    "env": [{"name": "SGX_AESM_ADDR", "value": "1"}],
    "volumeMounts": [{"name": "aesmd-socket", "mountPath": "/var/run/aesmd"}],
}
HOST_VOLUME = {
    "name": "aesmd-socket",
    "hostPath": {"path": "/var/run/aesmd", "type": "DirectoryOrCreate"},
}


def mutation(manifest):
    return mutate_sgx(msgspec.convert(manifest, Pod))


def admitted(manifest):
    return jsonpatch.apply_patch(manifest, mutation(manifest).patch)


def test_an_epc_user_gets_an_enclave_and_the_quote_provider_may_provision():
    asked = pod(
        container({EPC: "512Ki"}, "app"),
        container({EPC: "1Mi"}, "quoter"),
        container({}, "plain"),
        annotations={PROVIDER: "quoter", EPC: "9Gi"},
    )
    assert admitted(asked) == pod(
        container({EPC: "512Ki", ENCLAVE: 1}, "app"),
        container({EPC: "1Mi", ENCLAVE: 1, PROVISION: 1}, "quoter"),
        container({}, "plain"),
        annotations={PROVIDER: "quoter", EPC: "1536Ki"},
    )


def test_aesmd_on_the_host():
    assert admitted(pod(container({EPC: 1000000}), annotations={PROVIDER: "aesmd"})) == pod(
        container({EPC: 1000000, ENCLAVE: 1}, **AESMD),
        annotations={PROVIDER: "aesmd", EPC: "1000000"},
        volumes=[HOST_VOLUME],
    )


def test_aesmd_as_a_sidecar():
    asked = pod(
        container({EPC: "512Ki"}),
        initContainers=[container({EPC: "512Ki"}, "aesmd", restartPolicy="Always")],
        annotations={PROVIDER: "aesmd"},
    )
    sidecar = container(
        {EPC: "512Ki", ENCLAVE: 1, PROVISION: 1}, "aesmd", restartPolicy="Always", **AESMD
    )
    assert admitted(asked) == pod(
        container({EPC: "512Ki", ENCLAVE: 1}, **AESMD),
        initContainers=[sidecar],
        annotations={PROVIDER: "aesmd", EPC: "1Mi"},
        volumes=[{"name": "aesmd-socket", "emptyDir": {"medium": "Memory"}}],
    )


def test_what_the_user_set_up_for_aesmd_is_kept():
    mounts = [{"name": "mine", "mountPath": "/var/run/aesmd/"}]
    env = [*AESMD["env"], {"name": "SGX_AESM_ADDR", "value": "0"}]
    volumes = [{"name": "aesmd-socket", "emptyDir": {}}]
    asked = pod(
        container({EPC: 0}, env=env, volumeMounts=mounts),
        annotations={PROVIDER: "aesmd"},
        volumes=volumes,
    )
    assert admitted(asked) == pod(
        container({EPC: 0, ENCLAVE: 1}, env=env + AESMD["env"], volumeMounts=mounts),
        annotations={PROVIDER: "aesmd"},
        volumes=volumes,
    )


@pytest.mark.parametrize(("init", "total"), [("1Mi", "7Mi"), ("8Mi", "9Mi")])
def test_the_total_is_the_most_in_use_at_one_time(init, total):
    before, after = (container({EPC: size}, restartPolicy="Always") for size in ("1Mi", "2Mi"))
    asked = pod(container({EPC: "4Mi"}), initContainers=[before, container({EPC: init}), after])
    assert admitted(asked)["metadata"]["annotations"] == {EPC: total}


@pytest.mark.parametrize(
    ("asked", "warned"),
    [
        ({EPC: 1, ENCLAVE: 1}, []),
        ({EPC: 1, ENCLAVE: 2}, [ENCLAVE]),
        ({ENCLAVE: 1, PROVISION: 1}, [ENCLAVE, PROVISION]),
    ],
)
def test_asking_for_a_device_directly_is_warned_about(asked, warned):
    warnings = mutation(pod(container(asked))).warnings
    assert warnings == [
        f"{resource} should not be used in Pod spec directly" for resource in warned
    ]


def test_a_fractional_amount_is_forbidden():
    with pytest.raises(Denied) as caught:
        mutation(pod(container({}), initContainers=[container({EPC: "0.5"}, "setup")]))
    assert caught.value.code == 403
    assert (
        f'container "setup": resource quantity isn\'t of integral type for "{EPC}"'
        in caught.value.message
    )


def test_the_references_aesmd_daemon_set(corpus):
    text = (corpus / "control/workloads/intel-sgx-aesmd.yaml").read_text()
    result = admitted(yaml.safe_load(text)["spec"]["template"])["spec"]
    assert result["containers"][0]["resources"]["limits"][PROVISION] == "1"
    assert HOST_VOLUME in result["volumes"]


containers = st.builds(
    container,
    st.dictionaries(st.sampled_from([EPC, ENCLAVE, PROVISION]), st.sampled_from([0, 1, "512Ki"])),
    st.sampled_from(["aesmd", "app"]),
    env=st.none() | st.lists(st.just({"name": "SGX_AESM_ADDR"}), max_size=1),
    restartPolicy=st.sampled_from([None, "Always"]),
)


@given(containers, st.lists(containers, max_size=3), st.sampled_from(["aesmd", "app", ""]))
def test_a_second_pass_changes_nothing_and_others_are_untouched(main, inits, provider):
    asked = pod(main, initContainers=inits, annotations={PROVIDER: provider})
    result = admitted(asked)
    assert mutation(result).patch == []
    after = result["spec"]["containers"] + result["spec"]["initContainers"]
    for old, new in zip([main, *inits], after, strict=True):
        assert (
            new["resources"]["limits"][ENCLAVE] == "1"
            if EPC in old["resources"]["limits"]
            else new == old
        )
