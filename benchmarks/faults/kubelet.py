"""A simulated kubelet as a process of its own: `python kubelet.py NODE DIRECTORY KUBECONFIG`."""

import sys
from pathlib import Path
from typing import get_args

from accelplane_kube.client import open_api
from accelplane_runtime.logs import configure_logging
from accelplane_runtime.process import run_until_stopped
from accelplane_sim.kubelet import Kubelet
from accelplane_sim.kubelet.listings import Switch
from accelplane_sim.orders import Endpoint


async def main():
    node, directory, kubeconfig = sys.argv[1:]
    async with open_api(Path(kubeconfig), "sim-kubelet") as api:
        switches = {name: Switch() for name in get_args(Endpoint)}
        await Kubelet(api, node, Path(directory), {}).run(None, switches)


if __name__ == "__main__":
    configure_logging("kubelet")
    sys.exit(run_until_stopped(main))
