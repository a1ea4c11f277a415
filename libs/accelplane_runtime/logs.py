"""Structured logs: one record per line on stderr, from our code and from libraries alike.

Every record has `timestamp`, `level`, `service` and `event`, a fixed dotted name. Fields bound
with `log_context` follow a task and its children, which lets the simulator run several services
in one process.
"""

import logging
import re
import sys
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from typing import Any, Literal, cast

import msgspec

from accelplane_runtime.imports import hidden

with hidden("rich"):  # structlog loads it whenever it is installed, at a cost of 5 MiB
    import structlog
    from structlog.typing import EventDict, FilteringBoundLogger

Level = Literal["debug", "info", "warning", "error"]
LEVELS: tuple[Level, ...] = ("debug", "info", "warning", "error")
FORMATS = ("json", "console")

log = cast(FilteringBoundLogger, structlog.get_logger())

_PLAIN_WORD = re.compile(r"[\w./:@+,-]+", re.ASCII)
# JSON leaves these as they are, but a terminal obeys them: C1 controls and text direction marks.
_TERMINAL_CONTROL = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_encoder = msgspec.json.Encoder(enc_hook=str)


def log_context(**fields: object) -> AbstractContextManager[None]:
    """Add fields to every record written inside the block, and by tasks started in it."""
    return structlog.contextvars.bound_contextvars(**fields)


def context_fields() -> dict[str, Any]:
    return structlog.contextvars.get_contextvars()


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def to_json(value: object) -> str:
    """JSON on one line that is safe to print, whatever text `value` holds."""
    try:
        text = _encoder.encode(value).decode()
    except UnicodeEncodeError:  # lone surrogates, from a file name that is not UTF-8
        import json

        text = json.dumps(value, default=str, ensure_ascii=False, separators=(",", ":"))
        text = text.encode(errors="replace").decode()
    if text.isascii() and "\x7f" not in text:
        return text
    return _TERMINAL_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def to_console(record: EventDict) -> str:
    """The same record for people. A value that is not a plain word is quoted and escaped."""
    fields = dict(record)
    head = "{} {:<7} {:<10} {}".format(
        *(fields.pop(key) for key in ("timestamp", "level", "service", "event"))
    )
    return head + "".join(f" {key}={_word(value)}" for key, value in fields.items())


def _word(value: object) -> str:
    return value if isinstance(value, str) and _PLAIN_WORD.fullmatch(value) else to_json(value)


def configure_logging(service: str, log_format: str = "json", level: str = "info") -> None:
    """Call once, from `main`. Warnings and libraries' logs are turned into records too."""
    render = to_json if log_format == "json" else to_console

    def finish(_logger: object, method: str, fields: EventDict) -> str:
        head = {
            "timestamp": timestamp(),
            "level": fields.pop("level", method),
            "service": fields.pop("service", service),
            "event": fields.pop("event"),
        }
        return render(head | {key: value for key, value in fields.items() if value is not None})

    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.format_exc_info,
            finish,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Stderr(),
        cache_logger_on_first_use=True,
    )
    # Below WARNING, libraries log request bodies and headers, which can hold tokens.
    logging.basicConfig(handlers=[_LibraryHandler()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    sys.unraisablehook = lambda lost: log.warning(
        "library.message", logger="python", reason=f"{lost.err_msg}: {lost.exc_value!r}"
    )


class _Stderr:
    def write(self, line: str) -> None:
        with suppress(OSError):  # a closed pipe or a full disk must not stop the service
            sys.stderr.write(line + "\n")
            sys.stderr.flush()

    debug = info = warning = error = write


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        write = log.error if record.levelno >= logging.ERROR else log.warning
        write(
            "library.message",
            logger=record.name,
            reason=record.getMessage(),
            exc_info=record.exc_info,
        )
