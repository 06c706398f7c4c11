"""The one way to run a routine. Every command, and the Python API, comes through here.

with Engine(execution) as engine, engine.harness(flags) as harness:
    result = harness.run(limits)
"""

import fcntl
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, as_completed
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from ulpcheck.errors import RunError, UlpcheckError
from ulpcheck.options import Flags, Limits
from ulpcheck.result import Case, Result, Trace
from ulpcheck.run import preloading, single
from ulpcheck.run.execution import Execution
from ulpcheck.run.frameworks import framework_of, may_use_gpu, restoring_settings
from ulpcheck.run.pool import TargetPool
from ulpcheck.run.stages import Run, handling
from ulpcheck.run.tracing import trace_case
from ulpcheck.run.watched import load_offers, load_target
from ulpcheck.storage import cache_folder, write_atomically
from ulpcheck.targets import Request, Target
from ulpcheck.targets.offering import Offer
from ulpcheck.workers.cluster import Cluster
from ulpcheck.workers.cores import usable_cores
from ulpcheck.workers.parent import Parent, lasting_parent
from ulpcheck.workers.pool import Order, Pool, Queue
from ulpcheck.workers.process import Recipe
from ulpcheck.workers.supervisor import DEFAULT_TIMEOUT, Supervisor
from ulpcheck.workers.tasks import Fault, Task, inheriting, pickled

Item = TypeVar("Item")
T = TypeVar("T")

_PRELOAD = "ulpcheck.run.preloading:for_many_targets"


@dataclass(frozen=True)
class Harness:
    """One target, resolved once, with the workers that run it."""

    target: Target
    flags: Flags
    execution: Execution
    pool: TargetPool

    def run(self, limits: Limits, has_baseline: bool = False) -> Result:
        """Measure it. A failure of the routine, or Ctrl-C, gives an incomplete result."""
        try:
            run = Run(self.pool, self.target, self.flags, limits, self.execution)
            return run.carry_out(has_baseline)
        finally:
            self.pool.settle()

    def explain(self, numbers: Sequence[str]) -> single.Explanation:
        """Run it on one input, given as a number for each argument."""
        return single.explain(self.pool, self.target, self.flags, numbers)

    def trace(self, case: Case) -> Trace:
        """Which operations make the error of a case, for a routine in the routine language."""
        return self.pool.call(trace_case, self.target, self.flags, case)

    def replay(self, inputs: Sequence[Sequence[str]]) -> list[Case]:
        """Run it on each of a few inputs. A capture cannot be asked again, and gives no cases."""
        return single.replay(self.pool, self.target, self.flags, inputs)


