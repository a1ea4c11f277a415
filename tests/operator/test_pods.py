"""The pods that resources stand for, with no cluster."""

import argparse

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from accelplane_agent import plugin as plugin_command
from accelplane_api.operator.containers import BusAccess
from accelplane_api.operator.daemon_set import Install, pod_spec
from accelplane_api.operator.families import FAMILIES
from accelplane_api.operator.images import Images
from accelplane_api.quantity import parse_quantity
from accelplane_cli import provision as provision_command
from accelplane_controller import service
from accelplane_controller.operator.settings import operator_settings
from accelplane_devices import load_family
from accelplane_runtime.errors import UserError
from tests.operator.site import OURS
from tests.operator.specs import specs

INSTALL = Install(images=Images(OURS))
MANAGED = {"resourceManager": True, "sharedDevNum": 2}


def pod(family, install=INSTALL, **spec):
    return pod_spec(FAMILIES[family], msgspec.convert(spec, FAMILIES[family].spec), install)


def env(container):
    return {each["name"]: each.get("value") for each in container.get("env", ())}


def host_paths(spec):
    return {
        v["hostPath"]["path"]: v["hostPath"].get("type") for v in spec["volumes"] if "hostPath" in v
    }


def parsed(command, argv):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    command.add_arguments(parser)
    return parser.parse_args(getattr(command, "normalise", list)(argv))


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=40)
@given(data=st.data())
def test_every_container_is_bounded_and_labelled_and_nothing_repeats(family, data):
    spec = pod(family, **data.draw(specs(family)))
    containers = spec["containers"] + spec.get("initContainers", [])
    assert len({each["name"] for each in containers}) == len(containers)
    mounted = set()
    for container in containers:
        amounts = container["resources"]
        for name in ("cpu", "memory"):
            assert parse_quantity(amounts["requests"][name]) <= parse_quantity(
                amounts["limits"][name]
            )
        assert container["securityContext"]["seLinuxOptions"]["type"].startswith("container_device")
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert (container["securityContext"].get("runAsUser") == 0) == (container["image"] == OURS)
        for key in ("name", "mountPath"):
            values = [mount[key] for mount in container["volumeMounts"]]
            assert len(set(values)) == len(values)
        mounted |= {mount["name"] for mount in container["volumeMounts"]}
    assert sorted(volume["name"] for volume in spec["volumes"]) == sorted(mounted)
    assert spec["automountServiceAccountToken"] == (spec["serviceAccountName"] != "default")


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=25)
@given(data=st.data())
def test_our_commands_take_the_arguments_that_they_are_given(family, data):
    wanted = data.draw(specs(family, images=[""]))
    spec = pod(family, **wanted)
    (server,) = spec["containers"]
    assert server["command"] == ["accelplane", "plugin", family]
    args = parsed(plugin_command, [family, *server["args"]])
    assert not args.ignored
    chosen = load_family(family).settings(**args.selection.flags)
    assert getattr(chosen, "shared_dev_num", 1) == wanted.get("sharedDevNum", 1)
    assert args.health_listen.port == server["ports"][0]["containerPort"]
    paths = {mount["mountPath"] for mount in server["volumeMounts"]}
    kubelet = {f"{args.kubelet_dir}/{name}" for name in ("device-plugins", "pod-resources")}
    assert paths >= {f"{args.host_root}/sys", f"{args.host_root}/dev", *kubelet}
    assert (str(args.cdi_dir) in paths) == (family in ("fpga", "gpu", "sgx"))
    for init in spec.get("initContainers", ()):
        if init["image"] == OURS:
            assert init["command"][:2] == ["accelplane", "provision"]
            args = parsed(provision_command, init["command"][2:] + init.get("args", []))
            assert args.families == [family]
            assert family in provision_command.FAMILIES


@pytest.mark.parametrize(
    ("family", "spec", "args"),
    [
        ("qat", {}, "-dpdk-driver vfio-pci -kernel-vf-drivers c6xxvf,4xxxvf -max-num-devices 32"),
        (
            "sgx",
            {"dcapInfraResources": True},
            "-enclave-limit 1 -provision-limit 1 -dcap-infra-resources",
        ),
        ("gpu", {"monitoringMode": "split"}, "-shared-dev-num 1 -allocation-policy none"),
        (
            "gpu",
            {
                "enableMonitoring": True,
                "monitoringMode": "split",
                "denyIDs": "0x56c0",
                "bypathMode": "all",
            }
            | MANAGED,
            (
                "-enable-monitoring -monitoring-mode=split -shared-dev-num 2 -resource-manager "
                "-allocation-policy none -deny-ids 0x56c0 -bypath all"
            ),
        ),
    ],
)
def test_the_references_arguments(family, spec, args):
    (container,) = pod(family, image=f"intel-{family}-plugin:0.32.1", **spec)["containers"]
    assert container["args"] == f"-v 0 {args}".split()


