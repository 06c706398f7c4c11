"""What a worker does in a search: it shares out a block's inputs among the ways to choose them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import F64, Bits
from ulpcheck.inputs.draws import Words
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.run.job import USUAL_BLOCK, Doubts, Job
from ulpcheck.run.search.candidates import Board
from ulpcheck.run.search.elite import among
from ulpcheck.run.search.evolution import Errors, evolve, founder_count
from ulpcheck.run.search.runs import opposite, run_length, runs_beyond
from ulpcheck.run.search.space import Space, keys_of, patterns_of
from ulpcheck.run.search.trials import Trials

# From the indices of some draws to their argument columns, and the keys of their centres.
_Drawer: TypeAlias = Callable[[Words], tuple[Sequence[Bits], Words]]

# Shares of a block. The rest is more exploration.
_ANCHORED, _NEAR_BEST, _NEAR_REGIONS, _NEAR_MISMATCHES = 1 / 8, 3 / 4, 1 / 8, 1 / 16
# The elite and evolution take their shares from the draws closest to the best candidates, which
# cover no new ground. So most of the rest are of the widest moves only, and those stay as many.
_ELITE, _EVOLVED, _FAR_FROM_BEST = 1 / 8, 5 / 16, 1 / 4
# Shares of evolution's founders, from near the best and from among the elite. The rest are from
# among what it has bred.
_FOUNDERS_NEAR_BEST, _FOUNDERS_AMONG_ELITE = 1 / 8, 1 / 4
_ELITE_FAVOUR = 2
_FAVOUR = 3  # The first of the best candidates are picked more often.
# Next to a root, the exact judge may get nearly every draw, at a thousand times the cost. So a
# block's guided draws come in growing steps, and stop before it would get more than this many.
_MOST_ESCALATED = 48
_FIRST_STEP, _GROWTH = 16, 16
# So too, one run in _TRIAL goes first. If more than this share of it is in doubt, the rest move.
_TRIAL, _MOST_IN_DOUBT = 32, 2.0**-12
# Runs near the best candidates are so many that each may keep to a piece of the screen, which is
# quicker. But they stay so wide that together they leave no gaps.
_LEAST_PIECE = F64.min_normal_bits >> 9


@dataclass(frozen=True)
class Round:
    """With the job and a block's number, this settles every draw of the block."""

    board: Board  # As the round began.
    follows: bool  # Whether it draws near the largest errors, or else near the anchors.
    refines: bool  # Whether a share goes to the elite, and on the CPU one to evolution.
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
    trials = probe.trials
    trials.recorder.tally.notes |= trials.sweeper.routine.notes
    return Haul(trials.recorder.take(), trials.found, trials.tried, trials.doubts)