class Engine:
    """Owns the workers. Each is a fork of one parent, which holds only ulpcheck's imports."""

    def __init__(self, execution: Execution, side_by_side: "_SideBySide | None" = None) -> None:
        self.execution = execution
        self.cores = execution.jobs or usable_cores()
        self._side_by_side = side_by_side
        self._resources = ExitStack()
        self._forked: Parent | None = None
        self._cluster: Cluster | None = None

    def __enter__(self) -> Self:
        cache_folder("")  # If a stand-in is needed, the workers share this process's.
        if (address := self.execution.scheduler) is not None:
            cluster = Cluster(address, _PRELOAD, self.execution.progress.warn)
            self._cluster = self._resources.enter_context(closing(cluster))
        self._resources.enter_context(handling([signal.SIGTERM], signal.default_int_handler))
        return self

    def __exit__(self, *failure: object) -> None:
        self._resources.close()

    @contextmanager
    def harness(
        self,
        flags: Flags,
        execution: Execution | None = None,
        routine: Any = None,
        in_caller: bool = False,
    ) -> Iterator[Harness]:
        """Resolve a target in workers of its own. `execution` may refine the engine's.

        A Python `routine`, which `flags.target` labels, runs in forks of this process as it is
        now, or with `in_caller` in this process itself.
        """
        execution = execution or self.execution
        request = Request.of(flags, routine, execution.timeout or DEFAULT_TIMEOUT)
        with ExitStack() as stack:
            if self._side_by_side and may_use_gpu(flags):
                stack.enter_context(self._side_by_side.holding_gpu())
            if routine is not None:
                stack.enter_context(inheriting(routine))
            if in_caller:
                stack.enter_context(restoring_settings())
            if routine is None or in_caller:
                parent = self._parent(partial(preloading.for_one_target, request))
                recipe = Recipe(parent, str(Path.cwd()), framework_of(flags))
            else:
                preloading.for_many_targets()
                copy = stack.enter_context(Parent.fork())
                recipe = Recipe(copy, str(Path.cwd()), may_deadlock=copy.lost_threads)
            pool = TargetPool(recipe, self._cores_now, execution, self._cluster, in_caller)
            stack.enter_context(pool)
            target = pool.call(load_target, request)
            yield Harness(target, flags, execution, pool)

    def offers(self, flags: Flags) -> list[Offer]:
        """The names that `flags.target`, a source and a colon, has. A worker looks at it."""
        recipe = Recipe(
            self._parent(preloading.for_many_targets), str(Path.cwd()), framework_of(flags)
        )
        with TargetPool(recipe, self._cores_now, self.execution) as pool:
            return pool.call(load_offers, Request.of(flags))

    def each(
        self, work: Callable[["Engine", Item], T], items: Sequence[Item]
    ) -> Iterator[tuple[Item, T | UlpcheckError]]:
        """Each item with `work(engine, item)`, or the error that ended it, as soon as it is done.

        Items run side by side, each in a process of its own, so `work` and the engine's progress
        must pickle. The last ones take over the cores that fall free. On a cluster they take turns.
        """
        if self._cluster or len(items) == 1:
            for item in items:
                yield item, _outcome_of(work, self, item)
            return
        recipe = Recipe(self._parent(preloading.for_many_targets), str(Path.cwd()))
        with tempfile.TemporaryDirectory(prefix="ulpcheck-") as folder, Pool() as pool:
            shared, queue = _SideBySide(Path(folder)), Queue()
            shared.share(self.cores, len(items))
            for _ in range(min(self.cores, len(items))):
                pool.add_worker(Supervisor(recipe, reuse=False), [queue])
            futures = {}
            for item in items:
                content = pickled((_in_own_engine, False, (work, item, self.execution, shared)))
                order = Order(Task(content, None, DEFAULT_TIMEOUT), _error_of, Future())
                futures[pool.place(queue, order)] = item
            self.execution.progress.stage("Running side by side", len(items))
            for done, future in enumerate(as_completed(futures), 1):
                shared.share(self.cores, len(items) - done)
                self.execution.progress.advance(1)
                yield futures[future], _outcome_of(future.result)

    def _cores_now(self) -> int:
        return self._side_by_side.cores() if self._side_by_side else self.cores

    def _parent(self, preload: Callable[[], None]) -> Parent:
        """The command's own process holds nothing else yet, so it can save a second start."""
        if self._side_by_side or not _is_the_command():
            return lasting_parent(_PRELOAD)
        if not self._forked:
            preload()
            self._forked = self._resources.enter_context(Parent.fork())
        return self._forked


def _is_the_command() -> bool:
    script = Path(sys.argv[0] if sys.argv else "")
    return script.name == "ulpcheck" or script.parts[-2:] == ("ulpcheck", "__main__.py")


@dataclass(frozen=True)
class _SideBySide:
    """What the processes of `Engine.each` share, as files in a folder."""

    folder: Path

    def share(self, cores: int, unfinished: int) -> None:
        write_atomically(self.folder / "cores", b"%d" % -(-cores // max(unfinished, 1)))

    def cores(self) -> int:
        return int((self.folder / "cores").read_bytes())

    @contextmanager
    def holding_gpu(self) -> Iterator[None]:
        """One at a time, since each process claims much of the device's memory."""
        with (self.folder / "gpu").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield


def _in_own_engine(
    work: Callable[[Engine, Item], T], item: Item, execution: Execution, shared: _SideBySide
) -> T:
    with Engine(execution, shared) as engine:
        return work(engine, item)


def _outcome_of(call: Callable[..., T], *args: Any) -> T | UlpcheckError:
    try:
        return call(*args)
    except UlpcheckError as error:
        return error


def _error_of(fault: Fault) -> RunError:
    return RunError(f"the process that led the run {fault.what}; look at the function's definition")
