"""Judging arrays of results: by the screen where it can say, by mpmath where it cannot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ulpcheck.errors import RunError
from ulpcheck.formats import Bits, FloatFormat, Signature, show_bits, show_decimal
from ulpcheck.functions import Function
from ulpcheck.judge.compiled import Screen, Verdicts, address
from ulpcheck.judge.exact import ExactJudge, Judgement, round_outward
from ulpcheck.judge.piecewise_limits import excuse
from ulpcheck.judge.rules import Ruling
from ulpcheck.judge.verdict import (
    COMPARED,
    DOUBT,
    FLUSHED,
    MISROUNDED,
    OUTCOME,
    OVER_LIMIT,
    UNDECIDED,
    Rules,
)
from ulpcheck.screen.tables import Screens
from ulpcheck.screen.values import BATCH, STRIDE

# An undecided input costs mpmath its highest precision, so a region of them would take days.
_MAX_UNDECIDED_IN_BATCH = 1024


def is_close(screened: float, exact: float) -> bool:
    """Whether a screen's error is as near to mpmath's as a run promises."""
    return abs(screened - exact) <= max(2.0**-16, abs(exact) * 2.0**-36)


@dataclass(frozen=True)
class Batch:
    """Up to BATCH judged inputs. The arrays are longer than `size`, and are reused."""

    start: int
    size: int
    values: NDArray[np.uint64]  # A row of STRIDE for each argument, then each result.
    channels: tuple[Verdicts, ...]  # The headline; then, if there are several, each result.


class Judge:
    """With `screens` None, mpmath judges every input, which is the quicker way for a few."""

    def __init__(
        self,
        function: Function,
        signature: Signature,
        rules: Rules,
        screens: Screens | None,
        backend: str,
    ) -> None:
        self.exact = ExactJudge(function, signature, rules)
        self.signature = signature
        self.rules = rules
        tables = screens or (None,) * len(signature.results)
        self.screens = [
            Screen(definition, signature, fmt, table, rules, backend)
            for definition, fmt, table in zip(
                self.exact.definitions, signature.results, tables, strict=True
            )
        ]
        self.screened = screens is not None and all(screen.exists for screen in self.screens)
        self.escalated = 0
        self.audited = 0
        self._plain = _Reading(self)

    @cached_property
    def _flushed(self) -> "_Reading":
        return _Reading(self)

    def batches(self, args: Sequence[Bits], got: Sequence[Bits]) -> Iterator[Batch]:
        reading = self._plain
        for start, size in reading.load((*args, *got)):
            reading.settle(size)
            if self.rules.ftz:
                self._try_flushed_arguments(size)
            yield Batch(start, size, reading.values, reading.channels)

    def verdicts(self, args: Sequence[Bits], got: Sequence[Bits]) -> Verdicts:
        """The headline verdict of each input."""
        verdicts = Verdicts.empty(len(got[0]))
        for batch in self.batches(args, got):
            places = slice(batch.start, batch.start + batch.size)
            verdicts.put(places, batch.channels[0], slice(batch.size))
        return verdicts

    def doubts(self, args: Sequence[Bits], got: Sequence[Bits]) -> NDArray[np.bool_]:
        """Which inputs the screen would send to mpmath."""
        doubts = np.zeros(len(got[0]), bool)
        for start, size in self._plain.load((*args, *got)):
            self._plain.screen(size)
            doubts[start : start + size] = (self._plain.channels[0].codes[:size] & OUTCOME) == DOUBT
        return doubts

    def audit(self, args: Sequence[int], got: Sequence[int]) -> Judgement:
        """Hold the screen's estimate and verdict at one input against mpmath's."""
        reading = self._plain
        reading.values[:, 0] = np.array([*args, *got], np.uint64)
        reading.screen(1)
        judgement = reading.confirm(0)
        headline, screened = judgement.headline, reading.channels[0]
        if (screened.codes[0] & OUTCOME) != DOUBT and headline.outcome != UNDECIDED:
            same = (screened.codes[0], screened.steps[0]) == (headline.code, headline.steps)
            errors = abs(float(screened.errors[0])), abs(round_outward(headline.error))
            if not (same and is_close(*errors)):
                raise audit_failure(self.exact, args)
        return judgement

    def _try_flushed_arguments(self, size: int) -> None:
        """Read subnormal arguments as zero, where that reading is the kinder."""
        plain, flushed = self._plain, self._flushed
        given = plain.values[:, :size]
        zeroed = given.copy()
        for row, fmt in zip(zeroed, self.signature.args, strict=False):
            if isinstance(fmt, FloatFormat):
                row[(row & (fmt.sign_bit - 1)) < fmt.min_normal_bits] &= fmt.sign_bit
        before = plain.channels[0]
        codes = before.codes[:size]
        faulty = ((codes & ~FLUSHED) > COMPARED) & ((codes & OUTCOME) != UNDECIDED)
        lanes = np.flatnonzero(faulty & (zeroed != given).any(axis=0))
        if not lanes.size:
            return
        flushed.values[:, : lanes.size] = zeroed[:, lanes]
        flushed.settle(lanes.size)
        picked = np.flatnonzero(_kinder(flushed.channels[0], slice(lanes.size), before, lanes))
        for own, other in zip(plain.channels, flushed.channels, strict=True):
            own.put(lanes[picked], other, picked)
        before.codes[lanes[picked]] |= FLUSHED


def _kinder(
    new: Verdicts, these: slice, old: Verdicts, those: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Where the new verdicts have less `Ruling.badness`."""
    kinder = np.zeros(len(those), bool)
    for ours, theirs in (  # From the weakest criterion to the strongest.
        (new.codes[these] & OVER_LIMIT, old.codes[those] & OVER_LIMIT),
        (new.steps[these], old.steps[those]),
        ((new.codes[these] & OUTCOME) > COMPARED, (old.codes[those] & OUTCOME) > COMPARED),
    ):
        kinder = np.where(ours == theirs, kinder, ours < theirs)
    return kinder


