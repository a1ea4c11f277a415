import ssl
import stat
from datetime import timedelta

import pytest

from accelplane_runtime.pki import Authority, Credential


def handshake(folder, trusted, server, client, host):
    """Both sides verify as strictly as Python 3.13 does. Returns the client's subject."""
    ends = []
    pipes = ssl.MemoryBIO(), ssl.MemoryBIO()
    for protocol, credential in (
        (ssl.PROTOCOL_TLS_CLIENT, client),
        (ssl.PROTOCOL_TLS_SERVER, server),
    ):
        context = ssl.SSLContext(protocol)
        context.verify_mode = ssl.CERT_REQUIRED
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        context.load_verify_locations(cadata=trusted.certificate.decode())
        context.load_cert_chain(*credential.write(folder))
        ends.append(context.wrap_bio(*pipes, bool(ends), None if ends else host))
        pipes = pipes[::-1]
    for end in ends * 3:
        try:
            end.do_handshake()
        except ssl.SSLWantReadError:
            continue
    return sorted(pair for (pair,) in ends[1].getpeercert()["subject"])


@pytest.mark.parametrize("host", ["127.0.0.1", "::1", "webhook.example"])
def test_strict_verifiers_accept_what_a_reloaded_authority_issues(tmp_path, host):
    original = Authority.create("ca")
    reloaded = Authority(Credential(*original.credential))
    server = reloaded.issue("server", hosts=["127.0.0.1", "::1", "webhook.example"])
    client = reloaded.issue("user", groups=["team"])

    subject = handshake(tmp_path, original, server, client, host)

    assert subject == [("commonName", "user"), ("organizationName", "team")]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"hosts": ["other"]}, "mismatch"),
        ({"hosts": ["host"], "lifetime": timedelta(minutes=-1)}, "expired"),
        ({}, "purpose|mismatch"),
    ],
)
def test_a_certificate_serves_only_its_hosts_and_its_time(tmp_path, options, complaint):
    authority = Authority.create("ca")
    server = authority.issue("host", **options)
    with pytest.raises(ssl.SSLCertVerificationError, match=complaint):
        handshake(tmp_path, authority, server, authority.issue("user"), "host")


def test_only_the_owner_can_read_a_key(tmp_path):
    _, key = Authority.create("ca").credential.write(tmp_path)
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
