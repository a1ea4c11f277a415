"""CDI, as real containerds report it."""

import subprocess
from contextlib import contextmanager

import pytest

from accelplane_sim.hardware import Fpga, Gpu
from tests.support.debian import unpacked
from tests.support.sandbox import Sandbox
from tests.support.waiting import wait_for

CONFIG = """
version = 2
[plugins."io.containerd.grpc.v1.cri"]
disable_apparmor = true
{settings}
[plugins."io.containerd.grpc.v1.cri".registry.configs."registry.example".auth]
password = "hunter2"
"""
ON = 'enable_cdi = true\ncdi_spec_dirs = ["{cdi}"]'


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("sandbox")) as sandbox:
        yield sandbox


@pytest.fixture
def containerd(sandbox, node, doctor, tmp_path):
    @contextmanager
    def running(suite, settings):
        config, socket = tmp_path / "containerd.toml", node.root / "run/containerd/containerd.sock"
        config.write_text(CONFIG.format(settings=settings.format(cdi=tmp_path / "cdi")))
        # By way of a link, as a socket's own path must be short.
        socket.parent.mkdir(parents=True, exist_ok=True)
        sandbox.run("ln", "-sfn", socket.parent, "/run/here")
        program = unpacked("containerd", suite=suite) / "usr/bin/containerd"
        argv = (program, f"--config={config}", "--address=/run/here/containerd.sock")
        with sandbox.start(*argv, stderr=subprocess.DEVNULL) as process:
            try:
                wait_for(lambda: "cdi_unchecked" not in doctor(*node.flags).faults(), "containerd")
                yield
            finally:
                process.kill()

    node.plug(Fpga())
    node.configure(fpga={"mode": "region"})
    return running


@pytest.mark.parametrize(
    ("suite", "settings", "code", "remedy"),
    [
        ("bookworm", ON, "cdi_unsupported", "upgrade to containerd 1.7"),
        ("trixie", "", "cdi_off", "`enable_cdi = true`"),
        ("trixie", "enable_cdi = true", "cdi_dir_unread", "`cdi_spec_dirs`"),
    ],
)
def test_region_mode_needs_cdi(doctor, rebuilt, node, containerd, suite, settings, code, remedy):
    with containerd(suite, settings):
        report = doctor(*node.flags)
        copy = rebuilt(*node.flags)
    fault = report.faults()[code]
    assert (report["problems"], fault["verdict"], remedy in fault["remedy"]) == (1, "problem", True)
    assert copy.of_the_hardware() == report.of_the_hardware()


def test_the_remedies_work_and_no_password_is_bundled(doctor, rebuilt, node, containerd, tmp_path):
    with containerd("trixie", f"{ON}\ndevice_ownership_from_security_context = true"):
        report = doctor(*node.flags)
        rebuilt(*node.flags)
    assert (report["problems"], "cdi_on" in [each["code"] for each in report["checks"]]) == (
        0,
        True,
    )
    assert "as containerd has device_ownership" in report["devices"][0]["nonRoot"]["advice"]
    notes = (tmp_path / "copy/host/accelplane-bundle.json").read_text()
    assert ("containerd" in notes, "hunter2" in notes) == (True, False)


@pytest.mark.parametrize(("device", "verdict"), [(Fpga(), "problem"), (Gpu(), "note")])
def test_a_blocked_folder_matters_only_where_cdi_does(doctor, node, tmp_path, device, verdict):
    node.plug(device)
    node.configure(fpga={"mode": "region"})
    (tmp_path / "cdi").touch()
    assert doctor(*node.flags).faults()["cdi_unwritable"]["verdict"] == verdict
    (tmp_path / "cdi").unlink()
    assert "cdi_unwritable" not in doctor(*node.flags).faults()
