from datetime import UTC, datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding

from accelplane_webhook.expiry import expiry_of


def certificate(end):
    key, name = Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string("CN=" + "n" * 60)
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 2**150, datetime(1990, 1, 1, tzinfo=UTC), end
    )
    return builder.sign(key, None).public_bytes(Encoding.PEM)


@pytest.mark.parametrize("year", [1999, 2027, 2049, 2050, 9999])
def test_the_expiry_is_that_of_the_first_certificate(year):
    end = datetime(year, 3, 4, 5, 6, 7, tzinfo=UTC)
    chain = b"a comment\n" + certificate(end) + certificate(datetime(2030, 1, 1, tzinfo=UTC))
    assert expiry_of(chain) == expiry_of(chain.replace(b"\n", b"\r\n")) == end.timestamp()


@pytest.mark.parametrize("body", [b"", b"MA==", b"MAMCAQE=", b"!"])
def test_what_is_no_certificate_has_none(body):
    assert expiry_of(b"-----BEGIN CERTIFICATE-----" + body + b"-----END CERTIFICATE-----") is None
