"""The serving certificate, replaced without a restart."""

import ssl
from pathlib import Path

import anyio

from accelplane_runtime.errors import UserError, describe
from accelplane_runtime.logs import log
from accelplane_runtime.metrics import Metrics
from accelplane_webhook.expiry import expiry_of

_TLS12_CIPHERS = "ECDHE-ECDSA-AES256-GCM-SHA384:ECDHE-RSA-AES256-GCM-SHA384"
_REMEDY = "put a PEM certificate in tls.crt and its unencrypted key in tls.key"


class ServingCertificate:
    """Each handshake uses the files as they are then, or the last good pair if they are broken."""

    def __init__(self, directory: Path, metrics: Metrics) -> None:
        self._directory = directory
        self._files = (directory / "tls.crt", directory / "tls.key")
        self._seen = self._contents()
        try:
            self.context = self._current = self._load()
        except OSError as error:
            raise UserError(
                f"no usable certificate in {directory}: {describe(error)}; "
                f"{_REMEDY}, or change --cert-dir"
            ) from None
        self.context.sni_callback = self._on_handshake
        metrics.gauge(
            "serving_certificate_expiry_timestamp_seconds",
            "When the certificate that the webhook serves expires.",
            [],
            lambda: {} if self._expiry is None else {(): self._expiry},
        )

    async def run(self) -> None:
        """Look between handshakes too, so that a broken renewal is in the log at once."""
        while True:
            await anyio.sleep(2)
            self._refresh()

    def _on_handshake(
        self, connection: ssl.SSLObject | ssl.SSLSocket, _name: str | None, _: object
    ) -> None:
        self._refresh()
        connection.context = self._current

    def _refresh(self) -> None:
        contents = self._contents()
        if contents == self._seen:
            return
        self._seen = contents
        try:
            self._current = self._load()
        except OSError as error:
            log.warning(
                "certificate.rejected",
                path=str(self._directory),
                reason=describe(error),
                remedy=_REMEDY,
            )
        else:
            log.info("certificate.reloaded", path=str(self._directory))

    def _contents(self) -> list[bytes] | None:
        try:
            return [file.read_bytes() for file in self._files]
        except OSError:
            return None

    def _load(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers(_TLS12_CIPHERS)
        context.load_cert_chain(*self._files, password=lambda: b"")  # never prompt
        self._expiry = expiry_of(self._seen[0]) if self._seen else None
        return context
