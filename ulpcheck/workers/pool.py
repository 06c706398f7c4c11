"""Worker processes. Users' code runs only in these, so it cannot take the run's record with it."""

import os
import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

from ulpcheck.storage import cache_folder
from ulpcheck.workers.child import FAILED
from ulpcheck.workers.faults import INTERRUPT, Fault
from ulpcheck.workers.process import Parcel
from ulpcheck.workers.supervisor import DEFAULT_TIMEOUT, Supervisor, Task

if TYPE_CHECKING:
    from ulpcheck.run.job import Job
    from ulpcheck.targets import Request, Target

T = TypeVar("T")


class Worker(Protocol):
    def run(self, task: Task, is_unwanted: Callable[[], bool]) -> bytes | Fault: ...

    def close(self) -> None: ...


@dataclass
class Order:
    task: Task
    job: "Job | None"
    future: Future[Any]
    unwanted: bool = False


class Pool:
    """A thread serves each worker. A task that fails costs only its own worker, which is replaced.

    A task whose first argument is a `Job` gets special care: the job goes to each worker once,
    and a failure of its routine is traced to one input and raised as `Stopped`.
    """

    def __init__(self, jobs: int | None, timeout: float | None = None) -> None:
        self.timeout = timeout
        self.interrupted = False  # Set by a signal's handler: every task then ends at once.
        self._changed = threading.Condition()
        self._closed = False
        self._orders: dict[Future[Any], Order] = {}
        self._for_any: deque[Order] = deque()
        self._for_first: deque[Order] = deque()
        self._packed: tuple[Job, Parcel] | None = None
        self._threads: list[threading.Thread] = []
        cache_folder("")  # If a stand-in is needed, the workers share this process's.
        self._employ(Supervisor(str(Path.cwd())), [self._for_first, self._for_any])
        self.size = jobs or _cores()
        for _ in range(self.size - 1):
            self._employ(Supervisor(str(Path.cwd())), [self._for_any])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        with self._changed:
            self._closed = self.interrupted = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def submit(self, task: Callable[..., T], *args: Any) -> Future[T]:
        """Run a task on any worker; but a GPU is driven by the first alone."""
        job = _job_among(args)
        pinned = job is not None and job.target.on_gpu
        return self._place(self._for_first if pinned else self._for_any, task, args)

    def submit_first(self, task: Callable[..., T], *args: Any) -> Future[T]:
        """Run a task on the first worker, which is the one that resolves targets."""
        return self._place(self._for_first, task, args)

    def call(self, task: Callable[..., T], *args: Any) -> T:
        return self.submit_first(task, *args).result()

    def map(self, task: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
        """Results in the items' order."""
        futures = [self.submit(task, item) for item in items]
        return (future.result() for future in futures)

    def resolve(self, request: "Request") -> "Target":
        from ulpcheck.run.sweeper import load_target

        return self.call(load_target, request)

    def drop(self, future: Future[Any]) -> None:
        """End a task, running or not."""
        if order := self._orders.get(future):
            order.unwanted = True

    def settle(self) -> None:
        """End every task, so that the next run finds the pool idle."""
        with self._changed:
            futures = list(self._orders)
        for future in futures:
            self.drop(future)
        wait(futures)
        self.interrupted = False

    def _employ(self, worker: Worker, queues: Sequence[deque[Order]]) -> None:
        self._threads.append(
            threading.Thread(target=self._serve, args=(worker, queues), daemon=True)
        )
        self._threads[-1].start()

    def _parcel(self, job: "Job") -> Parcel:
        if self._packed is None or self._packed[0] is not job:
            self._packed = job, Parcel(os.urandom(8).hex(), _pickled(job))
        return self._packed[1]

    def _place(
        self,
        queue: deque[Order],
        task: Callable[..., T],
        args: Sequence[Any],
        parcel: Parcel | None = None,
    ) -> Future[T]:
        job = _job_among(args)
        content = _pickled((task, job is not None, args[job is not None :]))
        if job and not parcel:
            parcel = self._parcel(job)
        order = Order(Task(content, parcel, self.timeout or DEFAULT_TIMEOUT), job, Future())
        with self._changed:
            self._orders[order.future] = order
            queue.append(order)
            self._changed.notify_all()
        return order.future

    def _serve(self, worker: Worker, queues: Sequence[deque[Order]]) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or any(queues))
                if not any(queues):
                    break
                order = next(filter(None, queues)).popleft()
            if order.future.set_running_or_notify_cancel():
                try:
                    order.future.set_result(self._carry_out(order, worker))
                except Exception as error:
                    order.future.set_exception(error)
            with self._changed:
                del self._orders[order.future]
        worker.close()

    def _is_unwanted(self, order: Order) -> bool:
        return order.unwanted or self.interrupted

    def _carry_out(self, order: Order, worker: Worker) -> Any:
        is_unwanted = partial(self._is_unwanted, order)
        outcome = INTERRUPT if is_unwanted() else worker.run(order.task, is_unwanted)
        if isinstance(outcome, Fault):
            raise outcome.stopped(order.job.signature if order.job else None)
        value = pickle.loads(memoryview(outcome)[1:])
        if outcome[:1] == FAILED:
            raise value
        return value


def _cores() -> int:
    from loky import cpu_count  # It knows a container's quota, which os.cpu_count does not.

    return int(cpu_count())


def _job_among(args: Sequence[Any]) -> "Job | None":
    from ulpcheck.run.job import Job

    return args[0] if args and isinstance(args[0], Job) else None


def _pickled(value: Any) -> bytes:
    import cloudpickle

    return bytes(cloudpickle.dumps(value))
