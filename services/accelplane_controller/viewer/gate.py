"""Decides who may read. Any pod can reach our port, so coming through the proxy proves nothing."""

import base64
import hashlib
import time

import anyio
import msgspec

from accelplane_api import view
from accelplane_api.objects import Kind
from accelplane_kube.client import Api, decode
from accelplane_kube.errors import ApiError

_TOKEN_REVIEW = Kind("authentication.k8s.io/v1", "TokenReview", "tokenreviews")
_MAX_REMEMBERED = 1000
_REMEMBER_SECONDS = 30
_REVIEW_GAP_SECONDS = 0.05  # whoever knocks, the API server gets at most 20 reviews a second
_MAX_WAITING = 100


class Refusal(Exception):
    """`reason` continues the sentence that `view.REFUSAL` starts."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(view.REFUSAL + reason)
        self.status = status


class _Claims(msgspec.Struct):
    sub: str
    exp: float


class _User(msgspec.Struct, frozen=True):
    username: str = ""


class _Verdict(msgspec.Struct, frozen=True):
    authenticated: bool = False
    user: _User = _User()
    audiences: tuple[str, ...] = ()


class _Review(msgspec.Struct):
    status: _Verdict = _Verdict()


class Gate:
    def __init__(self, api: Api, namespace: str) -> None:
        self._api = Api(api.session, api.field_manager)  # a review is a POST, yet needs no Lease
        self._namespace = namespace
        self._user = f"system:serviceaccount:{namespace}:{view.ACCOUNT}"
        self._reviewed_at: dict[bytes, float] = {}
        self._next_review = 0.0

    async def admit(self, token: str) -> float:
        """For how many more seconds the token's bearer may read. Raises Refusal."""
        claims = _claims(token)
        if claims is None or claims.sub != self._user or claims.exp <= time.time():
            raise self._stranger()
        digest = hashlib.sha256(token.encode()).digest()
        if (
            time.monotonic() - self._reviewed_at.get(digest, -_REMEMBER_SECONDS)
            >= _REMEMBER_SECONDS
        ):
            await self._review(token)
            self._reviewed_at[digest] = time.monotonic()
            if len(self._reviewed_at) > _MAX_REMEMBERED:
                del self._reviewed_at[next(iter(self._reviewed_at))]
        return min(claims.exp - time.time(), view.TOKEN_SECONDS)

    async def _review(self, token: str) -> None:
        wait = max(0, self._next_review - time.monotonic())
        if wait > _MAX_WAITING * _REVIEW_GAP_SECONDS:
            raise Refusal(429, "has too many callers waiting; try again")
        self._next_review = time.monotonic() + wait + _REVIEW_GAP_SECONDS
        await anyio.sleep(wait)
        body = {"spec": {"token": token, "audiences": [view.AUDIENCE]}}
        try:
            answer = await self._api.request("POST", _TOKEN_REVIEW.path(), body=body, timeout=5)
            verdict = decode(answer, _Review).status
        except ApiError as error:
            raise Refusal(
                503, f"cannot check who is asking: {error}; it needs to create tokenreviews"
            ) from None
        is_ours = verdict.user.username == self._user and view.AUDIENCE in verdict.audiences
        if not (verdict.authenticated and is_ours):
            raise self._stranger()

    def _stranger(self) -> Refusal:
        return Refusal(
            403,
            f"answers only to a current token of the account {self._namespace}/{view.ACCOUNT}; "
            "use `accelplane status`, and check the clocks of the cluster",
        )


def _claims(token: str) -> _Claims | None:
    """What the token says of itself. Only the review shows whether that is true."""
    parts = token.split(".")
    if len(parts) != 3 or not token.isascii():
        return None
    try:
        return msgspec.json.decode(base64.urlsafe_b64decode(parts[1] + "=="), type=_Claims)
    except (ValueError, RecursionError):
        return None
