"""From results to a tally: the quick path where it applies, and the full rules for the rest."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import F32, Bits
from ulpcheck.inputs import KeyRange
from ulpcheck.judge.arrays import Batch, Judge, audit_failure, is_close
from ulpcheck.judge.compiled import address
from ulpcheck.judge.exact import round_outward
from ulpcheck.judge.kernels.quick import ONE, TROUBLE
from ulpcheck.judge.tallying.counting import count_verdicts
from ulpcheck.judge.tallying.digest import Digester
from ulpcheck.judge.tallying.quick_path import QuickPath, can_score, figure_addresses
from ulpcheck.judge.tallying.rough_path import RoughPath
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.judge.verdict import COMPARED
from ulpcheck.language import native
from ulpcheck.screen.values import BATCH, STRIDE


class Recorder:
    """Judges blocks into a running tally, which `take` hands over."""

    def __init__(self, judge: Judge, ranges: Sequence[KeyRange], backend: str) -> None:
        self.judge = judge
        self._ranges, self._backend = ranges, backend
        self._columns = len(judge.signature.args) + len(judge.signature.results)
        self._axes = [
            np.array(grid.along.words() + grid.across.words(), np.uint64)
            for grid in Tally.grids(judge.signature, ranges)
        ]
        self._count_verdicts = native(count_verdicts, backend)
        self._places = np.zeros(3 * STRIDE, np.int64)
        self._can_score = can_score(judge)
        self._scored = False  # Whether the last block took the quick path.
        self.reset()

    def reset(self) -> None:
        """Start a fresh tally."""
        self.tally = Tally.empty(self.judge.signature, self._ranges)
        self.judge.escalated = 0
        self._arrays = [
            [address(array) for array in (axes, own.sums, own.peaks, own.highs, own.witnesses)]
            for axes, own in zip(self._axes, self.tally.channels, strict=True)
        ]
        self._figures = figure_addresses(self.tally)
        self._troubled, self._champions = _Waiting(weight=1), _Waiting(weight=0)

    def take(self) -> Tally:
        self._flush(self._troubled)
        self._flush(self._champions)
        tally = self.tally
        tally.escalated = self.judge.escalated
        self.reset()
        return tally

    def add(self, args: Sequence[Bits], got: Sequence[Bits], consecutive: bool = False) -> None:
        """Judge a block. `consecutive` says that a lone argument's patterns ascend by one."""
        self._scored = consecutive and self._can_score and not self._may_flush(args[0])
        if self._scored:
            self._add_scores(args[0], got)
        else:
            self.tally.add_digest(self._digest([*args, *got]))
            self.judge_and_count(args, got)

    def judge_and_count(self, args: Sequence[Bits], got: Sequence[Bits], weight: int = 1) -> None:
        escalated = self.judge.escalated
        for batch in self.judge.batches(args, got):
            self.count(batch, weight)
        if not weight:  # Which inputs stand as witnesses is no figure of the run.
            self.judge.escalated = escalated

    def count(self, batch: Batch, weight: int = 1) -> None:
        """Tally a judged batch; with weight 0, only as candidates for the witnesses."""
        head = address(batch.values), batch.size, self._columns, weight
        for verdicts, (axes, *figures) in zip(batch.channels, self._arrays, strict=True):
            self._count_verdicts(*head, *verdicts.addresses, axes, address(self._places), *figures)

    def audit(self, args: Sequence[Bits], got: Sequence[Bits], lane: int) -> None:
        """Hold one lane of the block just added against mpmath."""
        if not self.judge.screened:
            return
        given = [int(column[lane]) for column in args]
        ruling = self.judge.audit(given, [int(column[lane]) for column in got]).headline
        self.tally.audited += 1
        if self._scored and (score := self._quick.score_at(given[0] - lane, got, lane)) != TROUBLE:
            close = is_close(abs(score) / ONE, abs(round_outward(ruling.error)))
            if not close or ruling.outcome != COMPARED:
                raise audit_failure(self.judge.exact, given)

    def _may_flush(self, patterns: Bits) -> bool:
        if not self.judge.rules.ftz:
            return False
        return any(F32.magnitude(patterns.item(end)) < F32.min_normal_bits for end in (0, -1))

    @cached_property
    def _digest(self) -> Digester:
        return Digester(self.judge.signature, self._backend)

    @cached_property
    def _quick(self) -> QuickPath:
        spare = Tally.empty(self.judge.signature, self._ranges)
        return QuickPath(self.judge, self._axes[0], spare, self._backend)

    @cached_property
    def _rough(self) -> RoughPath:
        return RoughPath(self.judge, self._axes[0], len(self._axes), self._backend)

    def _add_scores(self, patterns: Bits, got: Sequence[Bits]) -> None:
        self.tally.add_digest(self._quick.sweep(patterns.item(0), got, self._figures))
        self._follow_up(self._quick, patterns, got)
        if (taken := self._quick.taken) < len(patterns):
            patterns, got = patterns[taken:], [column[taken:] for column in got]
            self._rough.sweep(patterns.item(0), got, self._figures)
            self._follow_up(self._rough, patterns, got)

    def _follow_up(self, path: QuickPath | RoughPath, patterns: Bits, got: Sequence[Bits]) -> None:
        self._champions.add(path.champions, patterns, got)
        if len(troubled := path.troubled) == len(patterns):
            self.judge_and_count([patterns], got)
        elif len(troubled):
            self._troubled.add(troubled, patterns, got)
        for waiting in (self._troubled, self._champions):
            if waiting.size >= BATCH:
                self._flush(waiting)

    def _flush(self, waiting: "_Waiting") -> None:
        if waiting.size:
            patterns, *got = waiting.take()
            self.judge_and_count([patterns], got, waiting.weight)


class _Waiting:
    """Lanes kept from several blocks, since the full rules cost much the same for 1 as for 100."""

    def __init__(self, weight: int) -> None:
        self.weight = weight
        self.size = 0
        self._parts: list[list[Bits]] = []

    def add(self, lanes: NDArray[np.int64], patterns: Bits, got: Sequence[Bits]) -> None:
        self._parts.append([column[lanes] for column in (patterns, *got)])
        self.size += len(lanes)

    def take(self) -> list[Bits]:
        parts, self._parts, self.size = self._parts, [], 0
        return [np.concatenate(column) for column in zip(*parts, strict=True)]
