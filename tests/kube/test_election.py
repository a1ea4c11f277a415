from contextlib import AsyncExitStack, asynccontextmanager

import anyio
import pytest

from accelplane_kube.client import open_api
from accelplane_kube.election import LEASE, Election, Timing
from accelplane_kube.errors import ApiError
from tests.support.proxy import TcpProxy
from tests.support.waiting import eventually

QUICK = Timing(lease=3, renew_deadline=2.5, retry=0.1)
PATIENT = Timing(lease=3600, renew_deadline=600, retry=0.1)


class Race:
    """Candidates for one Lease. `history` has each start and end of a term, in order."""

    def __init__(self, cluster, namespace, stack, tasks):
        self.history = []
        self.path = LEASE.path(namespace, "lease")
        self._cluster, self._namespace, self._stack, self._tasks = cluster, namespace, stack, tasks
        self._scopes = {}

    async def enter(self, name, timing, kubeconfig=None):
        api = await self._stack.enter_async_context(
            open_api(kubeconfig or self._cluster.kubeconfig, name)
        )
        election = Election(api, self._namespace, "lease", timing)

        async def lead():
            self.history.append(f"+{name}")
            try:
                await anyio.sleep_forever()
            finally:
                self.history.append(f"-{name}")

        async def run():
            with self._scopes[name]:
                await election.run(lead)

        self._scopes[name] = anyio.CancelScope()
        self._tasks.start_soon(run)
        return election

    def leave(self, name):
        self._scopes[name].cancel()

    async def reaches(self, *history):
        await eventually(lambda: len(self.history) >= len(history), f"{history}")
        assert self.history[: len(history)] == list(history)

    async def renewals(self, count):
        seen = set()
        await eventually(
            lambda: seen.add(self._cluster.get(self.path)["spec"]["renewTime"]) or len(seen) > count
        )


@asynccontextmanager
async def racing(cluster, namespace):
    async with AsyncExitStack() as stack, anyio.create_task_group() as tasks:
        yield Race(cluster, namespace, stack, tasks)
        tasks.cancel_scope.cancel()


async def test_one_of_many_wins_and_hands_over_when_it_stops(cluster, namespace):
    async with racing(cluster, namespace) as race:
        elections = {name: await race.enter(name, PATIENT) for name in "abcd"}
        await eventually(lambda: race.history)
        await race.renewals(3)
        (winner,) = [name for name, election in elections.items() if election.leading]
        race.leave(winner)
        await race.reaches(f"+{winner}", f"-{winner}")
        await eventually(lambda: len(race.history) > 2)
        await race.renewals(2)
        assert len(race.history) == 3
        assert cluster.get(race.path)["spec"]["leaseTransitions"] == 1


async def test_a_leader_that_is_cut_off_stops_before_the_next_starts(cluster, namespace, tmp_path):
    with TcpProxy(cluster.url) as proxy:
        kubeconfig = tmp_path / "kubeconfig"
        kubeconfig.write_text(cluster.kubeconfig.read_text().replace(cluster.url, proxy.url))
        async with racing(cluster, namespace) as race:
            first = await race.enter("a", QUICK, kubeconfig)
            await race.reaches("+a")
            await race.enter("b", PATIENT)
            proxy.refusing = True
            proxy.silence()
            await race.reaches("+a", "-a", "+b")

            proxy.refusing = False
            path = f"/api/v1/namespaces/{namespace}/configmaps"
            with pytest.raises(ApiError, match="no longer holds the Lease"):
                await first.api.send("POST", path, {"metadata": {"name": "late"}})
            race.leave("b")
            await race.reaches("+a", "-a", "+b", "-b", "+a")
            await first.api.send("POST", path, {"metadata": {"name": "late"}})


async def test_another_programs_lease_counts_by_our_clock_not_its_own(cluster, namespace):
    def theirs(seconds, time):
        spec = {
            "holderIdentity": "theirs",
            "leaseDurationSeconds": seconds,
            "renewTime": f"{time}-01-01T00:00:00.000000Z",
        }
        cluster.apply(
            {
                "apiVersion": LEASE.api_version,
                "kind": "Lease",
                "metadata": {"name": "lease", "namespace": namespace},
                "spec": spec,
            }
        )

    def reads():
        return sum(e["verb"] == "get" and e["requestURI"] == race.path for e in cluster.audit())

    theirs(3600, time=2001)
    async with racing(cluster, namespace) as race:
        await race.enter("a", PATIENT)
        await eventually(lambda: reads() >= 3, interval=0.2)
        assert race.history == []
        theirs(1, time=2999)
        await race.reaches("+a")
        theirs(3600, time=2001)
        await race.reaches("+a", "-a")

        cluster.request("DELETE", race.path)  # its holder still believes that it leads
        so_far = reads()
        await eventually(lambda: reads() >= so_far + 3, interval=0.2)
        assert race.history == ["+a", "-a"]
