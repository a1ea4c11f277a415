"""When a certificate expires, read without cryptography and its 10 MiB."""

import base64
import re
from datetime import datetime

_FIRST_PEM = re.compile(rb"-----BEGIN (?:TRUSTED |X509 )?CERTIFICATE-----([^-]+)-----END")
_VERSION, _UTC_TIME = 0xA0, 0x17


def expiry_of(pem: bytes) -> float | None:
    """Of the first certificate, in seconds since 1970. None if that cannot be told."""
    if (found := _FIRST_PEM.search(pem)) is None:
        return None
    try:
        certificate = _elements(base64.b64decode(found[1]))[0][1]
        fields = [body for tag, body in _elements(_elements(certificate)[0][1]) if tag != _VERSION]
        tag, end = _elements(fields[3])[1]  # after the serial number, the algorithm and the issuer
        century = b"" if tag != _UTC_TIME else b"20" if end < b"50" else b"19"
        moment = datetime.strptime((century + end).decode(), "%Y%m%d%H%M%S%z")
    except (ValueError, IndexError):
        return None
    return moment.timestamp()


def _elements(der: bytes) -> list[tuple[int, bytes]]:
    """The tag and content of each of a run of DER values."""
    elements = []
    while der:
        start, length = 2, der[1]
        if length > 0x7F:
            start += length - 0x80
            length = int.from_bytes(der[2:start])
        elements.append((der[0], der[start : start + length]))
        der = der[start + length :]
    return elements
