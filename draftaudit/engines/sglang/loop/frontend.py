"""Runs SGLang's tokenizer manager and detokenizer in the scheduler's process, between two of its steps.

In production each has a process of its own. Here they take turns with the scheduler, so a workload repeats.
"""

import asyncio
import selectors
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import zmq
from sglang.srt.managers.detokenizer_manager import DetokenizerManager
from sglang.srt.managers.tokenizer_manager import TokenizerManager


class Frontend:
    def __init__(self, server: Any, ports: Any) -> None:
        self._loop = _TurnTakingLoop()
        asyncio.set_event_loop(self._loop)
        self.manager = TokenizerManager(server, ports)
        self._detokenizer = DetokenizerManager(server, ports)
        self._tasks: set[asyncio.Task] = set()
        self._errors: list[BaseException] = []
        # Left to start its own loop, the manager would handle signals, and kill its parent on any error.
        self.manager.event_loop = self._loop
        self.start(self.manager.handle_loop())

    def learn_limits(self, scheduler: Any) -> None:
        """Tell the manager how long a request may be, as the server does once its scheduler is ready."""
        told = scheduler.get_init_info()
        vars(self.manager).update({name: told[name] for name in told if name.startswith("max_req_")})

    def start(self, client: Coroutine[Any, Any, None]) -> None:
        """Have a client run from the next turn on."""
        task = self._loop.create_task(client)
        self._tasks.add(task)
        task.add_done_callback(self._ended)

    def take_turn(self) -> None:
        """Run the detokenizer, the manager and the clients until all of them wait for the scheduler."""
        with suppress(zmq.Again):
            self._detokenizer.event_loop()
        self.manager.recv_from_detokenizer.wake()
        self._loop.run_forever()
        if self._errors:
            raise self._errors[0]

    def _ended(self, task: asyncio.Task) -> None:
        self._tasks.remove(task)
        if error := task.exception():
            self._errors.append(error)


class _TurnTakingLoop(asyncio.SelectorEventLoop):
    """Stops where another event loop would wait. It has no threads, and its clock stands still."""

    def __init__(self) -> None:
        super().__init__(_NeverWaits(self.stop))

    def time(self) -> float:
        return 0

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> asyncio.Future:  # type: ignore[override]
        future = self.create_future()
        future.set_result(func(*args))
        return future


class _NeverWaits(selectors.SelectSelector):
    def __init__(self, instead: Callable[[], None]) -> None:
        super().__init__()
        self._instead = instead

    def select(self, timeout: float | None = None) -> list:
        if timeout != 0:
            self._instead()
        return []
