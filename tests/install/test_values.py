"""What the values do, and how wrong ones are refused."""

import json

import pytest

from accelplane_api.names import NAMESPACE
from accelplane_cli.main import main
from accelplane_controller.controllers import CONTROLLERS
from tests.install.helm import CHART, helm
from tests.install.rendering import containers, from_command, from_helm, pods, variables


def test_the_node_profile_is_a_daemon_set_with_no_token():
    objects = from_command("--profile=node")
    assert objects.keys() == {("Namespace", NAMESPACE), ("DaemonSet", "accelplane-agent")}
    (pod,) = pods(objects).values()
    assert pod["automountServiceAccountToken"] is False
    assert "initContainers" not in pod
    assert all("hostPath" in volume for volume in pod["volumes"])


def test_every_container_is_confined_and_limited():
    objects = from_command()
    assert len({pod["serviceAccountName"] for pod in pods(objects).values()}) == 4
    for name, pod in pods(objects).items():
        assert pod["priorityClassName"].startswith("system-")
        assert {"startupProbe", "livenessProbe", "readinessProbe"} <= pod["containers"][0].keys()
        for container in containers(pod):
            security = container["securityContext"]
            assert security["readOnlyRootFilesystem"]
            assert security["capabilities"] == {"drop": ["ALL"]}
            assert security["allowPrivilegeEscalation"] is False
            assert security.get("runAsNonRoot", False) == (name != "accelplane-agent")
            assert container["resources"]["limits"].keys() == {"cpu", "memory"}


def test_secrets_are_shipped_empty_and_granted_only_by_name():
    objects = from_command()
    secrets = {name: each for (kind, name), each in objects.items() if kind == "Secret"}
    rules = [rule for each in objects.values() for rule in each.get("rules", ())]
    on_secrets = [rule for rule in rules if {"secrets", "*"} & set(rule.get("resources", ()))]

    assert not any({"data", "stringData"} & each.keys() for each in secrets.values())
    assert sorted(name for rule in on_secrets for name in rule["resourceNames"]) == sorted(secrets)
    assert not any("create" in rule["verbs"] for rule in on_secrets)


def test_only_the_families_that_are_named_are_provisioned():
    def inits(*args):
        return {
            c["name"]: c for c in pods(from_command(*args))["accelplane-agent"]["initContainers"]
        }

    assert inits().keys() == {"fpga-hook"}
    provision = inits("--set=agent.provision={qat,iaa}")["provision"]
    assert (provision["args"], provision["securityContext"]["privileged"]) == (["qat", "iaa"], True)


def test_only_boot_race_brings_the_right_to_delete_pods_and_it_keeps_the_other_controllers():
    def may_delete_pods(objects):
        rules = (rule for each in objects.values() for rule in each.get("rules", ()))
        return any("pods" in rule["resources"] and "delete" in rule["verbs"] for rule in rules)

    objects = from_command("--set=controller.bootRace=true")

    assert (may_delete_pods(from_command()), may_delete_pods(objects)) == (False, True)
    wanted = [name for name, each in CONTROLLERS.items() if each.by_default or name == "boot-race"]
    arguments = pods(objects)["accelplane-controller"]["containers"][0]["args"]
    assert f"--controllers={','.join(wanted)}" in arguments


def test_a_users_own_nats_replaces_ours():
    objects = from_command("--set=bus.url=tls://mine:4222", "--set=bus.secrets.agent=for-agents")
    assert not [name for _, name in objects if "bus" in name]
    by_name = pods(objects)
    assert {variables(pod)["ACCELPLANE_BUS"] for pod in by_name.values()} == {"tls://mine:4222"}
    with_certificates = [n for n, p in by_name.items() if "ACCELPLANE_BUS_CERT_DIR" in variables(p)]
    assert with_certificates == ["accelplane-agent"]
    arguments = by_name["accelplane-controller"]["containers"][0]["args"]
    assert "--plugin-bus-secret=for-agents" in arguments


