import json
import sys

import pytest
import yaml

from accelplane_cli.doctor import command, kubelet
from accelplane_cli.main import main
from accelplane_sim.rebuild import rebuild
from tests.provision.conftest import Node as ProvisionedMachine


class Report(dict):
    def faults(self):
        """Each device or check that is not ok, by its code. Kubelet checks that lack one aside."""
        entries = (each for each in self["devices"] + self["checks"] if each["verdict"] != "ok")
        return {each["code"]: each for each in entries if each["code"] != "kubelet_unchecked"}

    def offered(self):
        return {each["resource"] for each in self["devices"] if each["verdict"] == "ok"}

    def of_the_hardware(self):
        """All but what concerns the programs that run on the node."""
        ours = ("devices", "hook", "cdi")
        return self["devices"], [each for each in self["checks"] if each["subject"] in ours]


@pytest.fixture
def doctor(capsys, monkeypatch, tmp_path):
    """`doctor(*flags)` gives the report; `doctor.raw(*flags)` the exit code, stdout and stderr.

    It runs in this process, with none of this machine's own kubelet, credentials or agent.
    """
    monkeypatch.setattr(command, "configure_logging", lambda *_: None)
    monkeypatch.setattr(kubelet, "_USUAL_DIRECTORY", tmp_path / "no-kubelet")
    monkeypatch.setenv("ACCELPLANE_KUBELET_DIR", str(tmp_path / "no-kubelet"))
    monkeypatch.setenv("ACCELPLANE_CDI_DIR", str(tmp_path / "cdi"))
    monkeypatch.setenv("ACCELPLANE_LEVELZERO_SOCKET", str(tmp_path / "levelzero.sock"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)

    def raw(*flags):
        capsys.readouterr()
        code = main(["doctor", *map(str, flags)])
        sys.stdout.flush()
        return code, *capsys.readouterr()

    def report(*flags):
        code, out, err = raw("-o", "json", *flags)
        assert err == ""
        found = Report(json.loads(out))
        problems = [e for e in found["devices"] + found["checks"] if e["verdict"] == "problem"]
        assert (code, found["problems"]) == (int(bool(problems)), len(problems))
        assert all(each["reason"] and each["remedy"] for each in problems)
        return found

    report.raw = raw
    return report


class Node(ProvisionedMachine):
    """Fake hardware on which `accelplane provision` works, and an agent's config file."""

    def __init__(self, folder):
        super().__init__(folder / "host")
        self.settings = {}
        self.config_file = folder / "agent.yaml"
        self.flags = [f"--host-root={self.root}", f"--config={self.config_file}", "--node-name=n1"]
        self.configure()

    def configure(self, **sections):
        self.settings |= sections
        self.config_file.write_text(yaml.safe_dump(self.settings))


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


@pytest.fixture
def rebuilt(doctor, tmp_path):
    """`rebuilt(*flags)`: the report from the simulator's copy of that node."""

    def rebuild_and_examine(*flags):
        file, copy = tmp_path / "bundle.tar.gz", tmp_path / "copy"
        doctor(*flags, f"--bundle={file}")
        copy.mkdir()
        (copy / "agent.yaml").write_text(yaml.safe_dump(rebuild(file, copy / "host")))
        return doctor(f"--host-root={copy / 'host'}", f"--config={copy / 'agent.yaml'}")

    return rebuild_and_examine
