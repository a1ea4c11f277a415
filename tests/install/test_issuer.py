"""Years of renewals, on a clock that the test moves."""

from datetime import UTC, datetime, timedelta

import pytest

from accelplane_kube.certificates import issuer
from accelplane_kube.certificates.order import Leaf, Order
from accelplane_runtime import pki
from tests.install.ageing import certificates

LEAVES = (Leaf("tls", "server", ("a.example",)), Leaf("agent", "agent"))
SECOND = timedelta(seconds=1)


@pytest.fixture
def clock(monkeypatch):
    class Clock(datetime):
        time = datetime(2030, 1, 1, tzinfo=UTC)

        @classmethod
        def now(cls, _=None):
            return cls.time

    for module in (issuer, pki):
        monkeypatch.setattr(module, "datetime", Clock)
    return Clock


def renewed(held, leaves=LEAVES):
    return issuer.renewed(Order("test", leaves, held))


def trusts(verifier, holder, at):
    """Whether the bundle in `verifier` accepts every certificate in `holder`."""
    valid = {c.subject: c for c in certificates(verifier["ca.crt"]) if c.not_valid_after_utc > at}
    for leaf in LEAVES:
        (certificate,) = certificates(holder[f"{leaf.stem}.crt"])
        if certificate.issuer not in valid or certificate.not_valid_after_utc <= at:
            return False
        certificate.verify_directly_issued_by(valid[certificate.issuer])
    return True


def test_for_years_a_side_that_is_a_step_behind_trusts_and_is_trusted(clock):
    issue, signers = renewed({}), set()
    while clock.time.year < 2035:
        clock.time = datetime.fromtimestamp(issue.due, UTC) - SECOND
        assert renewed(issue.data) == issue
        clock.time += SECOND
        before, issue = issue.data, renewed(issue.data)
        assert issue.data != before
        assert trusts(before, issue.data, clock.time + timedelta(days=1))
        assert trusts(issue.data, before, clock.time + timedelta(days=1))
        signers.add(certificates(issue.data["tls.crt"])[0].issuer)
    assert len(signers) >= 5
    assert len(certificates(issue.data["ca.crt"])) <= 3


def test_a_replica_whose_clock_is_behind_undoes_nothing(clock):
    issue = renewed({})
    while clock.time.year < 2033:
        clock.time = datetime.fromtimestamp(issue.due, UTC)
        issue = renewed(issue.data)
        clock.time -= timedelta(minutes=10)
        assert renewed(issue.data).data == issue.data


@pytest.mark.parametrize("days", [100, 729, 3000])
def test_after_a_long_shutdown_all_is_valid_until_the_next_renewal(clock, days):
    held = renewed({}).data
    clock.time += timedelta(days=days)
    issue = renewed(held)
    assert trusts(issue.data, issue.data, datetime.fromtimestamp(issue.due, UTC))


@pytest.mark.parametrize("name", ["ca.crt", "ca.key", "tls.crt", "tls.key"])
@pytest.mark.parametrize("damage", ["gone", "cut", "another"])
def test_damage_is_repaired_and_a_sound_authority_is_kept(clock, name, damage):
    good = renewed({}).data
    held = {key: value for key, value in good.items() if key != name}
    if damage != "gone":
        held[name] = good[name][:-90] if damage == "cut" else renewed({}).data[name]

    data = renewed(held).data

    assert trusts(data, data, clock.time)
    assert renewed(data).data == data
    assert data[name] != held.get(name)
    assert (data["agent.crt"] == good["agent.crt"]) == name.startswith("tls")


def test_a_certificate_for_other_hosts_is_replaced():
    held = renewed({}).data
    data = renewed(held, (Leaf("tls", "server", ("b.example",)),)).data
    assert (data["ca.crt"] == held["ca.crt"], data["tls.crt"] == held["tls.crt"]) == (True, False)
