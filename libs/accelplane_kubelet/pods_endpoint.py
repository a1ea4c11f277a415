"""The kubelet's `GET /pods`.

The request is HTTP/1.0, whose answer is all that comes before the connection closes. That needs no
HTTP library, which would add 15 MiB to the agent and a quarter of a second to its first answer.
"""

import re
import ssl
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import anyio
import msgspec

from accelplane_kubelet.pods import ListedPod
from accelplane_runtime.errors import describe
from accelplane_runtime.flags import Address

MAX_ANSWER_BYTES = 32 * 1024 * 1024

Cause = Literal["unconfigured", "unreachable", "timeout", "tls", "denied", "bad_answer"]

_STATUS_LINE = re.compile(rb"HTTP/1\.[01] ([0-9]{3})")


class KubeletFailed(Exception):
    def __init__(self, cause: Cause, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


class Identity(NamedTuple):
    authorization: str | None
    roots: Sequence[bytes]
    """As PEM. Nothing else is trusted, not even the system's authorities."""


class _PodList(msgspec.Struct):
    kind: Literal["PodList"]
    items: list[ListedPod] | None = None


async def get_pods(at: Address, node: str, identity: Identity) -> list[ListedPod]:
    """Raises KubeletFailed. The caller sets the deadline.

    The certificate must name the node, as a self-signed one does, or else the address.
    """
    request = f"GET /pods HTTP/1.0\r\nHost: {at}\r\nUser-Agent: accelplane-agent\r\n"
    if identity.authorization:
        request += f"Authorization: {identity.authorization}\r\n"
    message, tls = f"{request}\r\n".encode(), _trusting(identity.roots)
    try:
        try:
            answer = await _exchange(at, node, tls, message)
        except ssl.SSLCertVerificationError:
            answer = await _exchange(at, at.host, tls, message)
    except ssl.SSLError as error:
        raise KubeletFailed("tls", f"no TLS with {at}: {describe(error)}") from None
    except (OSError, UnicodeError, anyio.BrokenResourceError, anyio.EndOfStream) as error:
        reason = describe(error.__cause__ or error)
        raise KubeletFailed("unreachable", f"cannot reach {at}: {reason}") from None
    return _pods_in(answer)


def _trusting(roots: Sequence[bytes]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    for root in roots:
        with suppress(ssl.SSLError, ValueError):  # a mount may have made kubelet.crt, empty
            context.load_verify_locations(cadata=root.decode("ascii", "ignore"))
    return context


async def _exchange(at: Address, name: str, tls: ssl.SSLContext, request: bytes) -> bytearray:
    answer = bytearray()
    async with await anyio.connect_tcp(
        at.host, at.port, ssl_context=tls, tls_hostname=name, tls_standard_compatible=False
    ) as stream:
        await stream.send(request)
        async for chunk in stream:
            answer += chunk
            if len(answer) > MAX_ANSWER_BYTES:
                raise KubeletFailed("bad_answer", f"the answer is over {MAX_ANSWER_BYTES} bytes")
    return answer


def _pods_in(answer: bytearray) -> list[ListedPod]:
    """No error quotes the body, which holds pods' environments."""
    status = _STATUS_LINE.match(answer)
    if status is None:
        raise KubeletFailed("bad_answer", "the answer is not HTTP")
    if (code := int(status[1])) != 200:
        cause: Cause = "denied" if code in (401, 403) else "bad_answer"
        raise KubeletFailed(cause, f"the kubelet answered HTTP {code}")
    body = memoryview(answer)[answer.find(b"\r\n\r\n") + 4 :]
    try:
        return msgspec.json.decode(body, type=_PodList).items or []
    except (ValueError, RecursionError):
        raise KubeletFailed("bad_answer", "the answer is not a PodList") from None
