"""AdmissionReview over HTTP: from a request body to a hook, and from its verdict to a response."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, Literal, TypeVar

import msgspec
from aiohttp import web

from accelplane_api.admission.mutation import Denied, Mutation, quoted, shortened
from accelplane_api.objects import Kind
from accelplane_bus import Bus
from accelplane_runtime.logs import log
from accelplane_runtime.metrics import Metrics

MAX_BODY_BYTES = 8 * 1024 * 1024  # an update holds two objects of up to 3 MiB each
_BODY_SECONDS = 10

_Object = TypeVar("_Object")


class _Resource(msgspec.Struct):
    group: str = ""
    version: str = ""
    resource: str = ""


class _KindName(msgspec.Struct):
    kind: str = ""


class Request(msgspec.Struct, rename="camel"):
    uid: str
    kind: _KindName | None = None
    resource: _Resource = msgspec.field(default_factory=_Resource)
    sub_resource: str | None = None
    operation: str = "CREATE"
    namespace: str | None = None
    dry_run: bool | None = None
    object: msgspec.Raw = msgspec.Raw(b"null")

    def expect(self, kind: Kind) -> None:
        asked = self.resource
        parts = (asked.group, asked.version, asked.resource, self.sub_resource)
        given, wanted = "/".join(filter(None, parts)), f"{kind.api_version}/{kind.plural}"
        if given == wanted and self.kind and self.kind.kind not in ("", kind.name):
            given = self.kind.kind
        if given != wanted:
            raise Denied(
                f"unexpected resource type {quoted(given)}; register this route for {wanted}"
            )

    def decode(self, object_type: type[_Object]) -> _Object:
        try:
            return msgspec.json.decode(self.object, type=object_type)
        except (ValueError, RecursionError) as error:
            raise Denied(f"cannot decode the object: {shortened(str(error))}") from None


class _Review(msgspec.Struct, rename="camel"):
    request: Request
    api_version: Literal["admission.k8s.io/v1"] = "admission.k8s.io/v1"
    kind: Literal["AdmissionReview"] = "AdmissionReview"


Hook = Callable[[Request, dict[str, Any]], Awaitable[Mutation | None]]
"""Raises Denied, or returns None for an object that is none of its business.

It puts what it learns about the object into the dict, for the log line.
"""

_decode_review = msgspec.json.Decoder(_Review).decode


class Reviewer:
    """Makes HTTP handlers of hooks. Each decision gives one log line, bus event and count."""

    def __init__(self, bus: Bus, metrics: Metrics) -> None:
        self._bus = bus
        self._outcomes = metrics.counter(
            "admissions_total", "Admission requests.", ["hook", "outcome"]
        )
        self._seconds = metrics.histogram("admission_seconds", "Time taken to decide.", ["hook"])

    def handler(self, name: str, hook: Hook) -> Callable[[web.Request], Awaitable[web.Response]]:
        self._outcomes.add(name, "failed", amount=0)  # so that the first one shows

        async def handle(http: web.Request) -> web.Response:
            try:
                request = await _read(http)
            except _Malformed as error:
                self._outcomes.add(name, "malformed")
                log.warning("admission.malformed", hook=name, reason=error.reason)
                return web.Response(status=error.status, text=error.reason + "\n")
            began = time.perf_counter()
            response = await self._decide(name, hook, request)
            self._seconds.observe(time.perf_counter() - began, name)
            review = {
                "apiVersion": "admission.k8s.io/v1",
                "kind": "AdmissionReview",
                "response": response,
            }
            return web.Response(body=msgspec.json.encode(review), content_type="application/json")

        return handle

    async def _decide(self, name: str, hook: Hook, request: Request) -> dict[str, Any]:
        about: dict[str, Any] = {"hook": name, "dry_run": request.dry_run or None}
        try:
            mutation = await hook(request, about)
        except Denied as denial:
            failed = denial.code >= 500
            self._outcomes.add(name, "failed" if failed else "denied")
            self._bus.report(
                "error" if failed else "warning",
                "admission.denied",
                **about,
                resource=denial.resource and shortened(denial.resource),
                reason=denial.message,
            )
            status = {"code": denial.code, "message": denial.message}
            return {"uid": request.uid, "allowed": False, "status": status}

        response: dict[str, Any] = {"uid": request.uid, "allowed": True}
        if mutation is None:
            self._outcomes.add(name, "ignored")
            return response
        self._outcomes.add(name, "allowed")
        self._bus.report(
            "info", "admission.allowed", **about, changed=bool(mutation.patch), **mutation.summary
        )
        if mutation.patch:  # bytes are encoded as base64, which is what the API server expects
            response |= {"patchType": "JSONPatch", "patch": msgspec.json.encode(mutation.patch)}
        if mutation.warnings:
            response["warnings"] = mutation.warnings
        return response


class _Malformed(Exception):
    def __init__(self, status: int, reason: str) -> None:
        self.status = status
        self.reason = reason


async def _read(http: web.Request) -> Request:
    too_large = f"the body is over the limit of {MAX_BODY_BYTES >> 20} MiB; send a smaller object"
    if (http.content_length or 0) > MAX_BODY_BYTES:
        raise _Malformed(413, too_large)
    try:
        async with asyncio.timeout(None if http.content.is_eof() else _BODY_SECONDS):
            body = await http.read()
    except web.HTTPRequestEntityTooLarge:
        raise _Malformed(413, too_large) from None
    except TimeoutError:
        raise _Malformed(408, f"the body did not arrive within {_BODY_SECONDS} s") from None
    except (web.RequestPayloadError, ConnectionError):
        raise _Malformed(400, "the body was cut short or wrongly encoded") from None
    try:
        return _decode_review(body.removeprefix(b"\xef\xbb\xbf")).request
    except (ValueError, RecursionError) as error:
        reason = f"the body is not an admission.k8s.io/v1 AdmissionReview: {shortened(str(error))}"
        raise _Malformed(400, reason) from None
