"""Queues of tasks, and a thread to serve each worker. A failed task costs only its own worker."""

import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, Self

from ulpcheck.workers.tasks import FAILED, INTERRUPT, Fault, Task


class Worker(Protocol):
    def run(self, task: Task, is_unwanted: Callable[[], bool]) -> bytes | Fault: ...

    def close(self) -> None: ...


@dataclass
class Order:
    task: Task
    error_of: Callable[[Fault], Exception]  # What the future raises if the task has no answer.
    future: Future[Any]
    unwanted: bool = False


Queue = deque[Order]


class Pool:
    def __init__(self) -> None:
        self.interrupted = False  # Set by a signal's handler: every task then ends at once.
        self._changed = threading.Condition()
        self._closed = False
        self._orders: dict[Future[Any], Order] = {}
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        with self._changed:
            self._closed = self.interrupted = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def add_worker(self, worker: Worker, queues: Sequence[Queue], delay: float = 0.0) -> None:
        """After `delay` seconds, the worker takes orders from the first queue that has any."""
        args = worker, queues, time.monotonic() + delay
        self._threads.append(threading.Thread(target=self._serve, args=args, daemon=True))
        self._threads[-1].start()

    def place(self, queue: Queue, order: Order) -> Future[Any]:
        with self._changed:
            self._orders[order.future] = order
            queue.append(order)
            self._changed.notify_all()
        return order.future

    def drop(self, future: Future[Any]) -> None:
        """End a task, running or not."""
        if order := self._orders.get(future):
            order.unwanted = True

    def settle(self) -> None:
        """End every task, so that whatever comes next finds the pool idle."""
        with self._changed:
            futures = list(self._orders)
        for future in futures:
            self.drop(future)
        wait(futures)
        self.interrupted = False

    def carry_out(self, order: Order, worker: Worker) -> Future[Any]:
        """Run an order on this thread, and settle its future."""
        is_unwanted = partial(self._is_unwanted, order)
        try:
            outcome = INTERRUPT if is_unwanted() else worker.run(order.task, is_unwanted)
            if isinstance(outcome, Fault):
                raise order.error_of(outcome)
            value = pickle.loads(memoryview(outcome)[1:])
            if outcome[:1] == FAILED:
                raise value
            order.future.set_result(value)
        except Exception as error:
            order.future.set_exception(error)
        return order.future

    def _is_unwanted(self, order: Order) -> bool:
        return order.unwanted or self.interrupted

    def _serve(self, worker: Worker, queues: Sequence[Queue], start: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed, start - time.monotonic())
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or any(queues))
                if not any(queues):
                    break
                order = next(filter(None, queues)).popleft()
            if order.future.set_running_or_notify_cancel():
                self.carry_out(order, worker)
            with self._changed:
                del self._orders[order.future]
        worker.close()
