"""Stands in for the ZeroMQ sockets between SGLang's processes, which are all one process here."""

import asyncio
import pickle
from collections import defaultdict, deque
from typing import Any

import zmq
import zmq.asyncio

queues: defaultdict[str, deque[bytes]] = defaultdict(deque)
"""The messages that wait at each address."""


def open_mailbox(context: zmq.Context, kind: int, address: str, *args: object, **kwargs: object) -> object:
    """Stand in for the engine's `get_zmq_socket`."""
    return (AsyncMailbox if isinstance(context, zmq.asyncio.Context) else Mailbox)(queues[address])


class Mailbox:
    """Stands for a socket that never waits."""

    def __init__(self, messages: deque[bytes]) -> None:
        self._messages = messages

    def send(self, message: bytes, flags: int = 0) -> Any:
        self._messages.append(message)

    def recv(self, flags: int = 0) -> Any:
        if not self._messages:
            raise zmq.Again
        return self._messages.popleft()

    def send_pyobj(self, item: object, flags: int = 0, protocol: int | None = None) -> Any:
        return self.send(pickle.dumps(item, protocol))

    def recv_pyobj(self, flags: int = 0) -> Any:
        return pickle.loads(self.recv())


class AsyncMailbox(Mailbox):
    """Stands for a socket of asyncio. Its reader sleeps until `wake` is called."""

    def __init__(self, messages: deque[bytes]) -> None:
        super().__init__(messages)
        self._woken = asyncio.Event()

    def wake(self) -> None:
        self._woken.set()

    def send(self, message: bytes, flags: int = 0) -> asyncio.Future:
        sent = asyncio.get_event_loop().create_future()
        sent.set_result(super().send(message))
        return sent

    async def recv(self, flags: int = 0) -> bytes:
        while not self._messages:
            self._woken.clear()
            await self._woken.wait()
        return super().recv()

    async def recv_pyobj(self, flags: int = 0) -> Any:
        return pickle.loads(await self.recv())
