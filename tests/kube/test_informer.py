"""The informer against a real API server, with faults put in between."""

import gc
import math
import socket
import ssl
import time
from contextlib import asynccontextmanager, suppress
from typing import Literal
from urllib.parse import urlsplit

import aiohttp
import anyio
import pytest
from aiohttp import web
from structlog.testing import capture_logs

from accelplane_api.manifests.rbac import rule
from accelplane_api.objects import Kind, Object
from accelplane_kube import client, watch
from accelplane_kube.client import open_api
from accelplane_kube.errors import ApiError
from accelplane_kube.informer import Informer
from accelplane_runtime.flags import Address
from accelplane_runtime.http import serve_http
from accelplane_sim.access import write_kubeconfig
from tests.support.proxy import TcpProxy
from tests.support.waiting import eventually

NOTE = Kind("informer.example.com/v1", "Note", "notes")
RBAC = "rbac.authorization.k8s.io"


class Note(Object, frozen=True, kw_only=True):
    data: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)


def crd(kind):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{kind.group}"},
        "spec": {
            "group": kind.group,
            "scope": "Namespaced",
            "names": {"kind": kind.name, "plural": kind.plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


class Notes:
    """Labelled objects in one namespace, and an account that may watch them."""

    def __init__(self, cluster, namespace, folder):
        self.cluster, self.namespace = cluster, namespace
        self.kubeconfig = folder / "kubeconfig"
        self.metadata = metadata = {"name": "reader", "namespace": namespace}
        role = {"apiVersion": f"{RBAC}/v1", "metadata": metadata}
        cluster.apply(
            crd(NOTE),
            role | {"kind": "Role", "rules": [rule(NOTE.group, ["notes"], "list", "watch")]},
            role
            | {
                "kind": "RoleBinding",
                "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": "reader"},
                "subjects": [{"kind": "Group", "name": f"system:serviceaccounts:{namespace}"}],
            },
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata},
        )

    def sign_in(self, url=None, account="reader"):
        token = self.cluster.token(self.namespace, account)
        ca = self.cluster.ca.read_bytes()
        write_kubeconfig(self.kubeconfig, url or self.cluster.url, ca, token)

    def put(self, name, text):
        metadata = {"name": name, "namespace": self.namespace, "labels": {"note": "yes"}}
        self.cluster.apply(
            {
                "apiVersion": NOTE.api_version,
                "kind": "Note",
                "metadata": metadata,
                "data": {"text": text},
            }
        )

    def delete(self, name):
        assert self.cluster.request("DELETE", NOTE.path(self.namespace, name))[0] == 200

    @asynccontextmanager
    async def watched(self, prepare=lambda api: None, item_type=Note):
        """Yields the informer. `seen` is what its handler was told."""
        self.seen = {}

        def on_change(key, before, after):
            assert self.seen.pop(key.name, None) == (before and before.data["text"])
            if after:
                self.seen[key.name] = after.data["text"]

        async with open_api(self.kubeconfig, "test") as api, anyio.create_task_group() as tasks:
            prepare(api)
            informer = Informer(
                api,
                NOTE,
                item_type,
                namespace=self.namespace,
                selectors={"labelSelector": "note"},
                ping_every=0.1,
            )
            informer.on_change(on_change)
            with capture_logs() as self.logs:
                tasks.start_soon(informer.run)
                yield informer
                tasks.cancel_scope.cancel()

    async def become(self, **wanted):
        await eventually(lambda: self.seen == wanted, f"the informer to hold {wanted}")

    def events(self):
        return [line["event"] for line in self.logs]


@pytest.fixture
def notes(cluster, namespace, tmp_path):
    return Notes(cluster, namespace, tmp_path)


async def watching(informer):
    """Wait for a pong, which only an open watch gives."""
    await eventually(lambda: informer.synced)
    now = time.monotonic()
    await eventually(lambda: informer.current_as_of > now)


