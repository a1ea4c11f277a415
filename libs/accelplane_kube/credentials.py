"""Where the API server is and who we are, from a pod's service account or a kubeconfig.

kubernetes_asyncio costs 55 MiB and cannot be loaded in part. So the webhook and the agent load it
only for a kubeconfig, and read a service account's files themselves.
"""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from accelplane_runtime.errors import UserError, describe
from accelplane_runtime.flags import Address, add_flag
from accelplane_runtime.tls import trust

if TYPE_CHECKING:
    from aiohttp import BaseConnector, ClientSession

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


class Credentials(NamedTuple):
    server: str
    authorization: str | None
    tls_material: tuple[object, ...]
    """Differs after a certificate or CA has been replaced, which calls for new connections."""
    open_connector: Callable[[], "BaseConnector | None"]
    request_options: dict[str, Any]
    ca: bytes
    trust_env: bool = False
    """Whether HTTPS_PROXY and NO_PROXY count."""


def add_kubeconfig_flag(parser: argparse.ArgumentParser) -> None:
    add_flag(
        parser,
        "--kubeconfig",
        type=Path,
        metavar="FILE",
        help="how to reach the API server (default: the pod's service account)",
    )


def available(kubeconfig: Path | None) -> bool:
    in_a_pod = "KUBERNETES_SERVICE_HOST" in os.environ and (SERVICE_ACCOUNT / "token").exists()
    return kubeconfig is not None or in_a_pod


async def load(kubeconfig: Path | None, *, lean: bool, context: str | None = None) -> Credentials:
    """Read the credentials as they are now. Raises UserError."""
    if not available(kubeconfig):
        raise UserError("no service account token is mounted here; pass --kubeconfig FILE")
    try:
        if lean and not kubeconfig:
            return _from_service_account()
        return await _from_library(kubeconfig, context)
    except Exception as error:  # the library lets anything out of a malformed file
        # A YAML error quotes the line that it stopped at, and that may be a token.
        mark = getattr(error, "problem_mark", None)
        reason = f"not YAML at line {mark.line + 1}" if mark else describe(error)
        source = f"kubeconfig {kubeconfig}" if kubeconfig else f"service account {SERVICE_ACCOUNT}"
        raise UserError(f"cannot use {source}: {reason}; mend it or pass another") from None


def _from_service_account() -> Credentials:
    import aiohttp

    ca_file = SERVICE_ACCOUNT / "ca.crt"
    ca = ca_file.read_bytes()
    server = Address(
        os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
    )
    return Credentials(
        server=f"https://{server}",
        authorization="Bearer " + (SERVICE_ACCOUNT / "token").read_text().strip(),
        tls_material=(ca,),
        open_connector=lambda: aiohttp.TCPConnector(ssl=trust(ca_file)),
        request_options={},
        ca=ca,
    )


async def _from_library(kubeconfig: Path | None, context: str | None) -> Credentials:
    from kubernetes_asyncio import client, config
    from kubernetes_asyncio.client.rest import RESTClientObject

    settings = client.Configuration()
    if kubeconfig is None:
        config.load_incluster_config(
            settings,
            token_filename=SERVICE_ACCOUNT / "token",
            cert_filename=SERVICE_ACCOUNT / "ca.crt",
        )
    else:
        if os.pathsep not in str(kubeconfig):  # the library passes over a missing file in silence
            kubeconfig.open().close()
        await config.load_kube_config(
            str(kubeconfig), context, client_configuration=settings, persist_config=False
        )
    settings.disable_strict_ssl_verification = True
    files = (settings.ssl_ca_cert, settings.cert_file, settings.key_file)
    ca, *own = (Path(file).read_bytes() if file else b"" for file in files)
    options = {"proxy": settings.proxy, "server_hostname": settings.tls_server_name}

    def open_connector() -> "BaseConnector | None":
        theirs: ClientSession = RESTClientObject(settings).pool_manager
        connector = theirs.connector
        theirs.detach()
        return connector

    return Credentials(
        server=str(settings.host).rstrip("/"),
        authorization=settings.api_key.get("BearerToken", "").strip() or None,
        tls_material=(settings.verify_ssl, ca, *own),
        open_connector=open_connector,
        request_options={name: value for name, value in options.items() if value},
        ca=ca,
        trust_env=settings.trust_env,
    )
