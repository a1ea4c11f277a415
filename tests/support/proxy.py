"""A TCP proxy on loopback that can do to a connection what a bad network does."""

import socket
import threading
from collections import deque
from contextlib import suppress
from urllib.parse import urlsplit


class TcpProxy:
    """`with TcpProxy(url) as proxy`, then connect to `proxy.url` instead.

    Given several URLs, it hands connections in turn to those that listen, as a Service does.
    """

    def __init__(self, *urls):
        parts = [urlsplit(url) for url in urls]
        self._targets = deque((each.hostname, each.port) for each in parts)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"{parts[0].scheme}://127.0.0.1:{self._listener.getsockname()[1]}"
        self.refusing = False
        self._sockets = set()
        self._silenced = set()
        self._requests_flow, self._answers_flow = threading.Event(), threading.Event()
        self.release()

    def __enter__(self):
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._accepting.join()
        self.cut()
        self.release()
        for each in (self._listener, *self._sockets.copy()):
            each.close()

    def silence(self):
        """The connections that are open now stay open and carry nothing. New ones work."""
        self._silenced.update(self._sockets.copy())

    def hold(self, *, answers=True):
        """What is sent, on old connections and new ones, arrives only after `release`."""
        self._requests_flow.clear()
        if answers:
            self._answers_flow.clear()

    def release(self):
        self._requests_flow.set()
        self._answers_flow.set()

    def cut(self):
        for each in self._sockets.copy():
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        while True:
            try:
                near, _ = self._listener.accept()
            except OSError:
                return
            if self.refusing or not (far := self._dial()):
                near.close()
                continue
            self._sockets.update((near, far))
            threading.Thread(target=self._serve, args=(near, far), daemon=True).start()

    def _dial(self):
        for _ in range(len(self._targets)):
            target = self._targets[0]
            self._targets.rotate()
            with suppress(OSError):
                return socket.create_connection(target)
        return None

    def _serve(self, near, far):
        back = threading.Thread(
            target=self._carry, args=(far, near, self._answers_flow), daemon=True
        )
        back.start()
        self._carry(near, far, self._requests_flow)
        back.join()
        for each in (near, far):
            self._sockets.discard(each)
            self._silenced.discard(each)
            each.close()

    def _carry(self, source, sink, flow):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                flow.wait()
                if source not in self._silenced:
                    sink.sendall(data)
        flow.wait()
        if source not in self._silenced:
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)
