"""From results to a tally: by the kernels for consecutive inputs, or else a batch at a time."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property

import numpy as np

from ulpcheck.formats import Bits, row_at
from ulpcheck.judge.arrays import Batch, Judge, audit_failure, is_close
from ulpcheck.judge.compiled import Verdicts, address, compiled
from ulpcheck.judge.exact import round_outward
from ulpcheck.judge.kernels.scores import ONE, TROUBLE
from ulpcheck.judge.tallying.consecutive import ConsecutiveCounter, is_supported
from ulpcheck.judge.tallying.counting import batch_counter
from ulpcheck.judge.tallying.digest import Digester
from ulpcheck.judge.tallying.scattered import Scattered, takes_scattered
from ulpcheck.judge.tallying.scored_spans import MAX_SPAN
from ulpcheck.judge.tallying.strided import Rest, StridedCounter, takes_strides
from ulpcheck.judge.tallying.tally import Axis, Grid, Keys, Tally
from ulpcheck.judge.verdict import COMPARED
from ulpcheck.screen.values import STRIDE

# Where the shortcut for scattered inputs leaves more than this share of a block, it pauses.
_MOST_LEFT, _PAUSE = 0.7, 32
_MOST_WAITING = 512  # It usually leaves too few inputs of one block to repay calling the rules.


class Recorder:
    """Judges blocks into a running tally, which `take` hands over.

    `cuts` are the keys of the first argument at which a segment starts, beside the first.
    `is_long` says that enough scattered inputs will come to repay compiling their shortcut.
    """

    def __init__(
        self,
        judge: Judge,
        ranges: Sequence[Keys],
        backend: str,
        cuts: Sequence[int] = (),
        is_long: bool = False,
    ) -> None:
        self.judge, self.cuts = judge, cuts
        self._ranges, self._backend = ranges, backend
        self._takes_runs = False
        self._was_run = False  # Whether the last block was of consecutive inputs.
        self._takes_scattered = judge.takes_shortcuts and takes_scattered(judge.signature)
        self._takes_scattered &= is_long and not cuts
        self._was_scattered = False  # Whether the shortcut for other inputs took it.
        self._before_shortcut = 0  # Inputs that are yet to go without that.
        self._prepare()
        self.reset()

    def _prepare(self) -> None:
        """What the counting kernels need."""
        judge, ranges, cuts = self.judge, self._ranges, self.cuts
        grid = Grid.over(judge.signature, ranges)
        axes = grid.along, grid.across, Axis.cut(0, judge.signature.args[0], ranges[0], 1)
        words = [word for axis in axes for word in axis.words()]
        self.axes = np.array([*words, len(cuts) + 1, 0, *cuts], np.uint64)
        self._places = np.zeros(3 * STRIDE, np.int64)
        self._takes_runs = judge.takes_shortcuts and is_supported(judge.signature)
        self._routes = tuple(self._empty().routes())
        self._count_batch = compiled(
            self._backend, batch_counter, self._routes, judge.setup.channels
        )

    def reset(self) -> None:
        """Start a fresh tally."""
        self.tally = self._empty()
        self.judge.escalated = self.judge.unproved = 0
        self._counters = self._addresses(self.tally)
        self._waiting: list[list[Bits]] = []  # The columns that the shortcut left of each block.
        # In an empty tally every input would set a record.
        self._before_shortcut = max(self._before_shortcut, 1)

    def take(self) -> Tally:
        self._judge_waiting()
        tally = self.tally
        tally.escalated, tally.unproved = self.judge.escalated, self.judge.unproved
        self.reset()
        return tally

    def add(self, args: Sequence[Bits], got: Sequence[Bits], consecutive: bool = False) -> None:
        """Judge a block. `consecutive` says that a lone argument's patterns ascend by one."""
        self._was_run = consecutive and self._takes_runs
        if not self._was_run:
            self.tally.add_digest(self._digest([*args, *got]))
            self._add_scattered(args, got)
            return
        runs, first = self._runs, args[0].item(0)
        self.tally.add_digest(runs.sweep_quickly(first, got, self._counters))
        if len(lanes := runs.finish(first, got, self._counters)):
            self.judge_and_count([args[0][lanes]], [column[lanes] for column in got])

    def _add_scattered(self, args: Sequence[Bits], got: Sequence[Bits]) -> None:
        count = len(got[0])
        self._was_scattered = self._takes_scattered and self._before_shortcut <= 0
        if not self._was_scattered:
            self._before_shortcut -= count
            self.judge_and_count(args, got)
            return
        columns = [np.ascontiguousarray(column) for column in (*args, *got)]
        left = self._scattered.count(columns, self._counters)
        if len(left[0]) > count * _MOST_LEFT:
            self._before_shortcut = _PAUSE * count
        self._waiting.append(left)
        if sum(len(each[0]) for each in self._waiting) > _MOST_WAITING:
            self._judge_waiting()

    def _judge_waiting(self) -> None:
        if self._waiting:
            *args, got = map(np.concatenate, zip(*self._waiting, strict=True))
            self._waiting.clear()
            self.judge_and_count(args, [got])

    def judge_and_count(self, args: Sequence[Bits], got: Sequence[Bits], weight: int = 1) -> None:
        with nullcontext() if weight else self.judge.uncounted():
            for batch in self.judge.batches(args, got):
                self.count(batch, weight)

    def counted_verdicts(
        self, args: Sequence[Bits], got: Sequence[Bits], weight: int = 1
    ) -> Verdicts:
        """As `judge_and_count`, and gives each input's headline verdict."""
        with nullcontext() if weight else self.judge.uncounted():
            return self.judge.verdicts(args, got, lambda batch: self.count(batch, weight))

    @cached_property
    def strided(self) -> StridedCounter | None:
        return StridedCounter(self.judge, self._routes) if takes_strides(self.judge) else None

    def count_runs(self, patterns: Bits, got: Sequence[Bits], length: int, floor: float) -> Rest:
        assert self.strided
        return self.strided.count(patterns, got, length, floor, self._counters)

    def audit_run(self, patterns: Bits, got: Sequence[Bits], lane: int) -> None:
        assert self.strided
        self.strided.audit(patterns, got, lane, self._spare[1])
        self.tally.audited += 1

    def count(self, batch: Batch, weight: int = 1) -> None:
        """Tally the batch last judged; with weight 0, only as candidates for the witnesses."""
        values = address(batch.values), batch.size, len(batch.values), weight
        rows = *self.judge.channel_addresses, address(self._places)
        self._count_batch(*values, *rows, *self._counters)

    def audit(self, args: Sequence[Bits], got: Sequence[Bits], lane: int) -> None:
        """Hold one lane of the block just added against mpmath."""
        if not self.judge.screened:
            return
        signature = self.judge.signature
        given, results = row_at(args, signature.args, lane), row_at(got, signature.results, lane)
        ruling = self.judge.audit(given, results).headline
        self.tally.audited += 1
        if self._was_run:
            start = lane - min(lane, given[0] % MAX_SPAN)
            span = [column[start : lane + 1] for column in got]
            score = self._runs.last_score(given[0] - (lane - start), span, self._spare[1])
        elif self._was_scattered:
            score = self._scattered.score([*args, *got], lane)
        else:
            return
        close = is_close(abs(score) / ONE, abs(round_outward(ruling.error)))
        if score != TROUBLE and not (close and ruling.outcome == COMPARED):
            raise audit_failure(self.judge.exact, given)

    def _empty(self) -> Tally:
        tally = Tally.empty(self.judge.signature, self._ranges)
        tally.extend(len(self.cuts), failures=not self.judge.rules.thresholds.follow_error)
        return tally

    def _addresses(self, tally: Tally) -> list[int]:
        """As the kernels take a tally."""
        arrays = (array for channel in tally.routes().values() for array in channel.arrays)
        return list(map(address, (self.axes, tally.sizes, *arrays)))

    @cached_property
    def _spare(self) -> tuple[Tally, list[int]]:
        """A tally for the audit's sweeps, which count for nothing."""
        return (tally := self._empty()), self._addresses(tally)

    @cached_property
    def _digest(self) -> Digester:
        return Digester(self.judge.signature, self._backend)

    @cached_property
    def _scattered(self) -> Scattered:
        return Scattered(self.judge, self._ranges, self.axes)

    @cached_property
    def _runs(self) -> ConsecutiveCounter:
        return ConsecutiveCounter(self.judge, self._routes)
