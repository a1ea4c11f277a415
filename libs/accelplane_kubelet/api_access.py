"""A node's brief visits to the API server. Importing this loads aiohttp."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from accelplane_kube import credentials
from accelplane_kube.client import Api, open_api_with


def node_api(kubeconfig: Path | None, master: str | None) -> AbstractAsyncContextManager[Api]:
    """`master` replaces the kubeconfig's server. Raises UserError if there are no credentials."""

    async def load() -> credentials.Credentials:
        loaded = await credentials.load(kubeconfig, lean=True)
        return loaded._replace(server=master.rstrip("/")) if master and kubeconfig else loaded

    return open_api_with(load, "agent")