@pytest.mark.parametrize("init_image", ["", OURS, "intel/intel-fpga-initcontainer:0.36.0"])
def test_our_fpga_plugin_always_has_our_hook_installed_last(init_image):
    spec = pod("fpga", initImage=init_image)
    assert spec["initContainers"][-1]["command"] == ["accelplane", "provision", "fpga"]
    assert host_paths(spec)["/opt/intel/fpga-sw"] == "DirectoryOrCreate"


def test_our_qat_plugin_has_its_functions_bound_for_it():
    (init,) = pod("qat", dpdkDriver="igb_uio")["initContainers"]
    assert {"--bind-only", "--dpdk-driver=igb_uio"} <= set(init["args"])
    (init,) = pod("qat", initImage=OURS)["initContainers"]
    assert "--bind-only" not in init["args"]


@pytest.mark.parametrize(("drivers", "ids"), [([], "37c8 4940 4942 4944"), (["6xxxvf"], "4948")])
def test_qat_is_provisioned_for_the_drivers_that_the_plugin_gets(drivers, ids):
    (init,) = pod("qat", initImage=OURS, kernelVfDrivers=drivers)["initContainers"]
    assert env(init)["ENABLED_QAT_PF_PCIIDS"] == ids


def test_dsa_with_vfio_sees_it_where_the_host_has_it():
    spec = pod("dsa", image="intel-dsa-plugin:0.36.0", driver="vfio-pci")
    assert spec["volumes"][0] == {"name": "devfs", "hostPath": {"path": "/dev/vfio"}}
    assert spec["containers"][0]["volumeMounts"][0]["mountPath"] == "/dev/vfio"


def test_our_resource_manager_does_not_need_nfd():
    spec = pod("gpu", **MANAGED)
    assert spec["serviceAccountName"] == "gpu-manager-sa"
    assert "-resource-manager" in spec["containers"][0]["args"]
    assert list(env(spec["containers"][0])) == ["NODE_NAME", "HOST_IP"]
    paths = host_paths(spec)
    assert paths["/etc/kubernetes/node-feature-discovery/features.d/"] == "DirectoryOrCreate"
    assert paths["/var/lib/kubelet/pki/kubelet.crt"] == "FileOrCreate"


def test_an_image_with_no_resource_manager_is_not_given_its_flag():
    image = "intel/intel-gpu-plugin:0.36.0"
    assert pod("gpu", image=image, **MANAGED) == pod("gpu", image=image, sharedDevNum=2)


def test_resources_replace_only_the_defaults_that_they_name_or_contradict():
    wanted = {"limits": {"cpu": "10m"}, "requests": {"memory": "1Gi"}}
    (container,) = pod("npu", resources=wanted)["containers"]
    both = {"cpu": "10m", "memory": "1Gi"}
    assert container["resources"] == {"limits": both, "requests": both}


@pytest.mark.parametrize(
    ("flags", "bus"),
    [
        ([], BusAccess()),
        (["--bus=nats://me:p@ss@bus:4222"], BusAccess("nats://bus:4222")),
        (["--bus=nats://bus:4222", "--plugin-bus="], BusAccess()),
        (["--plugin-bus=tls://b:1", "--plugin-bus-secret=s"], BusAccess("tls://b:1", "s")),
    ],
)
def test_plugins_get_the_bus_but_never_the_controllers_credential(flags, bus):
    install = operator_settings(parsed(service, flags)).install
    assert install.bus == bus
    spec = pod("npu", install)
    variables = env(spec["containers"][0])
    assert variables.get("ACCELPLANE_BUS", "") == bus.url
    assert variables.get("ACCELPLANE_BUS_CERT_DIR") == (
        "/etc/accelplane/bus" if bus.secret else None
    )
    assert [v["secret"]["secretName"] for v in spec["volumes"] if "secret" in v] == list(bus.secret)
    assert "BUS" not in str(pod("npu", install, image="intel-npu-plugin:0.36.0"))


@pytest.mark.parametrize(
    ("flag", "advice"),
    [
        ("--controllers=operater", "'operator'"),
        ("--devices=", "gpu"),
        ("--namespace=A/b", "is not a name"),
        ("--plugin-image=Not an image", "is not an image"),
        ("--resync-period=1ms", "too short"),
        ("--plugin-bus=nats://me:hunter2@bus", "--plugin-bus-secret"),
    ],
)
def test_a_bad_flag_is_refused_with_advice(flag, advice, capsys):
    with pytest.raises(SystemExit):
        parsed(service, [flag])
    message = capsys.readouterr().err.splitlines()[-1]
    assert advice in message
    assert "hunter2" not in message


def test_devices_may_be_listed_or_repeated():
    chosen = operator_settings(parsed(service, ["--devices=gpu,sgx", "--devices", "qat"]))
    assert [family.name for family in chosen.families] == ["gpu", "sgx", "qat"]


def test_a_pin_must_be_a_whole_image(monkeypatch):
    monkeypatch.setenv("ACCELPLANE_SHA", "sha256:" + "0" * 64)
    with pytest.raises(UserError, match="ACCELPLANE_SHA must be a whole image"):
        operator_settings(parsed(service, []))