def test_with_cert_manager_the_webhook_loses_its_rights_to_write():
    objects = from_command("--set=webhook.certManager=true")
    leaf = objects["Certificate", "accelplane-webhook-tls"]["spec"]
    pod = pods(objects)["accelplane-webhook"]

    assert not [name for _, name in objects if name == "accelplane-webhook-certificate"]
    assert f"accelplane-webhook.{NAMESPACE}.svc" in leaf["dnsNames"]
    assert {"name": "certificate", "secret": {"secretName": leaf["secretName"]}} in pod["volumes"]
    for kind in ("Mutating", "Validating"):
        assert objects[f"{kind}WebhookConfiguration", "accelplane"]["metadata"]["annotations"] == {
            "cert-manager.io/inject-ca-from": f"{NAMESPACE}/accelplane-webhook-tls"
        }


@pytest.mark.parametrize("render", [from_command, from_helm])
def test_text_that_looks_like_a_number_stays_text(render):
    objects = render(
        "--set=image=registry.example:5000/a:1.10",
        "--set=agent.config.gpu.denyIds={0x56c0,0x0880}",
        "--set=agent.nodeSelector.example\\.com/version=1.10",
    )
    pod = pods(objects)["accelplane-agent"]
    assert pod["containers"][0]["image"] == "registry.example:5000/a:1.10"
    assert pod["nodeSelector"]["example.com/version"] == "1.10"
    config = json.loads(objects["ConfigMap", "accelplane-agent"]["data"]["config.yaml"])
    assert config == {"gpu": {"denyIds": ["0x56c0", "0x0880"]}}


def test_bare_words_in_a_file_are_kept_by_the_command_and_refused_by_helm(tmp_path):
    text = "# mine\nagent:\n  nodeSelector: {v: 1.10}\n\n  config: {gpu: {denyIds: [0x56c0]}}\n"
    (file := tmp_path / "values.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))

    assert from_command("-f", file) == from_command(
        "--set=agent.nodeSelector.v=1.10", "--set=agent.config.gpu.denyIds={0x56c0}"
    )
    complaint = helm("template", CHART, "-f", file, check=False).stderr
    assert "nodeSelector" in complaint
    assert "denyIds" in complaint


@pytest.mark.parametrize(
    ("assignment", "named"),
    [
        ("profile=nodes", "profile"),
        ("imgae=x", "imgae"),
        ("image=a b", "image"),
        ("namespace=Mine", "namespace"),
        ("webhook.replicas=-1", "replicas"),
        ("agent.provision={gpu}", "provision"),
        ("agent.config.gpu.sharedDevNun=2", "sharedDevNun"),
        ("agent.config.gpu.sharedDevNum=0", "sharedDevNum"),
        ("agent.config.families={tpu}", "families"),
        ("bus.url=nats://me:password@host:4222", "url"),
    ],
)
def test_a_wrong_value_is_refused_by_name(assignment, named, capsys):
    assert main(["manifests", "--set", assignment]) == 1
    printed = capsys.readouterr()
    assert (printed.out, named in printed.err) == ("", True)
    refusal = helm("template", CHART, "--set", assignment, check=False)
    assert (refusal.stdout, named in refusal.stderr) == ("", True)


@pytest.mark.parametrize(
    ("argument", "complaint"),
    [
        ("--set=replicas", "is not KEY=VALUE"),
        ("--image=Example/A::1", "is not an image"),
        ("--set=bus.resources.requests.memory=9Gi", "the request is above the limit"),
        ("--set=bus.resources.limits.memory=1 GB", "is not a quantity"),
        ("--values=/nonexistent", "cannot read"),
        ("--olm-image=a", "needs --write"),
    ],
)
def test_the_command_refuses_what_a_schema_cannot(argument, complaint, capsys):
    assert main(["manifests", argument]) == 1
    assert complaint in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--config-text=gpu: {sharedDevNun: 2}"], "--config-text:1: gpu: unknown key"),
        (["--config-text={}", "--config=agent.yaml"], "both set; keep one"),
    ],
)
def test_the_agent_refuses_a_wrong_inline_config(flags, complaint, start_service, tmp_path):
    folders = [f"--{name}={tmp_path}" for name in ("host-root", "kubelet-dir", "cdi-dir")]
    assert (
        complaint in start_service("agent", *folders, *flags).wait_for("service.failed")["reason"]
    )
