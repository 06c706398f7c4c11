"""What a worker does in a search: draw a block, run it, judge it, and keep its candidates."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ulpcheck.formats import Bits
from ulpcheck.inputs.draws import Words
from ulpcheck.judge.compiled import Verdicts
from ulpcheck.judge.tallying.digest import Digester
from ulpcheck.judge.tallying.strided import LEAST_RUN
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.judge.verdict import OUTCOME
from ulpcheck.run.gpu import GpuSweeper
from ulpcheck.run.job import USUAL_BLOCK, Doubts, Job
from ulpcheck.run.search.candidates import Board, errors_of
from ulpcheck.run.search.runs import run_length, runs_beyond
from ulpcheck.run.search.space import Space, keys_of, patterns_of
from ulpcheck.run.strided import Runs
from ulpcheck.run.sweeper import sweeper_for

# Shares of a block's draws. The rest is more exploration.
_ANCHORED, _NEAR_BEST, _NEAR_REGIONS, _NEAR_MISMATCHES = 1 / 8, 3 / 4, 1 / 8, 1 / 16
# Next to a root, the exact judge may get nearly every draw, at a thousand times the cost. So a
# block's guided draws come in growing steps, and stop before it would get more than this many.
_MOST_ESCALATED = 48
_FIRST_STEP, _GROWTH = 16, 16
# So too, one run in _TRIAL goes first. If more than this share of it is in doubt, the rest move.
_TRIAL, _MOST_IN_DOUBT = 32, 2.0**-12
_WIDE = 16  # One run in so many ignores the quick kernel's limit, so that more ground is covered.

_digester = cache(Digester)


@dataclass(frozen=True)
class Round:
    """With the job and a block's number, this settles every draw of the block."""

    board: Board  # As the round began.
    follows: bool  # Whether it draws near the largest errors, or else near the anchors.
    audit_step: int  # One block in so many is audited,
    audits: int  # at so many inputs.
    keeps_inputs: bool  # Whether the caller wants to see them all.
    on_host: bool  # Whether a GPU gets its inputs from the CPU, which can then name one that fails.


@dataclass(frozen=True)
class Haul:
    tally: Tally
    board: Board
    tried: list[Sequence[Bits]]  # Argument columns, if the round keeps them.
    doubts: Doubts  # Not yet in the tally.


def probe_blocks(job: Job, plan: Round, blocks: range) -> Haul:
    probe = _Probe(job, plan)
    for block in blocks:
        probe.try_block(block)
    return probe.finish()


