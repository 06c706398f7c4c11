"""What runs in a Dask worker. It only supervises, so no task can take the Dask worker down."""

import tempfile
import threading

from ulpcheck.workers.parent import lasting_parent
from ulpcheck.workers.process import Recipe
from ulpcheck.workers.supervisor import Supervisor
from ulpcheck.workers.tasks import Fault, Parcel, Task

_IDLE_SECONDS = 30  # After this, a process is ended even if its owner never said goodbye.


class _Process:
    """A worker process, which serves one pool alone, and the scratch folder that it runs in."""

    def __init__(self, owner: str, within: str, preload: str) -> None:
        self.owner = owner
        self._folder = tempfile.TemporaryDirectory(prefix="ulpcheck-", dir=within)
        self.supervisor = Supervisor(Recipe(lasting_parent(preload), self._folder.name))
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
_idle: list[_Process] = []


def carry_out(
    owner: str, preload: str, key: bytes, content: bytes, parcel: Parcel, timeout: float
) -> tuple[str, bytes | Fault]:
    """Run the Dask task of this key. Returns this worker's address too."""
    from distributed import get_worker

    worker = get_worker()

    def is_unwanted() -> bool:
        state = worker.state.tasks.get(key.decode())
        return state is None or state.state == "cancelled"

    resting = (process for process in [*_idle] if process.owner == owner and process.claim())
    process = next(resting, None) or _Process(owner, worker.local_directory, preload)
    try:
        return worker.address, process.supervisor.run(Task(content, parcel, timeout), is_unwanted)
    finally:
        if is_unwanted():
            process.close()
        else:
            process.rest()


def dismiss(owner: str) -> None:
    for process in [*_idle]:
        if process.owner == owner:
            process.dismiss()
