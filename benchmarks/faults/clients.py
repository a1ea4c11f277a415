"""Asking the API server, the webhooks and the health ports, any of which may be down."""

import base64
import json
import re
import ssl
from contextlib import asynccontextmanager

import aiohttp

from accelplane_kube.client import open_api
from accelplane_kube.errors import ApiError
from benchmarks.faults.truth import Answer, Function
from benchmarks.reviews import review_of
from tests.support import pods

UNREACHABLE = (aiohttp.ClientError, OSError, TimeoutError)
# Longer than any fault. A write that was given up on could land after a later one.
_API_SECONDS = 90


@asynccontextmanager
async def open_clients(rig):
    async with open_api(rig.plane.kubeconfig, "faults") as api, aiohttp.ClientSession() as http:
        yield Clients(rig, api, http)


class Clients:
    def __init__(self, rig, api, http):
        self._rig = rig
        self._api = api
        self._http = http
        self._trust = (None, None)

    async def call(self, method, path, body=None, **options):
        """Raises ApiError."""
        answer = await self._api.request(method, path, body=body, timeout=_API_SECONDS, **options)
        return json.loads(answer)

    async def items(self, plural):
        return (await self.call("GET", f"/api/v1/{plural}"))["items"]

    async def create_pod(self, namespace, pod, **query):
        return await self.call("POST", f"/api/v1/namespaces/{namespace}/pods", pod, query=query)

    async def admit(self, namespace, pod, **query):
        """Create an FPGA pod through the API server."""
        try:
            created = await self.create_pod(namespace, pod, **query)
        except ApiError as error:
            denied = "denied the request" in error.message and error.status != 503
            return Answer(denial=error.message if denied else None)
        return Answer(_function_in(created["spec"]["containers"]))

    async def review(self, webhook, mapping, seconds):
        """Ask one replica, as the API server would."""
        namespace, name = mapping
        try:
            async with self._http.post(
                f"https://{self._rig.webhooks[webhook]}/pods",
                json=review_of(pods.pod(pods.container({name: 1})), namespace),
                ssl=self._tls(),
                timeout=aiohttp.ClientTimeout(seconds),
            ) as reply:
                response = (await reply.json())["response"]
        except UNREACHABLE:
            return Answer()
        if response["allowed"]:
            return Answer(_function_in(json.loads(base64.b64decode(response.get("patch", "W10=")))))
        status = response["status"]
        return Answer(denial=None if status.get("code") == 503 else status["message"])

    async def health(self, service, path):
        """The text, or None unless the answer is a 200."""
        url = f"http://{self._rig.health[service]}{path}"
        try:
            async with self._http.get(url, timeout=aiohttp.ClientTimeout(3)) as reply:
                return await reply.text() if reply.ok else None
        except UNREACHABLE:
            return None

    async def metrics(self, service):
        """By series, as /metrics spells them. Empty if there is no answer."""
        lines = (await self.health(service, "/metrics") or "").splitlines()
        rows = (line.rpartition(" ") for line in lines if not line.startswith("#"))
        return {series: float(value) for series, _, value in rows}

    def _tls(self):
        """A new context after each rotation, so that no old connection is used again."""
        ca = self._rig.certificate.ca_file.read_text()
        if ca != self._trust[0]:
            self._trust = ca, ssl.create_default_context(cadata=ca)
        return self._trust[1]


def _function_in(containers_or_patch):
    text = json.dumps(containers_or_patch).replace("~1", "/")
    resources = set(re.findall(r"fpga\.intel\.com/(?:af|region)-[\w.-]+", text))
    programmed = re.findall(r'"FPGA_AFU_\d+", "value": "(\w+)"', text)
    return Function(",".join(sorted(resources)) or "nothing", ",".join(programmed) or None)
