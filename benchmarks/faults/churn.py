"""The users: they write mappings and create and delete pods, and every answer is judged."""

import itertools
import random
import time
from contextlib import asynccontextmanager, suppress
from functools import partial

import anyio

from accelplane_api.names import af_resource, region_resource
from accelplane_kube.errors import ApiError
from benchmarks.faults.layout import GPU, MAPPINGS, NAMESPACES, NODES, ORDINARY, PARTS, REGION_NAMES
from benchmarks.faults.truth import Function, grants_of
from tests.support import pods
from tests.support.waiting import eventually

_PODS_KEPT = 16
_SPELL_SECONDS = 25  # every third spell has only `af` mappings, so the region informer stops


class Churn:
    def __init__(self, clients, truth, seed):
        self._clients = clients
        self._truth = truth
        self._seed = seed
        self._began = time.monotonic()
        self._serial = itertools.count()
        self._latest = MAPPINGS[0]
        self._holders = set()
        self._resting = False
        self._busy = 0

    async def run(self):
        """Each job with the mean seconds between its rounds."""
        jobs = [
            *((partial(self._write_mapping, space), 0.8) for space in NAMESPACES),
            *((partial(self._review, name), 0.15) for name in PARTS["webhook"] * 2),
            *((self._create_fpga_pod, 1.2),) * 2,
            (self._create_gpu_pod, 1.2),
            (self._create_ordinary_pod, 1),
            (self._delete_pods, 0.7),
        ]
        async with anyio.create_task_group() as tasks:
            for number, (job, pause) in enumerate(jobs):
                tasks.start_soon(self._repeat, job, pause, random.Random(f"{self._seed}/{number}"))

    @asynccontextmanager
    async def resting(self):
        """So that there is one state to compare, and no later change can cover up a lost one."""
        self._resting = True
        await eventually(lambda: not self._busy, "the last requests to end", 120)
        yield
        self._resting = False

    async def _repeat(self, job, pause, dice):
        while True:
            await anyio.sleep(dice.uniform(0, 2 * pause))
            if not self._resting:
                self._busy += 1
                with suppress(ApiError):
                    await job(dice)
                self._busy -= 1

    async def _write_mapping(self, namespace, dice):
        _, name = mapping = dice.choice([each for each in MAPPINGS if each[0] == namespace])
        only_af = (time.monotonic() - self._began) // _SPELL_SECONDS % 3 == 2
        manifest, function = _new_mapping(namespace, name, dice, only_af)
        path = pods.mapping_path(manifest)
        if dice.random() < 0.25 or (only_af and name in REGION_NAMES):
            function, write = None, partial(self._clients.call, "DELETE", path)
        else:
            options = {"query": {"fieldManager": "churn"}}
            options["content_type"] = "application/apply-patch+yaml"
            write = partial(self._clients.call, "PATCH", path, manifest, **options)
        self._latest = mapping
        with self._truth.writing(mapping, function):
            await eventually(partial(_is_done, write, name), f"a write of {path}", 180, 0.3)
        self._latest = mapping

    def _some_mapping(self, dice):
        return self._latest if dice.random() < 0.3 else dice.choice(MAPPINGS)

    async def _review(self, webhook, dice):
        mapping, asked = self._some_mapping(dice), time.monotonic()
        answer = await self._clients.review(webhook, mapping, dice.choice((1, 10)))
        self._truth.judge_answer(mapping, asked, answer, webhook)

    async def _create_fpga_pod(self, dice):
        namespace, name = mapping = self._some_mapping(dice)
        function = self._truth.function(mapping)
        mode = "af" if function and "/af-" in function.resource else "region"
        pod = self._pod(dice, {name: 1}, [node for node in NODES if NODES[node] == mode])
        asked = time.monotonic()
        answer = await self._clients.admit(namespace, pod)
        self._truth.judge_answer(mapping, asked, answer, "the API server")
        self._truth.seen["FPGA pods created"] += bool(answer.function)

    async def _create_gpu_pod(self, dice):
        pod = self._pod(dice, {GPU: dice.choice((1, 1, 2))}, list(NODES))
        await self._clients.create_pod(dice.choice(NAMESPACES), pod)
        self._truth.seen["GPU pods created"] += 1

    async def _create_ordinary_pod(self, dice):
        def no_webhook():
            return self._truth.down.issuperset(PARTS["webhook"])

        none_before = no_webhook()
        try:
            await self._clients.create_pod(ORDINARY, self._pod(dice, {}, list(NODES)))
        except ApiError as error:
            self._truth.judge_ordinary_refusal(error.message)
        else:
            self._truth.seen["ordinary pods created"] += 1
            self._truth.seen["ordinary pods created with no webhook"] += (
                none_before and no_webhook()
            )

    def _pod(self, dice, amounts, nodes):
        """Half go straight to a node, so that kubelets are also asked for more than they have."""
        placement = {"nodeName": dice.choice(nodes)} if dice.random() < 0.5 else {}
        return pods.pod(pods.container(amounts), name=f"pod-{next(self._serial)}", **placement)

    async def _delete_pods(self, dice):
        present = await self._clients.items("pods")
        self._truth.judge_pods(present)
        holders = {pod["metadata"]["name"] for pod in present if grants_of(pod)}
        self._truth.seen["pods seen holding devices"] += len(holders - self._holders)
        self._holders = holders
        left = [pod["metadata"] for pod in present if "deletionTimestamp" not in pod["metadata"]]
        for pod in dice.sample(left, max(0, len(left) - _PODS_KEPT)):
            path = f"/api/v1/namespaces/{pod['namespace']}/pods/{pod['name']}"
            await self._clients.call("DELETE", path, {"gracePeriodSeconds": dice.choice((0, 30))})


def _new_mapping(namespace, name, dice, only_af):
    """Most ids are used once, so an answer tells which write it came from."""
    unique, on_the_nodes = f"{dice.getrandbits(128):032x}", dice.random() < 0.4
    if name in REGION_NAMES:
        manifest = pods.region(name, namespace)
        if not on_the_nodes:
            manifest["spec"]["interfaceId"] = unique
        return manifest, Function(region_resource(manifest["spec"]["interfaceId"]))
    if only_af or dice.random() < 0.6:
        afu_id = pods.NLB0 if on_the_nodes else unique
        function = Function(af_resource(pods.INTERFACE, afu_id))
        return pods.function(name, namespace, "af", afu_id), function
    return pods.function(name, namespace, "region", unique), Function(pods.REGION, unique)


async def _is_done(write, name):
    try:
        await write()
    except ApiError as error:  # a 404 that does not name the object is from a starting server
        return error.status == 404 and f'"{name}" not found' in error.message
    return True
