"""How a call to the API server fails."""

import msgspec


class ApiError(Exception):
    """A refusal, or with `status` 0, no usable answer at all."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"HTTP {status}: {message}" if status else message)
        self.status = status
        self.message = message

    @classmethod
    def from_body(cls, status: int, body: bytes) -> "ApiError":
        """The body is a Status, or anything at all if a proxy answered."""
        try:
            parsed = msgspec.json.decode(body, type=_Status)
        except (ValueError, RecursionError):
            return cls(status, body[:200].decode(errors="replace").strip())
        return cls(status or parsed.code, parsed.message)


class _Status(msgspec.Struct):
    code: int = 0
    message: str = ""
