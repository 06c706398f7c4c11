"""One target's workers. Its code runs only in these, and no other target's ever does."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from ulpcheck.run import shipping
from ulpcheck.run.execution import Execution
from ulpcheck.run.failures import columns_of, stopped_by
from ulpcheck.run.job import MAX_BLOCK, Job
from ulpcheck.run.sweeper import sweeper_for
from ulpcheck.workers.cluster import Cluster
from ulpcheck.workers.pool import Order, Pool, Queue
from ulpcheck.workers.process import Recipe
from ulpcheck.workers.supervisor import DEFAULT_TIMEOUT, Supervisor, Unsupervised
from ulpcheck.workers.tasks import Parcel, Task, pickled
from ulpcheck.workers.watch import Mark

T = TypeVar("T")

# A run that is over by then would gain less from more workers than it costs to load them.
SOLO_SECONDS = 0.3
# An array routine may have one loop for whole vectors and another for the rest.
_VECTOR_COPIES = 64


class TargetPool(Pool):
    """A task whose first argument is a `Job` gets special care: the job goes to each worker once,
    and a failure of its routine is traced to one input. Any failure is raised as `Stopped`.
    """

    def __init__(
        self,
        recipe: Recipe,
        cores: Callable[[], int],
        execution: Execution,
        cluster: Cluster | None = None,
        in_caller: bool = False,
    ) -> None:
        """`cores` may grow. With `in_caller`, the routine runs on the thread that submits to it."""
        super().__init__()
        self._recipe, self._cores, self._cluster = recipe, cores, cluster
        self._timeout = execution.timeout or DEFAULT_TIMEOUT
        self._caller = Unsupervised() if in_caller else None
        self._for_first, self._for_any, self._for_cluster = Queue(), Queue(), Queue()
        self._packed: tuple[Job, Parcel] | None = None
        self._shipped: tuple[Job, Parcel, dict[str, str]] | None = None
        self.add_worker(Supervisor(recipe), [self._for_first, self._for_any])
        self._local_workers = 1
        if cluster:
            worker = cluster.worker()
            for _ in range(2 * cluster.threads):  # One task waits behind each running one.
                self.add_worker(worker, [self._for_cluster])

    @property
    def size(self) -> int:
        """How many of a job's tasks can run at once."""
        if self._cluster:
            return self._cluster.threads
        return 1 if self._caller else self._cores()

    def submit(self, task: Callable[..., T], *args: Any) -> Future[T]:
        """Run a task on any worker; but a GPU is driven by the first alone."""
        job = _job_among(args)
        if job and self._cluster and not job.target.on_gpu:
            return self._ship(job, task, args[1:])
        if job and (job.target.on_gpu or self._caller):
            return self.submit_first(task, *args)
        return self.submit_locally(task, *args)

    def submit_locally(self, task: Callable[..., T], *args: Any) -> Future[T]:
        """Run a task on any worker of this machine."""
        if self._caller and _job_among(args):
            return self.submit_first(task, *args)
        for _ in range(self._local_workers, self._cores()):
            self.add_worker(Supervisor(self._recipe), [self._for_any], SOLO_SECONDS)
            self._local_workers += 1
        return self.place(self._for_any, self._order(task, args))

    def submit_first(self, task: Callable[..., T], *args: Any) -> Future[T]:
        """Run a task on the first worker, which is the one that resolved the target."""
        if self._caller:
            return self.carry_out(self._order(task, args), self._caller)
        return self.place(self._for_first, self._order(task, args))

    def submit_apart(self, task: Callable[..., T], *args: Any) -> Future[T]:
        """Run a task in a new process on this machine, which then ends; or else in the caller."""
        if self._caller:
            return self.submit_first(task, *args)
        queue = Queue()
        self.add_worker(Supervisor(self._recipe, reuse=False), [queue])
        return self.place(queue, self._order(task, args))

    def call(self, task: Callable[..., T], *args: Any) -> T:
        return self.submit_first(task, *args).result()

    def map(self, task: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
        """Results in the items' order."""
        futures = [self.submit(task, item) for item in items]
        return (future.result() for future in futures)

    def _order(
        self, task: Callable[..., Any], args: Sequence[Any], parcel: Parcel | None = None
    ) -> Order:
        job = _job_among(args)
        if job and not parcel:
            if self._packed is None or self._packed[0] is not job:
                self._packed = job, _parcel(pickled(job))
            parcel = self._packed[1]
        content = pickled((task, job is not None, args[job is not None :]))
        error_of = partial(stopped_by, signature=job.signature if job else None)
        return Order(Task(content, parcel, self._timeout), error_of, Future())

    def _ship(self, job: Job, task: Callable[..., T], args: Sequence[Any]) -> Future[T]:
        if self._shipped is None or self._shipped[0] is not job:
            traits, modules = self.submit_apart(shipping.traits_and_modules, job).result()
            self._shipped = job, _parcel(shipping.pack(job, modules)), traits
        _, parcel, traits = self._shipped
        order = self._order(shipping.run_if_alike, (job, traits, task, *args), parcel)
        return self.place(self._for_cluster, order)


def _job_among(args: Sequence[Any]) -> Job | None:
    return args[0] if args and isinstance(args[0], Job) else None


def _parcel(content: bytes) -> Parcel:
    return Parcel(os.urandom(8).hex(), content, _retrace, MAX_BLOCK)


def _retrace(job: Job, mark: Mark, copied: bytes, singly: bool) -> None:
    """Runs in a worker. If it fails, the worker's watch holds the one input, or the one block."""
    sweeper, stop = sweeper_for(job), mark.start + mark.size
    if mark.size > MAX_BLOCK and not copied:
        for start in range(mark.start, stop, MAX_BLOCK):
            sweeper.run(job.inputs.block(start, min(start + MAX_BLOCK, stop)), start)
        return
    columns = columns_of(copied, job.signature) if copied else job.inputs.block(mark.start, stop)
    has_vectors = not job.target.seconds_per_input
    for copies in [1] * singly + [_VECTOR_COPIES] * has_vectors:
        for lane in range(mark.size):
            args = [column[lane : lane + 1].repeat(copies) for column in columns]
            sweeper.run(args, mark.start + lane)
