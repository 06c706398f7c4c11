"""A Dask cluster, as a pool's worker. Dask runs again any task whose own worker it loses."""

import logging
import os
import pickle
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from ulpcheck.errors import RunError, UsageError
from ulpcheck.workers import remote
from ulpcheck.workers.tasks import FAILED, INTERRUPT, Fault, Task

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 60  # How long to wait for a cluster to have a worker.
_POLL_SECONDS = 0.2


def _connect(address: str) -> Any:
    try:
        from distributed import Client
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise UsageError("--scheduler needs Dask; pip install distributed") from None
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


class Unfit(RunError):
    """A task finds that its machine must not take part. The text is the rest of a sentence."""


class Cluster:
    """A connection to a scheduler. Its workers' processes start with `preload` loaded."""

    def __init__(self, address: str, preload: str, warn: Callable[[str], None]) -> None:
        self._client, self._preload = _connect(address), preload
        try:
            if not self._client.nthreads():
                warn(f"waiting for a worker to join {address}")
                self._client.wait_for_workers(1, timeout=WORKERLESS_SECONDS)
            self.threads = int(sum(self._client.nthreads().values()))
        except BaseException as error:
            self.close()
            if isinstance(error, TimeoutError):
                advice = "start some with `dask worker`"
                raise RunError(f"the scheduler at {address} has no workers; {advice}") from None
            raise

    def worker(self) -> "ClusterWorker":
        return ClusterWorker(self._client, self._preload)

    def close(self) -> None:
        with suppress(OSError):
            self._client.close()


class ClusterWorker:
    """Runs a task wherever Dask likes, in processes that serve no other. Threads may share one."""

    def __init__(self, client: Any, preload: str) -> None:
        self._client, self._preload = client, preload
        self._name = os.urandom(12).hex()
        self._lock = threading.Lock()
        self._parcels: dict[str, Any] = {}  # The latest, as a future that tasks depend on.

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
            if isinstance(failure, Unfit):
                return Fault("error", f"the worker at {address} {failure}")
            if isinstance(failure, RunError | UsageError):
                raise RunError(f"on the worker at {address}: {failure}")
        return outcome

    def _submit(self, task: Task) -> Any:
        assert task.parcel is not None
        with self._lock:
            if task.parcel.key not in self._parcels:
                made = self._client.submit(pickle.loads, pickle.dumps(task.parcel), pure=False)
                self._parcels = {task.parcel.key: made}
            parcel = self._parcels[task.parcel.key]
        key = f"ulpcheck-{os.urandom(12).hex()}"
        # As bytes, or Dask would read the argument as a reference to the task itself.
        args = self._name, self._preload, key.encode(), task.content, parcel, task.timeout
        return self._client.submit(remote.carry_out, *args, key=key)

    def _await(self, future: Any, is_unwanted: Callable[[], bool]) -> tuple[str, bytes | Fault]:
        finished = threading.Event()
        future.add_done_callback(lambda _: finished.set())
        had_worker_at = time.monotonic()
        try:
            while not finished.wait(_POLL_SECONDS):
                if is_unwanted():
                    return "", INTERRUPT
                waited = time.monotonic() - had_worker_at
                if waited > WORKERLESS_SECONDS / 10 and self._client.nthreads():
                    had_worker_at = time.monotonic()
                elif waited > WORKERLESS_SECONDS:
                    raise TimeoutError(f"it has had no worker for {WORKERLESS_SECONDS} s")
            answer: tuple[str, bytes | Fault] = future.result()
            return answer
        finally:
            future.release()

    def close(self) -> None:
        with self._lock:
            if self._parcels and self._client.status == "running":
                with suppress(Exception):  # Idle processes also end by themselves.
                    self._client.run(remote.dismiss, self._name, on_error="ignore")
            self._parcels = {}
