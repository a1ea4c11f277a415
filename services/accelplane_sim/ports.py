"""Loopback ports that stay free for the servers that they are meant for."""

import socket

from accelplane_runtime.flags import Address

LOOPBACK = "127.0.0.1"


class Ports:
    """Holds each port with a socket that is bound and does not listen.

    The kernel then gives the port to no outgoing connection, while a server that sets
    SO_REUSEADDR, as Go's and asyncio's do, can bind it at its start and at every restart.
    """

    def __init__(self) -> None:
        self._holders: list[socket.socket] = []

    def reserve(self) -> Address:
        holder = socket.socket()
        self._holders.append(holder)
        holder.bind((LOOPBACK, 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        return Address(*holder.getsockname())

    def close(self) -> None:
        while self._holders:
            self._holders.pop().close()
