"""What runs in a Dask worker. It only supervises, so no routine can take the Dask worker down."""

import tempfile
import threading

from ulpcheck.workers.faults import Fault
from ulpcheck.workers.process import Parcel
from ulpcheck.workers.supervisor import Supervisor, Task

_IDLE_SECONDS = 30  # After this, a process is ended even if its client never said goodbye.


class _Station:
    """A worker process, and the scratch folder that it runs in."""

    def __init__(self, client: str, within: str) -> None:
        self.client = client
        self._folder = tempfile.TemporaryDirectory(prefix="ulpcheck-", dir=within)
        self.supervisor = Supervisor(self._folder.name)
        self._timer: threading.Timer | None = None

    def rest(self) -> None:
        self._timer = threading.Timer(_IDLE_SECONDS, self.dismiss)
        self._timer.daemon = True
        self._timer.start()
        with _lock:
            _idle.append(self)

    def claim(self) -> bool:
        """Take it from the idle ones, unless another thread has."""
        with _lock:
            if self not in _idle:
                return False
            _idle.remove(self)
        assert self._timer is not None
        self._timer.cancel()
        return True

    def dismiss(self) -> None:
        if self.claim():
            self.close()

    def close(self) -> None:
        self.supervisor.close()
        self._folder.cleanup()


_lock = threading.Lock()
_idle: list[_Station] = []


def carry_out(
    client: str, key: bytes, content: bytes, job: Parcel, timeout: float
) -> tuple[str, bytes | Fault]:
    """Run the Dask task of this key. Returns this worker's address too."""
    from distributed import get_worker

    worker = get_worker()

    def is_unwanted() -> bool:
        state = worker.state.tasks.get(key.decode())
        return state is None or state.state == "cancelled"

    resting = (station for station in [*_idle] if station.client == client and station.claim())
    station = next(resting, None) or _Station(client, worker.local_directory)
    try:
        return worker.address, station.supervisor.run(Task(content, job, timeout), is_unwanted)
    finally:
        if is_unwanted():
            station.close()
        else:
            station.rest()


def dismiss(client: str) -> None:
    for station in [*_idle]:
        if station.client == client:
            station.dismiss()