async def test_it_lists_in_pages_and_follows_changes_for_every_handler(notes, monkeypatch):
    monkeypatch.setattr(client, "_PAGE_SIZE", 2)
    notes.sign_in()
    for name in "abcde":
        notes.put(name, "1")
    async with notes.watched() as informer:
        await watching(informer)
        late = []
        informer.on_change(lambda key, *_: late.append(key.name))
        notes.put("a", "x" * 900_000)
        notes.delete("b")
        await notes.become(a="x" * 900_000, c="1", d="1", e="1")
        assert late == list("abcdeab")


async def test_a_watch_that_the_server_ends_goes_on_without_a_new_list(notes, monkeypatch):
    monkeypatch.setattr(watch.random, "randint", lambda *_: 1)
    notes.sign_in()

    def verbs():
        user = f"system:serviceaccount:{notes.namespace}:reader"
        entries = notes.cluster.audit()
        return [
            e["verb"]
            for e in entries
            if e["user"].get("username") == user and e["stage"] == "ResponseComplete"
        ]

    async with notes.watched():
        await eventually(lambda: verbs().count("watch") >= 2, interval=0.3)
        notes.put("a", "1")
        await notes.become(a="1")
        assert notes.events() == ["informer.started"]
    assert verbs().count("list") == 1


async def test_after_a_410_it_acts_on_what_changed_and_vanished(notes):
    notes.sign_in()
    notes.put("edited", "old")
    notes.put("deleted", "old")

    def fall_behind(api):
        real_list = api.list

        async def old_list(*args, **options):
            listing = await real_list(*args, **options)
            api.list = real_list
            notes.put("edited", "new")
            notes.delete("deleted")
            return listing._replace(version="1")

        api.list = old_list

    async with notes.watched(fall_behind):
        await notes.become(edited="new")
        assert notes.events() == ["informer.started", "informer.expired"]


async def test_a_silent_connection_stops_counting_as_current_and_is_replaced(notes, monkeypatch):
    monkeypatch.setattr(watch, "_MIN_PONG_SECONDS", 1.5)
    with TcpProxy(notes.cluster.url) as proxy:
        notes.sign_in(proxy.url)
        async with notes.watched() as informer:
            await watching(informer)
            proxy.silence()
            notes.put("a", "1")
            changed_at = time.monotonic()
            await eventually(lambda: informer.current_as_of > changed_at)
            assert notes.seen == {"a": "1"}
            assert "silent" in notes.logs[1]["reason"]


async def test_idle_connections_are_dropped_when_one_gives_no_answer(notes):
    with TcpProxy(notes.cluster.url) as proxy:
        notes.sign_in(proxy.url)
        async with open_api(notes.kubeconfig, "test") as api:
            async with anyio.create_task_group() as tasks:
                for _ in range(4):
                    tasks.start_soon(api.request, "GET", "/version")
            proxy.silence()
            with pytest.raises(ApiError, match="did not answer"):
                await api.request("GET", "/version", timeout=0.1)
            assert await api.request("GET", "/version")


def sockets_to(url):
    """Those of this process that are connected to the URL's port."""
    found = []
    for each in gc.get_objects():
        with suppress(OSError, IndexError):
            if type(each) is socket.socket and each.getpeername()[1] == urlsplit(url).port:
                found.append(each)
    return found


async def test_no_socket_waits_for_a_silent_server_to_say_goodbye(notes):
    with TcpProxy(notes.cluster.url) as proxy:
        notes.sign_in(proxy.url)
        async with notes.watched() as informer, open_api(notes.kubeconfig, "test") as api:
            await watching(informer)
            async with api.session.response(
                "GET", informer.kind.path(notes.namespace), {"watch": "true"}
            ):
                await api.request("GET", "/version")
                assert len(sockets_to(proxy.url)) >= 3
                proxy.silence()
            with pytest.raises(ApiError, match="did not answer"):
                await api.request("GET", "/version", timeout=0.1)
        await anyio.sleep(0)  # a transport closes its socket on the next turn
        assert sockets_to(proxy.url) == []


async def test_a_list_is_soon_tried_again_and_a_slow_server_gets_longer(notes, monkeypatch):
    deadlines, real = [], client.Api.list

    async def slow(*args, timeout, **options):
        deadlines.append(timeout)
        return await real(*args, timeout=timeout if len(deadlines) > 3 else 0, **options)

    monkeypatch.setattr(client.Api, "list", slow)
    notes.sign_in()
    async with notes.watched() as informer:
        await watching(informer)
    assert deadlines[:4] == [10, 20, 30, 30]