class _Probe:
    def __init__(self, job: Job, plan: Round) -> None:
        assert isinstance(job.inputs, Space)
        self.job, self.space, self.plan, self.found = job, job.inputs, plan, plan.board
        self.sweeper, self.length = sweeper_for(job), run_length(job)
        self.judge, self.recorder = self.sweeper.judge, self.sweeper.recorder
        self.recorder.reset()
        self.digest = _digester(job.signature, self.sweeper.backend)
        self.strided, self.gpu = None, None
        if isinstance(self.sweeper, GpuSweeper):
            self.gpu = self.sweeper if self.judge.screened and not plan.on_host else None
        elif self.length >= LEAST_RUN:
            self.strided = self.recorder.strided
        self.tried: list[Sequence[Bits]] = []
        self.doubts: Doubts = []
        self.sighted: list[tuple[Sequence[Bits], Verdicts]] = []  # These may yet become candidates.
        self.audits: list[int] = []  # The indices to audit in the current block.
        self.index = 0  # Of the next input.
        # Those of the block's draws that the screen settled, each with its centre.
        self.settled: list[tuple[Words, Words]] = []

    def finish(self) -> Haul:
        self.recorder.tally.notes |= self.sweeper.routine.notes
        return Haul(self.recorder.take(), self.found, self.tried, self.doubts)

    def try_block(self, block: int) -> None:
        """Its seeds; then single draws, guided and not; then a run for each draw."""
        space, plan, span = self.space, self.plan, self.job.span(range(block, block + 1))
        audits = 0 if block % plan.audit_step else plan.audits
        self.audits, self.index = random.Random(block).choices(span, k=audits), span.start
        self._try_listed(min(space.seed_count, span.stop))
        runs = (span.stop - self.index) // (self.length + 1) if self.length else 0
        stop, self.settled = span.stop - runs * self.length, []
        if span.start >= space.seed_count:
            self._try_guided(stop - self.index)
        if not runs:
            self._try_listed(stop)
            self._take_candidates()
            return
        indices, args = np.arange(self.index, stop, dtype=np.uint64), space.block(self.index, stop)
        keys = keys_of(space.formats, args)
        self._try_draws(args, keys_of(space.formats, space.near(keys, indices)))
        self._try_beyond(runs, explored=keys)
        self._take_candidates()

    def _take_candidates(self) -> None:
        if self.sighted:
            args, verdicts = zip(*self.sighted, strict=True)
            columns = [np.concatenate(parts) for parts in zip(*args, strict=True)]
            together = Verdicts(np.hstack([own.rows for own in verdicts]))
            self.found, self.sighted = self.found.joined(columns, together), []

    def _try_listed(self, stop: int) -> None:
        while self.index < stop:
            self._try(self.space.block(self.index, min(self.index + USUAL_BLOCK, stop)))
            self._take_candidates()

    def _try_guided(self, draws: int) -> None:
        board = self.plan.board
        if self.plan.follows:
            self._try_near(board.best.keys, int(draws * _NEAR_BEST), favour=3)
            self._try_near(board.regions.keys, int(draws * _NEAR_REGIONS))
        else:
            self._try_near(self.space.anchors, int(draws * _ANCHORED))
        if board.first_mismatches:
            ends = np.hstack([board.first_mismatches.keys, board.last_mismatches.keys])
            self._try_near(ends, int(draws * _NEAR_MISMATCHES))

    def _try_near(self, centres: Words, most: int, favour: int = 1) -> None:
        """A `favour` above 1 picks the first centres more often."""
        stop, step, rate = self.index + most, min(_FIRST_STEP, most), 0.0
        while step and rate * step <= _MOST_ESCALATED:
            indices = np.arange(self.index, self.index + step, dtype=np.uint64)
            shares = (self.space.words("centre", indices) >> np.uint64(40)).view(np.int64)
            places = ((shares * 2.0**-24) ** favour * centres.shape[1]).astype(np.intp)
            chosen = centres.take(places, axis=1)
            rate = self._try_draws(self.space.near(chosen, indices), chosen) / step
            step = min(step * _GROWTH, USUAL_BLOCK, stop - self.index)

    def _try_draws(self, args: Sequence[Bits], centres: Words) -> int:
        """Returns how many of them the screen left in doubt."""
        before = self.judge.escalated
        got = self._try(args)
        doubts = self.judge.escalated - before if self.judge.screened else 0
        if self.length:
            kept = ~self.judge.doubts(args, got) if doubts else slice(None)
            self.settled.append((keys_of(self.space.formats, args)[:, kept], centres[:, kept]))
        return doubts

    def _try_beyond(self, count: int, explored: Words) -> None:
        """Some draws stand in for those that were in doubt, with other centres."""
        draws, centres = map(np.hstack, zip(*self.settled, strict=True))
        if (missing := count - draws.shape[1]) > 0:
            more, theirs = self._redrawn(draws if draws.size else explored, missing)
            draws, centres = np.hstack([draws, more]), np.hstack([centres, theirs])
        is_trial = np.arange(count) % _TRIAL == 1
        trial, rest = np.flatnonzero(is_trial), np.flatnonzero(~is_trial)
        doubts = self._try_runs(draws[:, trial], centres[:, trial])
        if self.judge.screened and doubts > 2 + len(trial) * self.length * _MOST_IN_DOUBT:
            indices = np.arange(self.index, self.index + len(rest), dtype=np.uint64)
            fresh = keys_of(self.space.formats, self.space.explore(indices))
            self._try_runs(*self._redrawn(fresh, len(rest)))
        else:
            self._try_runs(draws[:, rest], centres[:, rest])

    def _redrawn(self, draws: Words, count: int) -> tuple[Words, Words]:
        """So many of these draws, each with a new centre."""
        indices = np.arange(self.index, self.index + count, dtype=np.uint64)
        draws = draws[:, self.space.words("stand-in", indices) % np.uint64(draws.shape[1])]
        return draws, keys_of(self.space.formats, self.space.near(draws, indices))

    def _try_runs(self, draws: Words, centres: Words) -> int:
        """Returns how many of their inputs the screen left in doubt."""
        if not draws.size:
            return 0
        widest = None
        if self.strided:
            widest = self.strided.widest_spans(patterns_of(self.space.formats, draws)[0])
            widest[::_WIDE] = np.inf
        runs = runs_beyond(self.space, draws, centres, self.length, widest)
        if self.gpu:
            return self._try_on_gpu(self.gpu, runs)
        before, step = self.judge.escalated, USUAL_BLOCK // self.length
        parts = (runs[first : first + step].columns() for first in range(0, len(runs), step))
        if self.strided:
            self._try_quickly(parts)
        else:
            for args in parts:
                audits, got = self._due_audits(len(args[0])), self._run(args)
                self._audit(args, got, audits)
                self._follow_runs(args, got)
        return self.judge.escalated - before

    def _try_on_gpu(self, gpu: GpuSweeper, runs: Runs) -> int:
        stop, doubts = self.index + len(runs) * runs.length, Doubts()
        audits = [index - self.index for index in self.audits if self.index <= index < stop]
        self.sighted += gpu.sweep_runs(runs, self.found.floor, audits, doubts)
        self.index = stop
        self.doubts += doubts
        return sum(len(columns[0]) for columns in doubts)

    def _try_quickly(self, parts: Iterable[Sequence[Bits]]) -> None:
        """What the quick kernel leaves of each part is little, and is judged together."""
        length, kept = self.length, []
        for args in parts:
            audits, got = self._due_audits(len(args[0])), self._run(args)
            for lane in audits:
                run = slice(lane - lane % length, lane - lane % length + length)
                self.recorder.audit_run(args[0][run], [column[run] for column in got])
            rest = self.recorder.count_runs(args[0], got, length, self.found.floor)
            columns = (*args, *got)
            runs = np.array([own.reshape(-1, length)[rest.runs].ravel() for own in columns])
            some = (np.array([own[at] for own in columns]) for at in (rest.lanes, rest.notable))
            kept.append((runs, *some))
        whole, troubled, notable = (list(np.hstack(own)) for own in zip(*kept, strict=True))
        if len(whole[0]):
            self._follow_runs(whole[:1], whole[1:])
        for rows, weight in ((troubled, 1), (notable, 0)):
            verdicts = self.recorder.counted_verdicts(rows[:1], rows[1:], weight)
            self.sighted.append((rows[:1], verdicts))

    def _follow_runs(self, args: Sequence[Bits], got: Sequence[Bits]) -> None:
        """Of each run, only the worst error and the first mismatch may become candidates."""
        verdicts = self.recorder.counted_verdicts(args, got)
        firsts = np.arange(0, len(got[0]), self.length)
        merits = errors_of(verdicts), verdicts.codes & OUTCOME
        lanes = np.hstack([firsts + own.reshape(len(firsts), -1).argmax(axis=1) for own in merits])
        some = [column[lanes] for column in args]
        self.sighted.append((some, Verdicts(verdicts.rows[:, lanes])))

    def _try(self, args: Sequence[Bits]) -> Sequence[Bits]:
        audits, got = self._due_audits(len(args[0])), self._run(args)
        self.sighted.append((args, self.recorder.counted_verdicts(args, got)))
        self._audit(args, got, audits)
        return got

    def _run(self, args: Sequence[Bits]) -> Sequence[Bits]:
        got = self.sweeper.run(args, self.index)
        self.index += len(args[0])
        self.recorder.tally.add_digest(self.digest([*args, *got]))
        if self.plan.keeps_inputs:
            self.tried.append(args)
        return got

    def _due_audits(self, count: int) -> list[int]:
        """Lanes of the next `count` inputs."""
        return [index - self.index for index in self.audits if 0 <= index - self.index < count]

    def _audit(self, args: Sequence[Bits], got: Sequence[Bits], lanes: list[int]) -> None:
        for lane in lanes:
            self.recorder.audit(args, got, lane)
