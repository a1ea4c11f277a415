"""The controller's memory does not follow the size of the cluster."""

import os
import signal

import anyio

from accelplane_api.names import NAMESPACE
from accelplane_kube.client import open_api
from tests.operator.site import resident_mib
from tests.support.waiting import wait_for

PODS = int(os.environ.get("UNRELATED_PODS", "400"))  # 10,000 take two minutes to create
_PADDING = "x" * (10_000_000 // PODS)  # so that holding them would show, however few they are
_CALLERS = 32


async def crowd(kubeconfig):
    """Half of them are in the plugins' own namespace."""
    spec = {
        "containers": [{"name": "a", "image": "a"}],
        "automountServiceAccountToken": False,
        "schedulerName": "none",
    }

    async def create(numbers):
        for number in numbers:
            path = f"/api/v1/namespaces/{NAMESPACE if number % 2 else 'default'}/pods"
            about = {"name": f"p{number}", "labels": {"app": "a"}, "annotations": {"a": _PADDING}}
            pod = {"metadata": about, "spec": spec}
            await api.request("POST", path, body=pod, timeout=120)

    async with open_api(kubeconfig, "test") as api, anyio.create_task_group() as tasks:
        for caller in range(_CALLERS):
            tasks.start_soon(create, range(caller, PODS, _CALLERS))


def test_unrelated_pods_cost_nothing(shared_site, start_service):
    """It leaves the control plane full, so its file is the package's last."""
    site = shared_site
    site.add_node("node", only="this")
    plugin = site.create("gpu", nodeSelector={"only": "this"})
    running = start_service(*site.controller_flags())
    site.report(plugin.pods()[0], ready=True)
    plugin.condition(reason="PodsReady")
    running.get("/metrics")
    before = resident_mib(running)

    for name in ("kube-scheduler", "kube-controller-manager"):  # they would double the work
        site.cluster.plane.children[name].send_signal(signal.SIGSTOP)
    try:
        anyio.run(crowd, site.cluster.kubeconfig)
        plugin.edit(logLevel=1)
        plugin.condition()
        during = resident_mib(running)
        running.stop()
        restarted = start_service(*site.controller_flags())
        plugin.edit(logLevel=2)
        plugin.condition()
        wait_for(lambda: restarted.get("/metrics")[0] == 200)
        after = resident_mib(restarted)
    finally:
        for name in ("kube-scheduler", "kube-controller-manager"):
            site.cluster.plane.children[name].send_signal(signal.SIGCONT)
    print(f"MiB before {before:.1f}, with the pods {during:.1f}, restarted {after:.1f}")
    assert restarted.wait_for("informer.started", kind="Pod")["objects"] == 1
    assert max(during, after) - before < 3
