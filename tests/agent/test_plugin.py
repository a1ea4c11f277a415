import argparse

import pytest

from accelplane_agent import plugin
from accelplane_devices import FAMILY_NAMES
from accelplane_runtime.errors import UserError
from accelplane_sim.hardware import Gpu, Npu
from tests.agent.names import I915

KLOG = (
    "-v 4 -vmodule=x=1 -logtostderr -alsologtostderr=false -stderrthreshold INFO -log_dir /d "
    "-log_file=f -log_file_max_size 1 -log_backtrace_at=a:1 -add_dir_header -one_output "
    "-skip_headers --skip_log_headers"
)


def parse(line):
    parser = argparse.ArgumentParser(prog="accelplane plugin")
    plugin.add_arguments(parser)
    return parser.parse_args(line.split(" "))


def settings(line):
    [only] = parse(line).selection.defaults().values()
    return only


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        ("gpu -shared-dev-num=10", "shared_dev_num", 10),
        ("gpu -shared-dev-num 10", "shared_dev_num", 10),
        ("gpu --shared-dev-num=0x10", "shared_dev_num", 16),
        ("gpu --shared-dev-num 2 -shared-dev-num 3", "shared_dev_num", 3),
        ("gpu -temp-limit -5", "temp_limit", -5),
        ("gpu -enable-monitoring -v=2", "enable_monitoring", True),
        ("gpu -enable-monitoring=T", "enable_monitoring", True),
        ("gpu -enable-monitoring=false", "enable_monitoring", False),
        ("gpu -enable-monitoring false", "enable_monitoring", True),
        ("gpu word -wsl", "wsl", False),
        ("gpu -v=1 -- -wsl", "wsl", False),
        ("gpu -allow-ids=0x56c1,\t0x56C0", "allow_ids", ("0x56c0", "0x56c1")),
        ("gpu -allow-ids= -xpumd-endpoint=", "allow_ids", ()),
        ("qat -kernel-vf-drivers c6xxvf,4xxxvf", "kernel_vf_drivers", ("c6xxvf", "4xxxvf")),
        ("sgx -enclave-limit 0 -dcap-infra-resources", "enclave_limit", 0),
        ("dsa -driver=vfio-pci", "driver", "vfio-pci"),
        (f"fpga {KLOG} -mode regiondevel", "mode", "regiondevel"),
    ],
)
def test_flags_are_read_as_go_reads_them(line, field, value):
    assert getattr(settings(line), field) == value


def test_the_fpga_plugins_own_flags(monkeypatch):
    monkeypatch.setenv("NODE_NAME", "from-env")
    args = parse("fpga -node-name n1 -kubeconfig=/k -master https://m")
    assert (args.node_name, str(args.kubeconfig), args.master) == ("n1", "/k", "https://m")
    args = parse("fpga -kubeconfig= -node-name=")
    assert (args.node_name, args.kubeconfig) == ("from-env", None)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gpu -shared-dev-num=0", ">= 1"),
        ("gpu -shared-dev-num=many", "not a whole number"),
        ("gpu -bypath=one", "use .*single"),
        ("gpu -wsl=maybe", "neither true nor false"),
        ("gpu -allow-ids=0x56c0,", "allowIds"),
        ("gpu -wsl -enable-monitoring", "cannot be used together"),
        ("qat -allocation-policy=", "use .*balanced"),
        ("qat -kernel-vf-drivers=4xxx", "use .*4xxxvf"),
        ("dlb -health-listen=80", "not HOST:PORT"),
    ],
)
def test_a_bad_value_is_a_user_error_which_exits_with_1(line, message):
    with pytest.raises(UserError, match=message):
        settings(line)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gpu -shared-dev-nun=2", "did you mean '--shared-dev-num'"),
        ("dlb -shared-dev-num=2", "no flag '-shared-dev-num'"),
        ("fpga -mode", "needs a value"),
        ("gpus", "did you mean 'gpu'"),
    ],
)
def test_an_unknown_flag_exits_with_2(line, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        parse(line)
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("family", FAMILY_NAMES)
def test_each_family_has_help(family, capsys):
    with pytest.raises(SystemExit, match="0"):
        parse(f"{family} -h")
    assert f"usage: accelplane plugin {family}" in capsys.readouterr().out


async def test_a_plugin_serves_its_family_alone(rig):
    for spec in (Gpu(), Gpu(), Npu()):
        rig.machine.plug(spec)
    process = rig.plugin("gpu", "-shared-dev-num=2", "-allocation-policy", "packed", "stray")
    ids = ["card0-0", "card0-1", "card1-0", "card1-1"]
    connection = await rig.kubelet.shows(I915, ids)
    assert await connection.prefer(ids[::-1], 2) == ["card0-0", "card0-1"]
    assert (await rig.logged(process, "agent.started"))["families"] == ["gpu"]
    assert rig.kubelet.sockets() == ["gpu.intel.com-i915.sock"]
    assert "'stray'" in process.records("flags.ignored")[0]["reason"]
