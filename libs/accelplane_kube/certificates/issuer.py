"""Brings a Secret's certificates up to date: an `Order` on stdin, an `Issue` on stdout.

It is a process of its own so that no service keeps cryptography, and its 10 MiB, in memory.

An authority is replaced in three steps, so that each side always trusts the other: its successor
joins the bundle; once that has had time to spread, the successor signs; and the old one leaves the
bundle when it expires. Every step follows from the dates in the Secret, so any replica can take it.
"""

import re
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import msgspec
from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from accelplane_kube.certificates.order import AUTHORITY_KEYS, BUNDLE, Data, Issue, Leaf, Order
from accelplane_runtime.pki import Authority, Credential

AUTHORITY_LIFETIME = timedelta(days=730)
LEAF_LIFETIME = timedelta(days=90)
TIME_TO_SPREAD = timedelta(days=7)

_PEM = re.compile(rb"-----BEGIN [A-Z ]+-----[^-]+-----END [A-Z ]+-----")
_UNUSABLE = (ValueError, TypeError, UnsupportedAlgorithm)


class _Pair(NamedTuple):
    credential: Credential
    certificate: x509.Certificate

    @property
    def expiry(self) -> datetime:
        return self.certificate.not_valid_after_utc


def renewed(order: Order) -> Issue:
    now = datetime.now(UTC)
    authorities = [each for each in _authorities(order.held) if each.expiry > now]
    if not authorities or authorities[-1].expiry - AUTHORITY_LIFETIME / 2 <= now:
        name = f"{order.authority} {now:%Y-%m-%dT%H:%M:%S}"  # verifiers look them up by name
        authorities.append(_pair(Authority.create(name, AUTHORITY_LIFETIME).credential))
    takeovers = list(map(_takeover, authorities, authorities[1:]))
    # The later ones too: a replica whose clock is ahead may have moved on already.
    signers = authorities[sum(moment <= now for moment in takeovers) :]
    leaves = {leaf.stem: _leaf(leaf, order.held, signers, now) for leaf in order.leaves}
    data = {
        BUNDLE: b"".join(each.credential.certificate for each in authorities),
        AUTHORITY_KEYS: b"".join(each.credential.key for each in authorities),
    }
    for stem, pair in leaves.items():
        data[f"{stem}.crt"], data[f"{stem}.key"] = pair.credential
    expires = min(pair.expiry for pair in leaves.values())
    due = min(
        authorities[0].expiry,
        authorities[-1].expiry - AUTHORITY_LIFETIME / 2,
        expires - LEAF_LIFETIME / 2,
        *(moment for moment in takeovers if moment > now),
    )
    return Issue(data, due.timestamp(), expires.timestamp())


def _takeover(old: _Pair, successor: _Pair) -> datetime:
    """Sooner than usual if the old one is about to expire, as after a long shutdown."""
    made = successor.expiry - AUTHORITY_LIFETIME
    return made + min(TIME_TO_SPREAD, (old.expiry - made) / 2)


def _authorities(held: Data) -> list[_Pair]:
    found = []
    blocks = (_PEM.findall(held.get(key, b"")) for key in (BUNDLE, AUTHORITY_KEYS))
    for certificate, key in zip(*blocks, strict=False):
        with suppress(*_UNUSABLE):
            found.append(_pair(Authority(Credential(certificate + b"\n", key + b"\n")).credential))
    return sorted(found, key=lambda each: each.expiry)


def _leaf(leaf: Leaf, held: Data, signers: list[_Pair], now: datetime) -> _Pair:
    with suppress(KeyError, *_UNUSABLE):
        pair = _pair(Credential(held[f"{leaf.stem}.crt"], held[f"{leaf.stem}.key"]))
        if (
            pair.expiry - LEAF_LIFETIME / 2 > now
            and pair.certificate.subject.rfc4514_string() == f"CN={leaf.name}"
            and _hosts(pair.certificate) == set(leaf.hosts)
            and any(_signed(pair, signer) for signer in signers)
        ):
            return pair
    signer = Authority(signers[0].credential)
    return _pair(signer.issue(leaf.name, hosts=leaf.hosts, lifetime=LEAF_LIFETIME))


def _pair(credential: Credential) -> _Pair:
    certificate = x509.load_pem_x509_certificate(credential.certificate)
    if load_pem_private_key(credential.key, None).public_key() != certificate.public_key():
        raise ValueError("the key is not the certificate's")
    return _Pair(credential, certificate)


def _hosts(certificate: x509.Certificate) -> set[str]:
    values = (extension.value for extension in certificate.extensions)
    names = (value for value in values if isinstance(value, x509.SubjectAlternativeName))
    return {str(name.value) for each in names for name in each}


def _signed(leaf: _Pair, authority: _Pair) -> bool:
    try:
        leaf.certificate.verify_directly_issued_by(authority.certificate)
    except (InvalidSignature, *_UNUSABLE):
        return False
    return True


if __name__ == "__main__":
    _order = msgspec.json.decode(sys.stdin.buffer.read(), type=Order)
    sys.stdout.buffer.write(msgspec.json.encode(renewed(_order)))
