"""Whom the client of the kubelet's /pods trusts, and what it takes for a list."""

import ssl

import pytest
from aiohttp import web

from accelplane_kubelet.pods_endpoint import Identity, KubeletFailed, get_pods
from accelplane_runtime.flags import Address
from accelplane_runtime.http import serve_http
from accelplane_runtime.pki import Authority
from tests.kubelet.peer import background

AUTHORITY = Authority.create("cluster")
POD_LIST = b'{"kind": "PodList", "items": [{"metadata": {"name": "a"}}]}'


@pytest.mark.parametrize(
    ("named", "trusted", "status", "body", "outcome"),
    [
        ("node-1", AUTHORITY, 200, POD_LIST, ["a"]),
        ("127.0.0.1", AUTHORITY, 200, POD_LIST, ["a"]),
        ("node-1", AUTHORITY, 200, b'{"kind": "PodList", "items": null}', []),
        ("node-2", AUTHORITY, 200, POD_LIST, "tls"),
        ("node-1", Authority.create("other"), 200, POD_LIST, "tls"),
        ("node-1", AUTHORITY, 500, POD_LIST, "bad_answer"),
        ("node-1", AUTHORITY, 200, b"{}", "bad_answer"),
        ("node-1", AUTHORITY, 200, POD_LIST[:-5], "bad_answer"),
    ],
)
async def test_answers(tmp_path, named, trusted, status, body, outcome):
    tokens = []

    async def answer(request):
        tokens.append(request.headers["Authorization"])
        return web.Response(status=status, body=body)

    app, tls = web.Application(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    app.router.add_get("/pods", answer)
    tls.load_cert_chain(*AUTHORITY.issue("kubelet", hosts=[named]).write(tmp_path))
    async with background() as tasks:
        at = await tasks.start(serve_http, app, Address("127.0.0.1", 0), tls)
        try:
            pods = await get_pods(at, "node-1", Identity("Bearer t", [b"", trusted.certificate]))
            got = [pod.metadata.name for pod in pods]
        except KubeletFailed as failure:
            got = failure.cause
    assert got == outcome
    assert tokens == ([] if outcome == "tls" else ["Bearer t"])
