"""A node's brief visits to the API server. Importing this loads aiohttp."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from accelplane_kube import credentials
from accelplane_kube.client import Api
from accelplane_kube.session import Session

_NAME = "accelplane-agent"


@asynccontextmanager
async def node_api(kubeconfig: Path | None, master: str | None) -> AsyncIterator[Api]:
    """`master` replaces the kubeconfig's server. Raises UserError if there are no credentials."""

    async def load() -> credentials.Credentials:
        loaded = await credentials.load(kubeconfig, lean=True)
        return loaded._replace(server=master.rstrip("/")) if master and kubeconfig else loaded

    session = Session(load, await load(), _NAME)
    try:
        yield Api(session, _NAME)
    finally:
        await session.close()