def audit_failure(judge: ExactJudge, args: Sequence[int]) -> RunError:
    shown = ", ".join(
        f"{show_decimal(bits, fmt)} ({show_bits(bits, fmt)})"
        for bits, fmt in zip(args, judge.signature.args, strict=True)
    )
    return RunError(
        f"the audit failed: the fast screen of {judge.function.name} disagrees with mpmath at "
        f"{shown}, so no figure of this run can be trusted. For your own function, declare a "
        "break there; otherwise this is a fault of ulpcheck, so please report it"
    )


class _Reading:
    """The working arrays for one reading of a batch's arguments."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.arity, results = len(judge.signature.args), len(judge.signature.results)
        self.values = np.zeros((self.arity + results, STRIDE), np.uint64)
        self.estimates = [np.zeros(4 * STRIDE) for _ in range(results)]
        self.parts = tuple(Verdicts.empty(BATCH) for _ in range(results))
        self.channels = self.parts if results == 1 else (Verdicts.empty(BATCH), *self.parts)
        is_complex = judge.exact.function.is_complex
        self.shared = tuple(Verdicts.empty(BATCH) for _ in range(results * is_complex))
        self._rows = [address(row) for row in self.values]
        self._estimated = [address(estimates) for estimates in self.estimates]

    def load(self, columns: Sequence[Bits]) -> Iterator[tuple[int, int]]:
        """Copy each batch into `values` in turn, and give its start and size."""
        for start in range(0, len(columns[0]), BATCH):
            size = min(BATCH, len(columns[0]) - start)
            for row, column in zip(self.values, columns, strict=True):
                row[:size] = column[start : start + size]
            yield start, size

    def screen(self, size: int) -> bool:
        """Fill the channels by the screen alone. Returns whether any verdict is in doubt."""
        screens, got, doubts = self.judge.screens, self._rows[self.arity :], 0
        for screen, row, estimated, part in zip(
            screens, got, self._estimated, self.parts, strict=True
        ):
            screen.estimate(self._rows[0], size, estimated)
            doubts += screen.judge(row, size, estimated, part)
        if zones := self.judge.rules.thresholds.zones:
            for index, part in enumerate(self.parts):
                formats = (*self.judge.signature.args, screens[index].format)
                values = (*self.values[: self.arity], self.values[self.arity + index])
                verdicts = part.codes[:size], part.errors, part.steps
                doubts += excuse(
                    zones, formats, values, self.estimates[index].reshape(4, -1), verdicts
                )
        for index, part in enumerate(self.shared):
            own, sibling = self._estimated[index], self._estimated[1 - index]
            doubts += screens[index].judge(got[index], size, own, part, sibling)
        if len(self.parts) > 1:
            self._combine(self.shared or self.parts, size)
        return doubts > 0

    def _combine(self, parts: Sequence[Verdicts], size: int) -> None:
        """The array form of the exact judge's worst of several results."""
        headline = self.channels[0]
        headline.put(slice(size), parts[0], slice(size))
        codes, errors, steps = headline.codes[:size], headline.errors[:size], headline.steps[:size]
        for part in parts[1:]:
            own = part.codes[:size]
            codes[:] = np.maximum(codes & OUTCOME, own & OUTCOME) | ((codes | own) & ~OUTCOME)
            np.copyto(errors, part.errors[:size], where=np.abs(part.errors[:size]) > np.abs(errors))
            np.maximum(steps, part.steps[:size], out=steps)
        for part in self.parts if self.shared else ():
            codes[part.codes[:size] == DOUBT] = DOUBT
        unmeasured = np.flatnonzero((codes & OUTCOME) != COMPARED)
        codes[unmeasured] &= ~MISROUNDED
        errors[unmeasured] = steps[unmeasured] = 0

    def confirm(self, lane: int) -> Judgement:
        """mpmath's verdict in a lane that was screened, which must bear the estimates out."""
        judge, column = self.judge, self.values[:, lane].tolist()
        judgement = judge.exact.judge_as_given(column[: self.arity], column[self.arity :])
        checks = zip(judge.screens, self.estimates, judgement.exact, strict=True)
        if judge.screened and not all(s.upholds(kept, lane, exact) for s, kept, exact in checks):
            raise audit_failure(judge.exact, column[: self.arity])
        return judgement

    def settle(self, size: int) -> None:
        """Fill the channels with final verdicts."""
        if not self.judge.screened:
            lanes = np.arange(size)
        elif self.screen(size):
            lanes = np.flatnonzero((self.channels[0].codes[:size] & OUTCOME) == DOUBT)
        else:
            return
        self.judge.escalated += len(lanes)
        # Flushed arguments and searches repeat inputs, and each is worth asking only once.
        alike: dict[tuple[int, ...], list[int]] = {}
        for lane, column in zip(lanes.tolist(), self.values[:, lanes].T.tolist(), strict=True):
            alike.setdefault(tuple(column), []).append(lane)
        undecided = 0
        for places in alike.values():
            judgement = self.confirm(places[0])
            for channel, ruling in zip(
                self.channels, (judgement.headline, *judgement.parts), strict=False
            ):
                _record(channel, places, ruling)
            undecided += judgement.headline.outcome == UNDECIDED
            if undecided > _MAX_UNDECIDED_IN_BATCH:
                raise RunError(
                    f"mpmath cannot settle {self.judge.exact.function.name} on over "
                    f"{_MAX_UNDECIDED_IN_BATCH:,} inputs of one batch; declare its exact cases "
                    "and plateaus, or narrow --range"
                )


def _record(channel: Verdicts, places: list[int], ruling: Ruling) -> None:
    where = places[0] if len(places) == 1 else places
    channel.codes[where] = ruling.code
    channel.errors[where] = round_outward(ruling.error)
    channel.steps[where] = ruling.steps
