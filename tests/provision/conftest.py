import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from accelplane_sim.hardware import Machine
from tests.support.services import parse_record

HERE = Path(__file__).parent
UNSET_QUEUE = {"group_id": -1, "priority": 0, "name": "", "driver_name": "", "threshold": 0}
UNSET_QUEUE |= {"block_on_fault": 0, "max_transfer_size": 2097152}


class Outcome(NamedTuple):
    code: int
    records: list[dict]
    writes: list[str]

    def of(self, event):
        return [record for record in self.records if record["event"] == f"provision.{event}"]

    @property
    def failure(self):
        """The device, reason and remedy of the only failure."""
        [record] = self.of("failed")
        assert self.code == 1
        return f"{record.get('device')}: {record['reason']}; {record.get('remedy')}"


class Node(Machine):
    def __init__(self, root):
        super().__init__(root.resolve())
        self.faults = {}
        self.work = self.root / "work"
        self.config = self.work / "conf"
        self.config.mkdir(parents=True)
        program = self.root / "bin/accel-config"
        program.parent.mkdir()
        command = shlex.join(map(str, [sys.executable, "-S", HERE / "accel_config.py", self.root]))
        program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        program.chmod(0o755)

    def pci(self, address):
        return self.root / "sys/bus/pci/devices" / address

    def read(self, address, name):
        return (self.pci(address) / name).read_text().strip()

    def driver(self, address):
        link = self.pci(address) / "driver"
        return link.resolve().name if link.exists() else None

    def vf_drivers(self, address):
        return [self.driver(vf.resolve().name) for vf in sorted(self.pci(address).glob("virtfn*"))]

    def plug_idxd(self, spec):
        """Adds the attributes that only configuration needs. Gives the device's directory."""
        [device] = self.pci(self.plug(spec)).glob("[di][sa][ax][0-9]*")
        number = device.name[3:]
        attributes = {"clients": 0, "read_buffer_limit": 0, "version": "0x100"}
        for index in range(4):
            attributes[f"engine{number}.{index}/group_id"] = -1
            attributes[f"group{number}.{index}/read_buffers_allowed"] = 96
        for queue in device.glob("wq*"):
            attributes |= {f"{queue.name}/{name}": value for name, value in UNSET_QUEUE.items()}
        for name, value in attributes.items():
            (device / name).parent.mkdir(exist_ok=True)
            (device / name).write_text(f"{value}\n")
        return device

    def provision(self, *arguments, **env):
        (self.root / "faults.json").write_text(json.dumps(self.faults))
        (self.root / "writes").write_text("")
        done = subprocess.run(
            [sys.executable, HERE / "kernel.py", self.root, "--work-dir", self.work, *arguments],
            env={"PATH": str(self.root / "bin")} | env,
            capture_output=True,
            text=True,
            check=False,
        )
        records = [parse_record(line) for line in done.stderr.splitlines()]
        assert (done.stdout, records[-1]["event"]) == ("", "provision.finished")
        return Outcome(done.returncode, records, (self.root / "writes").read_text().splitlines())

    def assert_settled(self, *arguments, **env):
        again = self.provision(*arguments, **env)
        assert (again.code, again.writes, again.of("changed")) == (0, [], [])


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)
