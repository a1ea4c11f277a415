"""A light HTTPS client that sends admission requests as the API server does."""

import asyncio
import base64
import json
import ssl
import time
from contextlib import asynccontextmanager

from tests.support import pods


def request_for(namespace, mapping):
    """About 4 KB, like a Deployment's pod once the API server has filled in its defaults."""
    env = [{"name": f"SETTING_{n}", "value": f"value-{n}"} for n in range(10)]
    mounts = [{"name": f"volume-{n}", "mountPath": f"/data/{n}"} for n in range(4)]
    fields = {f"f:field{n}": {".": {}, "f:name": {}, "f:value": {}} for n in range(36)}
    pod = pods.pod(
        pods.container({mapping: 1}, env=env, volumeMounts=mounts, imagePullPolicy="IfNotPresent"),
        volumes=[{"name": mount["name"], "emptyDir": {}} for mount in mounts],
        tolerations=[{"key": f"example.com/taint-{n}", "operator": "Exists"} for n in range(2)],
    )
    pod["metadata"] |= {
        "namespace": namespace,
        "labels": {"app": "bench", "pod-template-hash": "5d8f7c9b6"},
        "managedFields": [{"manager": "bench", "fieldsType": "FieldsV1", "fieldsV1": fields}],
    }
    body = json.dumps(review_of(pod, namespace))
    head = "POST /pods HTTP/1.1\r\nHost: webhook\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()


def review_of(pod, namespace):
    request = {
        "uid": "705ab4f5-6393-11e8-b7cc-42010a800002",
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "namespace": namespace,
        "operation": "CREATE",
        "userInfo": {"username": "bench"},
        "object": pod,
    }
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}


@asynccontextmanager
async def connected(address, ca_file):
    """Yields `ask(request)`, which returns the patch as text, or None for a denial."""
    host, _, port = address.rpartition(":")
    tls = ssl.create_default_context(cafile=ca_file)
    tls.check_hostname = False  # a webhook's certificate names its Service
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    reader, writer = await asyncio.open_connection(host, int(port), ssl=tls)

    async def ask(request):
        writer.write(request)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        length = int(head.partition(b"content-length:")[2].partition(b"\r")[0])
        response = json.loads(await reader.readexactly(length))["response"]
        return base64.b64decode(response.get("patch", "")).decode() if response["allowed"] else None

    try:
        yield ask
    finally:
        writer.transport.abort()


async def round_trips(address, ca_file, request, seconds):
    """Milliseconds for each request on one connection. Every one must be translated."""
    times, end = [], time.perf_counter() + seconds
    async with connected(address, ca_file) as ask:
        while (began := time.perf_counter()) < end:
            assert "af-" in (await ask(request) or ""), "the pod was not translated"
            times.append(1000 * (time.perf_counter() - began))
    return times
