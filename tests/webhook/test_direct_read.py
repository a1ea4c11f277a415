import anyio

from accelplane_api.mappings import ACCELERATOR_FUNCTION
from accelplane_kube.client import open_api
from accelplane_runtime.metrics import Metrics
from accelplane_webhook.direct_read import DirectReader
from tests.support.pods import function


async def test_requests_share_a_read_only_if_it_began_after_they_arrived(stack):
    answered, release, lists, names = anyio.Event(), anyio.Event(), [], {}
    async with open_api(stack.cluster.kubeconfig, "test") as api:
        real_list = api.list

        async def held_list(kind, *args, **options):
            lists.append(kind)
            listing = await real_list(kind, *args, **options)
            answered.set()
            await release.wait()
            return listing

        async def request(number):
            names[number] = list((await reader.read(stack.namespace)).functions)

        api.list = held_list
        reader = DirectReader(api, Metrics())
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(request, 0)
            await answered.wait()
            stack.cluster.apply(function("new", stack.namespace))
            for number in range(1, 21):
                tasks.start_soon(request, number)
            await anyio.wait_all_tasks_blocked()
            release.set()
    assert names == {0: []} | {number: ["new"] for number in range(1, 21)}
    assert lists.count(ACCELERATOR_FUNCTION) == 2