async def test_an_outage_is_logged_once_and_nothing_is_lost(notes):
    with TcpProxy(notes.cluster.url) as proxy:
        notes.sign_in(proxy.url)
        notes.put("a", "1")
        async with notes.watched() as informer:
            await watching(informer)
            proxy.refusing = True
            proxy.cut()
            notes.delete("a")
            notes.put("b", "1")
            await anyio.sleep(1)
            proxy.refusing = False
            await notes.become(b="1")
            await watching(informer)
            assert notes.events() == [
                "informer.started",
                "informer.interrupted",
                "informer.resumed",
            ]


async def test_a_refused_token_is_read_again_at_once(notes):
    write_kubeconfig(notes.kubeconfig, notes.cluster.url, notes.cluster.ca.read_bytes(), "expired")
    notes.put("a", "1")
    async with notes.watched(lambda _: notes.sign_in()):
        await notes.become(a="1")
        assert notes.events() == ["informer.started"]


async def test_a_missing_crd_is_logged_once_and_picked_up(cluster):
    kind = Kind("informer.example.com/v1", "Late", "lates")
    async with open_api(cluster.kubeconfig, "test") as api, anyio.create_task_group() as tasks:
        informer = Informer(api, kind, Object)
        answers = []
        informer.on_progress(lambda: answers.append(informer.current_as_of))
        with capture_logs() as logs:
            tasks.start_soon(informer.run)
            await eventually(lambda: len(answers) >= 2)
            assert answers[:2] == [-math.inf, -math.inf]
            cluster.apply(crd(kind))
            cluster.apply(
                {"apiVersion": kind.api_version, "kind": "Late", "metadata": {"name": "a"}}
            )
            await eventually(lambda: informer.items)
        tasks.cancel_scope.cancel()
    events = [line["event"] for line in logs]
    assert (events.count("informer.crd_missing"), events.count("informer.started")) == (1, 1)


async def test_an_unreadable_object_does_not_hide_the_others(notes):
    class Strict(Object, frozen=True, kw_only=True):
        data: dict[str, Literal["good"]]

    notes.sign_in()
    notes.put("a", "bad")
    notes.put("b", "good")
    async with notes.watched(item_type=Strict):
        await notes.become(b="good")
        assert [line["name"] for line in notes.logs if line["event"] == "object.unreadable"] == [
            "a"
        ]


async def test_behind_a_proxy_that_refuses_websockets_and_injects_faults(notes):
    """The API server itself cannot be made to give these answers."""
    faults = [(410, "gone"), (502, "<html>Bad Gateway</html>"), (200, "not JSON\n")]
    tls = ssl.create_default_context(cafile=notes.cluster.ca)
    streaming = anyio.Event()

    async def front(request):
        if "Upgrade" in request.headers:
            return web.Response(status=400)
        if "watch" in request.query and faults:
            status, text = faults.pop(0)
            return web.Response(status=status, text=text)
        headers = {"Authorization": request.headers["Authorization"]}
        async with (
            aiohttp.ClientSession() as session,
            session.get(notes.cluster.url + request.path_qs, headers=headers, ssl=tls) as real,
        ):
            response = web.StreamResponse(status=real.status)
            await response.prepare(request)
            if "watch" in request.query:
                streaming.set()
            async for chunk in real.content.iter_any():
                await response.write(chunk)
            return response

    app = web.Application()
    app.router.add_get("/{path:.*}", front)
    async with anyio.create_task_group() as tasks:
        address = await tasks.start(serve_http, app, Address("127.0.0.1", 0))
        notes.sign_in(f"http://{address}")
        async with notes.watched() as informer:
            await streaming.wait()
            listed_at = informer.current_as_of
            notes.put("a", "x" * 900_000)
            await notes.become(a="x" * 900_000)
            assert informer.current_as_of == listed_at  # a plain watch proves nothing
            assert notes.events()[1:] == [
                "informer.expired",
                "informer.interrupted",
                "informer.resumed",
            ]
        tasks.cancel_scope.cancel()
