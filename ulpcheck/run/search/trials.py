"""Running and judging a search's inputs, and keeping those that may become candidates."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits
from ulpcheck.judge.compiled import Verdicts
from ulpcheck.judge.tallying.digest import Digester
from ulpcheck.judge.tallying.strided import LEAST_RUN
from ulpcheck.judge.verdict import COMPARED, OUTCOME
from ulpcheck.run.job import USUAL_BLOCK, Doubts, Job
from ulpcheck.run.search.candidates import Board, errors_of
from ulpcheck.run.search.runs import run_length
from ulpcheck.run.strided import Runs
from ulpcheck.run.sweeper import sweeper_for

_MOST_WAITING = 2048  # The quick kernel leaves too little of one call to repay calling the rules.
_MOST_UNSCORED = 1 / 16  # Of a brood. If more have no score, they have to be judged at once.

_digester = cache(Digester)


class Trials:
    """Each `try_` method returns how many of its inputs the screen left in doubt."""

    def __init__(self, job: Job, board: Board, keeps_inputs: bool, on_host: bool) -> None:
        self.sweeper = sweeper = sweeper_for(job)
        self.judge, self.recorder = sweeper.judge, sweeper.recorder
        self.recorder.reset()
        self.found, self.index = board, 0  # The index is that of the next input.
        self.tried: list[Sequence[Bits]] = []  # Argument columns, if it keeps inputs.
        self.doubts: Doubts = []  # What a GPU left open. It is not yet in the tally.
        self._keeps_inputs = keeps_inputs
        self._breeds = False  # Whether the inputs under way are evolution's.
        self._on_gpu = job.target.on_gpu and self.judge.screened and not on_host
        is_quick = not job.target.on_gpu and run_length(job) >= LEAST_RUN
        self.strided = self.recorder.strided if is_quick else None
        self._digest = _digester(job.signature, sweeper.backend)
        self._audits: list[int] = []  # The indices to audit in the current block.
        self._sighted: list[tuple[Sequence[Bits], Verdicts]] = []  # These may become candidates.
        # Arguments and results that the quick kernel did not count, and its notable ones.
        self._left: list[list[Bits]] = []
        self._notable: list[list[Bits]] = []

    def begin_block(self, block: int, span: range, audits: int) -> None:
        self._audits, self.index = random.Random(block).choices(span, k=audits), span.start

    @contextmanager
    def breeding(self) -> Iterator[None]:
        self.take_candidates()
        self._breeds = True
        yield
        self.take_candidates()
        self._breeds = False

    def take_candidates(self) -> None:
        self._judge_left()
        if self._notable:
            args, *got = map(np.concatenate, zip(*self._notable, strict=True))
            self._notable = []
            # Which are notable depends on the floor, and so on the task. The tally must not.
            with self.judge.uncounted():
                self._sight([args], self.judge.verdicts([args], got))
        self._join_sighted()

    def _join_sighted(self) -> None:
        if self._sighted:
            columns, verdicts = zip(*self._sighted, strict=True)
            joined = [np.concatenate(parts) for parts in zip(*columns, strict=True)]
            together = Verdicts(np.hstack([own.rows for own in verdicts]))
            self.found, self._sighted = self.found.joined(joined, together, self._breeds), []

    def try_draws(self, args: Sequence[Bits]) -> tuple[int, NDArray[np.bool_] | slice]:
        """Also gives the lanes that were not in doubt."""
        before, (got, verdicts) = self._doubted, self._judged(args)
        self._sight(args, verdicts)
        doubts = self._doubted - before
        return doubts, ~self.judge.doubts(args, got) if doubts else slice(None)

    def try_runs(self, runs: Runs) -> int:
        if self._on_gpu:
            return self._try_on_gpu(runs)
        before, step = self._doubted, USUAL_BLOCK // runs.length
        for first in range(0, len(runs), step):
            args = runs[first : first + step].columns()
            if self.strided:
                self._score(args, runs.length, most_unscored=1)
                continue
            # As on a GPU, only a run's worst error and its first mismatch may become candidates.
            verdicts = self._judged(args)[1]
            merits = errors_of(verdicts), verdicts.codes & OUTCOME
            places = (own.reshape(-1, runs.length).argmax(axis=1) for own in merits)
            lanes = np.hstack([np.arange(0, len(args[0]), runs.length) + own for own in places])
            self._sight([column[lanes] for column in args], Verdicts(verdicts.rows[:, lanes]))
        self._judge_left()
        return self._doubted - before

    def try_broods(self, args: Sequence[Bits], length: int) -> tuple[int, NDArray[np.float64]]:
        """For groups of so many neighbours. Also gives the size of each error, or else 0."""
        before = self._doubted
        if self.strided:
            errors = self._score(args, length, _MOST_UNSCORED)
        else:
            verdicts = self._judged(args)[1]
            self._sight(args, verdicts)
            errors = _sizes(verdicts)
        return self._doubted - before, errors

    @property
    def _doubted(self) -> int:
        return self.judge.escalated if self.judge.screened else 0

    def _try_on_gpu(self, runs: Runs) -> int:
        from ulpcheck.run.gpu import GpuSweeper

        assert isinstance(self.sweeper, GpuSweeper)
        count, doubts = len(runs) * runs.length, Doubts()
        audits = self._due_audits(count)
        self._sighted += self.sweeper.sweep_runs(runs, self.found.floor(), audits, doubts)
        self.index += count
        self.doubts += doubts
        return sum(len(columns[0]) for columns in doubts)

    def _score(
        self, args: Sequence[Bits], length: int, most_unscored: float
    ) -> NDArray[np.float64]:
        """By the quick kernel. An input that it leaves for later has the error 0."""
        audits, got = self._due_audits(len(args[0])), self._run(args)
        for lane in audits:
            self.recorder.audit_run(args[0], got, lane)
        rest = self.recorder.count_runs(args[0], got, length, self.found.floor(self._breeds))
        if len(rest.notable):
            self._notable.append([column[rest.notable] for column in (*args, *got)])
        left = [column[rest.lanes] for column in (*args, *got)]
        if len(rest.lanes) > most_unscored * len(args[0]):
            rest.errors[rest.lanes] = _sizes(self._count(left))
        elif len(rest.lanes):
            self._left.append(left)
            if sum(len(own[0]) for own in self._left) > _MOST_WAITING:
                self._judge_left()
        return rest.errors

    def _judge_left(self) -> None:
        if self._left:
            left, self._left = [*map(np.concatenate, zip(*self._left, strict=True))], []
            self._count(left)

    def _count(self, columns: Sequence[Bits]) -> Verdicts:
        verdicts = self.recorder.counted_verdicts(columns[:1], columns[1:])
        self._sight(columns[:1], verdicts)
        return verdicts

    def _judged(self, args: Sequence[Bits]) -> tuple[Sequence[Bits], Verdicts]:
        audits, got = self._due_audits(len(args[0])), self._run(args)
        verdicts = self.recorder.counted_verdicts(args, got)
        for lane in audits:
            self.recorder.audit(args, got, lane)
        return got, verdicts

    def _sight(self, args: Sequence[Bits], verdicts: Verdicts) -> None:
        if len(lanes := self.found.contenders(verdicts, self._breeds)):
            self._sighted.append(([own[lanes] for own in args], Verdicts(verdicts.rows[:, lanes])))
        if sum(len(columns[0]) for columns, _ in self._sighted) > USUAL_BLOCK:
            self._join_sighted()

    def _run(self, args: Sequence[Bits]) -> Sequence[Bits]:
        got = self.sweeper.run(args, self.index)
        self.index += len(args[0])
        self.recorder.tally.add_digest(self._digest([*args, *got]))
        if self._keeps_inputs:
            self.tried.append([column.copy() for column in args])
        return got

    def _due_audits(self, count: int) -> list[int]:
        """Lanes of the next `count` inputs."""
        return [index - self.index for index in self._audits if 0 <= index - self.index < count]


def _sizes(verdicts: Verdicts) -> NDArray[np.float64]:
    return np.where(verdicts.codes & OUTCOME == COMPARED, np.abs(verdicts.errors), 0.0)
