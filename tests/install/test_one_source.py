"""Every install method gives the same objects."""

import json
import shutil

import msgspec
import pytest
import yaml

from accelplane_api.install.values import PROFILES
from accelplane_api.names import NAMESPACE
from accelplane_api.operator.daemon_set import Install, daemon_set
from accelplane_api.operator.families import FAMILIES
from accelplane_api.operator.images import DEFAULT_IMAGE
from accelplane_cli.deploy import olm, tree
from accelplane_cli.main import main
from tests.install.helm import CHART, DEPLOY, helm
from tests.install.rendering import (
    containers,
    from_command,
    from_helm,
    from_kustomize,
    manifests,
    parsed,
    pods,
    variables,
)

DIGEST = "example.com/ours/accelplane@sha256:" + "ab" * 32
TOLERATIONS = [{"key": "1.10", "operator": "Equal", "value": "true", "effect": "NoSchedule"}]
CHOICES = {
    "elsewhere": {"namespace": "123", "createNamespace": False, "crds": False, "image": DIGEST},
    "additions": {
        "nfdRules": True,
        "openshift": True,
        "imagePullSecrets": [{"name": "0123"}, {"name": "second"}],
        "webhook": {"certManager": True, "replicas": 3, "tolerations": TOLERATIONS},
        "controller": {"resources": {"limits": {"cpu": 1.5}}, "priorityClassName": ""},
        "agent": {
            "config": {"families": [], "gpu": {"denyIds": ["0x56c0"], "prefix": "/$(HOME){{"}},
            "provision": ["qat", "dsa"],
            "kubeletCertificate": True,
            "provisioningConfig": "mine",
            "nodeSelector": {"pool": "1e3"},
            "env": [{"name": "ACCELPLANE_LOG_LEVEL", "value": "a: 'b' #c\n{{ d }}"}],
        },
    },
    "their-bus": {"bus": {"url": "tls://nats.example:4222", "secrets": {"agent": "theirs"}}},
    "least": {"bus": {"enabled": False}, "agent": {"fpgaHook": False}},
    "no-agent": {"agent": {"enabled": False}, "controller": {"bootRace": True}},
    "node": {
        "profile": "node",
        "bus": {"url": "nats://[::1]:4222"},
        "agent": {"provision": ["dlb"], "config": {"gpu": {"sharedDevNum": 10, "prefix": "/$(A)"}}},
    },
}


def contents(root):
    folders = {name.partition("/")[0] for name in tree.files()}
    paths = (path for folder in folders for path in (root / folder).rglob("*") if path.is_file())
    return {str(path.relative_to(root)): path.read_text() for path in paths}


def test_nothing_in_deploy_is_stale():
    committed, fresh = contents(DEPLOY), tree.files()
    stale = [name for name in committed | fresh if committed.get(name) != fresh.get(name)]
    assert not stale, "run `make deploy`"


def test_writing_removes_our_leftovers_and_no_other_file(tmp_path):
    manifests("--write", tmp_path)
    for folder in ("kustomize/cluster", "helm/accelplane/templates"):
        shutil.copy(tmp_path / folder / "bus.yaml", tmp_path / folder / "leftover.yaml")
    (tmp_path / "kustomize/cluster/mine.yaml").write_text("mine")

    manifests("--write", tmp_path)

    assert contents(tmp_path) == tree.files() | {"kustomize/cluster/mine.yaml": "mine"}


@pytest.mark.parametrize("profile", PROFILES)
def test_the_defaults_are_the_same_by_every_method(profile):
    plain = from_command("--profile", profile)
    assert plain == from_helm(f"--set=profile={profile}")
    assert plain == from_kustomize(DEPLOY / "kustomize" / profile)
    assert {each["metadata"].get("namespace") for each in plain.values()} <= {None, NAMESPACE}


@pytest.mark.parametrize("values", CHOICES.values(), ids=CHOICES)
def test_helm_and_the_command_agree_on_other_values(values, tmp_path):
    (tmp_path / "values.yaml").write_text(json.dumps(values))
    plain = from_command("--values", tmp_path / "values.yaml")
    assert plain == from_helm(values=values)
    assert plain != from_command()


def test_the_chart_passes_helms_lint():
    helm("lint", "--strict", CHART)


def test_helm_leaves_a_namespace_that_holds_its_own_record_to_the_user():
    assert from_helm().keys() - from_helm("--namespace", NAMESPACE).keys() == {
        ("Namespace", NAMESPACE)
    }


