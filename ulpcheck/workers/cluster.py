"""`--scheduler`: a pool whose sweeps run on a Dask cluster.

Targets are still compiled, and screens fitted, on this machine, where the user's files and the
cache are. Dask runs again any task whose worker it loses.
"""

import logging
import os
import pickle
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any, TypeVar

from ulpcheck.errors import RunError, UsageError
from ulpcheck.run.job import Job
from ulpcheck.run.progress import Progress
from ulpcheck.workers import remote, shipping
from ulpcheck.workers.child import FAILED
from ulpcheck.workers.faults import INTERRUPT, Fault
from ulpcheck.workers.pool import Order, Pool
from ulpcheck.workers.process import Parcel
from ulpcheck.workers.supervisor import Task

T = TypeVar("T")

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 60  # How long to wait for a cluster to have a worker.
_POLL_SECONDS = 0.2


def _connect(address: str) -> Any:
    try:
        from distributed import Client
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise UsageError("--scheduler needs Dask; pip install 'ulpcheck[dask]'") from None
    try:
        if not address.startswith("inproc://") and not all(get_address_host_port(address)):
            raise ValueError("it needs a host and a port")
    except (ValueError, LookupError, NotImplementedError) as error:
        raise UsageError(
            f"--scheduler {address!r} is no address ({error}); write tcp://HOST:PORT"
        ) from None
    # What goes wrong is told in a sentence; Dask's own account is a page of tracebacks.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    logging.getLogger("distributed.batched").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "Sending large graph")
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise UsageError(
            f"cannot reach a Dask scheduler at {address} ({error}); "
            "start one with `dask scheduler`, or check --scheduler"
        ) from None


class _Cluster:
    """As a pool's worker, it runs a task wherever Dask likes. Many threads share one."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._lock = threading.Lock()
        self._parcels: dict[str, Any] = {}  # The latest job, as a future that tasks depend on.

    def run(self, task: Task, is_unwanted: Callable[[], bool]) -> bytes | Fault:
        try:
            address, outcome = self._await(self._submit(task), is_unwanted)
        except (CancelledError, OSError) as error:
            cause = str(error) if isinstance(error, TimeoutError) else "its scheduler is gone"
            return Fault("error", f"lost the Dask cluster ({cause}); restore it, and add --resume")
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            return Fault(
                "error",
                f"the Dask cluster failed ({type(error).__name__}: {cause}); check that it is up "
                "and that its workers have this release of ulpcheck, then add --resume",
            )
        if isinstance(outcome, bytes) and outcome[:1] == FAILED:
            failure = pickle.loads(outcome[1:])
            if isinstance(failure, shipping.Unlike):
                advice = "give all the same libraries and processor type, or remove it"
                return Fault("error", f"the worker at {address} {failure}; {advice}")
            if isinstance(failure, RunError | UsageError):
                raise RunError(f"on the worker at {address}: {failure}")
        return outcome

    def _submit(self, task: Task) -> Any:
        assert task.job is not None
        with self._lock:
            if task.job.key not in self._parcels:
                made = self._client.submit(Parcel, task.job.key, task.job.content, pure=False)
                self._parcels = {task.job.key: made}
            job = self._parcels[task.job.key]
        key = f"ulpcheck-{os.urandom(12).hex()}"
        # As bytes, or Dask would read the argument as a reference to the task itself.
        args = self._client.id, key.encode(), task.content, job, task.timeout
        return self._client.submit(remote.carry_out, *args, key=key)

    def _await(self, future: Any, is_unwanted: Callable[[], bool]) -> tuple[str, bytes | Fault]:
        finished = threading.Event()
        future.add_done_callback(lambda _: finished.set())
        staffed = time.monotonic()
        try:
            while not finished.wait(_POLL_SECONDS):
                if is_unwanted():
                    return "", INTERRUPT
                waited = time.monotonic() - staffed
                if waited > WORKERLESS_SECONDS / 10 and self._client.nthreads():
                    staffed = time.monotonic()
                elif waited > WORKERLESS_SECONDS:
                    raise TimeoutError(f"it has had no worker for {WORKERLESS_SECONDS} s")
            answer: tuple[str, bytes | Fault] = future.result()
            return answer
        finally:
            future.release()

    def close(self) -> None:
        """The pool closes the client, once."""


class ClusterPool(Pool):
    """`jobs` counts this machine's workers, and `size` the cluster's threads."""

    def __init__(
        self, address: str, jobs: int | None, timeout: float | None, progress: Progress
    ) -> None:
        self._client = _connect(address)
        try:
            threads = self._threads_on_offer(address, progress)
            super().__init__(jobs, timeout)
        except BaseException:
            self._client.close()
            raise
        self.size = threads
        self._progress = progress
        self._for_cluster: deque[Order] = deque()
        self._travelling: tuple[Job, Parcel | None, dict[str, str]] | None = None
        cluster = _Cluster(self._client)
        for _ in range(2 * threads):  # One task waits behind each running one.
            self._employ(cluster, [self._for_cluster])

    def _threads_on_offer(self, address: str, progress: Progress) -> int:
        if not self._client.nthreads():
            progress.warn(f"waiting for a worker to join {address}")
            try:
                self._client.wait_for_workers(1, timeout=WORKERLESS_SECONDS)
            except TimeoutError:
                raise RunError(
                    f"the scheduler at {address} has no workers; start some with `dask worker`"
                ) from None
        return int(sum(self._client.nthreads().values()))

    def __exit__(self, *failure: object) -> None:
        super().__exit__(*failure)
        if self._client.status == "running":
            with suppress(Exception):  # Idle processes also end by themselves.
                self._client.run(remote.dismiss, self._client.id, on_error="ignore")
        with suppress(OSError):
            self._client.close()

    def submit(self, task: Callable[..., T], *args: Any) -> Future[T]:
        if args and isinstance(job := args[0], Job):
            if self._travelling is None or self._travelling[0] is not job:
                self._travelling = job, *self._pack(job)
            _, parcel, traits = self._travelling
            if parcel:
                guarded = job, traits, task, *args[1:]
                return self._place(self._for_cluster, shipping.run_if_alike, guarded, parcel)
        return super().submit(task, *args)

    def _pack(self, job: Job) -> tuple[Parcel | None, dict[str, str]]:
        if job.target.on_gpu:
            self._progress.warn(f"{job.target.name} runs on this machine's GPU, not on the cluster")
            return None, {}
        found = self.call(shipping.survey, job)
        return Parcel(os.urandom(8).hex(), shipping.pack(job, found.modules)), found.traits
