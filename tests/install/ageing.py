"""Certificates brought near their end, so that a test need not wait for it."""

from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization


def certificates(pem):
    return x509.load_pem_x509_certificates(pem)


def with_time_left(data, name, left):
    """The Secret's data, with `name` the same certificate but for its expiry."""
    (old,), (authority,) = certificates(data[name]), certificates(data["ca.crt"])
    draft = x509.CertificateBuilder(
        issuer_name=authority.subject,
        subject_name=old.subject,
        public_key=old.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=old.not_valid_before_utc.replace(tzinfo=None),
        extensions=list(old.extensions),
    ).not_valid_after(datetime.now(UTC) + left)
    new = draft.sign(serialization.load_pem_private_key(data["ca.key"], None), hashes.SHA256())
    return data | {name: new.public_bytes(serialization.Encoding.PEM)}