def test_the_overlays_are_the_values_of_the_same_name():
    overlay = from_kustomize(DEPLOY / "kustomize/openshift")
    rules = from_kustomize(DEPLOY / "kustomize/nfd")
    assert overlay | rules == from_command("--set=openshift=true", "--set=nfdRules=true")
    assert overlay.keys() - from_command().keys() == {("RoleBinding", "accelplane-privileged")}


def test_a_users_kustomization_changes_the_image_and_the_namespace_everywhere(tmp_path):
    shutil.copytree(DEPLOY / "kustomize", tmp_path / "base")
    image = {"name": DEFAULT_IMAGE.partition(":")[0], "newName": "my.example/a", "newTag": "1.10"}
    mine = {"resources": ["base/cluster"], "namespace": "mine", "images": [image]}
    (tmp_path / "kustomization.yaml").write_text(json.dumps(mine))

    assert from_kustomize(tmp_path) == from_command("--image=my.example/a:1.10", "--namespace=mine")


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_the_operators_daemon_sets_agree_with_the_agents(family):
    install = from_command()
    sample = yaml.safe_load((DEPLOY / f"samples/plugins/{family.name}.yaml").read_text())
    plugin = daemon_set(family, msgspec.convert(sample, family.resource_type), Install())
    agent = install["DaemonSet", "accelplane-agent"]
    theirs, ours = (each["spec"]["template"]["spec"] for each in (plugin, agent))

    assert plugin["metadata"]["namespace"] == agent["metadata"]["namespace"]
    assert theirs["nodeSelector"] == ours["nodeSelector"]
    for key in ("image", "resources", "securityContext"):
        assert theirs["containers"][0][key] == ours["containers"][0][key]
    assert family.account is None or ("ClusterRole", family.account.role) in install


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    manifests("--write", folder, "--olm-image", DIGEST)
    objects = parsed("---\n".join(p.read_text() for p in folder.glob("olm/manifests/*.yaml")))
    (name,) = (name for kind, name in objects if kind == "ClusterServiceVersion")
    return objects.pop(("ClusterServiceVersion", name)), objects


def test_the_bundle_agrees_with_the_cluster_profile(bundle):
    version, objects = bundle
    install = from_command("--set=openshift=true")
    strategy = version["spec"]["install"]["spec"]

    annotations = version["metadata"]["annotations"]
    assert annotations["operatorframework.io/suggested-namespace"] == NAMESPACE
    for key, each in objects.items():
        install[key]["metadata"].pop("namespace", None)
        assert each == install[key]
    owned = {each["name"] for each in version["spec"]["customresourcedefinitions"]["owned"]}
    assert owned == {name for kind, name in install if kind == "CustomResourceDefinition"}
    for kind, field in (("ClusterRole", "clusterPermissions"), ("Role", "permissions")):
        assert {each["serviceAccountName"]: each["rules"] for each in strategy[field]} == {
            name: install[kind, name]["rules"]
            for name in pods(install).keys() - {"accelplane-agent"}
            if (kind, name) in install
        }
    assert {each["name"]: each["spec"]["selector"] for each in strategy["deployments"]} == {
        name: each["spec"]["selector"]
        for (kind, name), each in install.items()
        if kind == "Deployment"
    }


def test_the_bundle_pins_every_image_and_cannot_block_pods(bundle):
    spec = bundle[0]["spec"]
    deployments = spec["install"]["spec"]["deployments"]
    its_pods = {each["name"]: each["spec"]["template"]["spec"] for each in deployments}

    assert {each["image"] for pod in its_pods.values() for each in containers(pod)} == {DIGEST}
    assert [each["image"] for each in spec["relatedImages"]] == [DIGEST]
    assert variables(its_pods["accelplane-controller"])["ACCELPLANE_SHA"] == DIGEST
    assert DEFAULT_IMAGE not in json.dumps(bundle[0])
    on_pods = [h for h in spec["webhookdefinitions"] if h["rules"][0]["resources"] == ["pods"]]
    assert {hook["failurePolicy"] for hook in on_pods} == {"Ignore"}


def test_the_bundle_needs_a_digest_and_says_when_it_has_a_placeholder(tmp_path, capsys):
    assert main(["manifests", f"--write={tmp_path}", "--olm-image=example.com/a:1.10"]) == 1
    assert "has no digest" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
    committed = (DEPLOY / "olm/manifests/accelplane.clusterserviceversion.yaml").read_text()
    assert olm.PLACEHOLDER in committed
    assert "placeholder" in committed.splitlines()[0]