class _Probe:
    def __init__(self, job: Job, plan: Round) -> None:
        assert isinstance(job.inputs, Space)
        self.job, self.space, self.plan, self.length = job, job.inputs, plan, run_length(job)
        self.trials = Trials(job, plan.board, plan.keeps_inputs, plan.on_host)
        # Those of the block's draws that the screen settled, each with its centre.
        self.settled: list[tuple[Words, Words]] = []

    def try_block(self, block: int) -> None:
        """Its seeds; then evolution; then single draws, guided and not; then a run for each."""
        space, plan, trials = self.space, self.plan, self.trials
        span = self.job.span(range(block, block + 1))
        trials.begin_block(block, span, 0 if block % plan.audit_step else plan.audits)
        self._try_listed(min(space.seed_count, span.stop))
        is_guided = span.start >= space.seed_count
        evolves = is_guided and plan.refines and not self.job.target.on_gpu
        evolved = evolves and self._evolve(int(len(span) * _EVOLVED))
        runs = (span.stop - trials.index) // (self.length + 1) if self.length else 0
        stop, self.settled = span.stop - runs * self.length, []
        near_best = self._try_guided(len(span) // (self.length + 1), evolved) if is_guided else 0
        if runs:
            self._try_beyond(runs, stop, near_best)
        self._try_listed(span.stop)
        trials.take_candidates()

    def _indices(self, count: int) -> Words:
        return np.arange(self.trials.index, self.trials.index + count, dtype=np.uint64)

    def _try_listed(self, stop: int) -> None:
        while (start := self.trials.index) < stop:
            self.trials.try_draws(self.space.block(start, min(start + USUAL_BLOCK, stop)))

    def _evolve(self, budget: int) -> bool:
        """Returns whether it could. It stops where the exact judge is needed too often."""
        space, trials, stop = self.space, self.trials, self.trials.index + budget
        start, doubts = trials.index, 0

        def measure(args: Sequence[Bits], length: int) -> Errors | None:
            nonlocal doubts
            more, errors = trials.try_broods(args, length)
            doubts += more
            return None if doubts > self._most_doubts(budget) else errors

        with trials.breeding():
            while count := founder_count(stop - trials.index):
                evolve(space, self._founders(count), trials.index, measure, trials.sweeper.backend)
                if doubts > self._most_doubts(budget):
                    break
        return trials.index > start

    def _founders(self, count: int) -> Words:
        board, shares = self.plan.board, (_FOUNDERS_NEAR_BEST, _FOUNDERS_AMONG_ELITE)
        draws = (
            self._near(board.best.keys, _FAVOUR),
            self._among(board.elite.keys),
            self._among((board.bred or board.elite).keys),
        )
        parts = np.split(self._indices(count), (np.cumsum(shares) * count).astype(int))
        pairs = zip(draws, parts, strict=True)
        return np.hstack([keys_of(self.space.formats, draw(part)[0]) for draw, part in pairs])

    @staticmethod
    def _most_doubts(count: int) -> float:
        return 2 + count * _MOST_IN_DOUBT

    def _try_guided(self, draws: int, evolved: bool) -> int:
        """Takes its shares of so many draws. Returns how many settled ones are near the best."""
        board, near_best = self.plan.board, 0
        if self.plan.follows:
            share = _NEAR_BEST - (_ELITE + _EVOLVED + _FAR_FROM_BEST) * self.plan.refines
            self._try_many(self._near(board.best.keys, _FAVOUR), draws * share)
            if self.plan.refines:
                far = self._near(board.best.keys, _FAVOUR, far=True)
                self._try_many(far, draws * _FAR_FROM_BEST)
                share = _ELITE if evolved else _ELITE + _EVOLVED
                self._try_many(self._among(board.elite.keys), draws * share)
            near_best = sum(own.shape[1] for own, _ in self.settled)
            self._try_many(self._near(board.regions.keys), draws * _NEAR_REGIONS)
        else:
            self._try_many(self._near(self.space.anchors), draws * _ANCHORED)
        if board.first_mismatches:
            ends = np.hstack([board.first_mismatches.keys, board.last_mismatches.keys])
            self._try_many(self._near(ends), draws * _NEAR_MISMATCHES)
        return near_best

    def _places(self, count: int, indices: Words, favour: int) -> NDArray[np.intp]:
        """Random places in a list. A `favour` above 1 picks the first more often."""
        shares = (self.space.words("centre", indices) >> np.uint64(40)).view(np.int64)
        return ((shares * 2.0**-24) ** favour * count).astype(np.intp)

    def _near(self, centres: Words, favour: int = 1, far: bool = False) -> _Drawer:
        def draw(indices: Words) -> tuple[Sequence[Bits], Words]:
            chosen = centres.take(self._places(centres.shape[1], indices, favour), axis=1)
            return self.space.near(chosen, indices, far), chosen

        return draw

    def _among(self, elite: Words) -> _Drawer:
        def draw(indices: Words) -> tuple[Sequence[Bits], Words]:
            places = self._places(elite.shape[1], indices, _ELITE_FAVOUR)
            return among(self.space, elite, places, indices), elite[:, places]

        return draw

    def _try_many(self, draw: _Drawer, most: float) -> None:
        stop, step, rate = self.trials.index + int(most), _FIRST_STEP, 0.0
        while count := min(stop - self.trials.index, USUAL_BLOCK):
            (args, centres), done = draw(self._indices(count)), 0
            while size := min(step, count - done):
                if rate * size > _MOST_ESCALATED:
                    return
                part = slice(done, done := done + size)
                rate = self._try_draws([own[part] for own in args], centres[:, part]) / size
                step = min(step * _GROWTH, USUAL_BLOCK)

    def _try_draws(self, args: Sequence[Bits], centres: Words | None) -> int:
        """Returns how many of them the screen left in doubt."""
        doubts, kept = self.trials.try_draws(args)
        if self.length:
            keys = keys_of(self.space.formats, args)
            centres = opposite(self.space, keys) if centres is None else centres
            self.settled.append((keys[:, kept], centres[:, kept]))
        return doubts

    def _try_beyond(self, count: int, stop: int, near_best: int) -> None:
        """Explore up to `stop`, and then try runs. Fresh draws stand in for those in doubt."""
        while (start := self.trials.index) < stop:
            self._try_draws(self.space.block(start, min(start + USUAL_BLOCK, stop)), None)
        if (missing := count - sum(own.shape[1] for own, _ in self.settled)) > 0:
            self.settled.append(self._fresh(missing))
        draws, centres = (np.hstack(own)[:, :count] for own in zip(*self.settled, strict=True))
        widest = np.full(count, ~np.uint64(0))
        if self.trials.strided:
            (patterns,) = patterns_of(self.space.formats, draws[:, :near_best])
            widest[:near_best] = self.trials.strided.piece_sizes(patterns).clip(min=_LEAST_PIECE)
        runs = runs_beyond(self.space, draws, centres, self.length, widest)
        is_trial = np.arange(count) % _TRIAL == 1
        trial, rest = runs[is_trial], runs[~is_trial]
        if self.trials.try_runs(trial) > self._most_doubts(len(trial) * self.length):
            rest = runs_beyond(self.space, *self._fresh(len(rest)), self.length)
        self.trials.try_runs(rest)

    def _fresh(self, count: int) -> tuple[Words, Words]:
        """More draws of the exploration, with their centres."""
        draws = keys_of(self.space.formats, self.space.explore(self._indices(count)))
        return draws, opposite(self.space, draws)
