"""Judging arrays of results: by the screen where it can say, and else by the exact judge."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.errors import RunError
from ulpcheck.formats import Bits, Signature, show_bits, show_decimal
from ulpcheck.functions import Function
from ulpcheck.judge.compiled import Screen, Verdicts, address, compiled
from ulpcheck.judge.exact import ExactJudge, Judgement, round_outward
from ulpcheck.judge.kernels.single import READINGS, SLOTS, flush_retrier, memory_word
from ulpcheck.judge.kernels.sizes import rank_of
from ulpcheck.judge.kernels.verdicts import ABSOLUTE, RELATIVE, Setup, batch_judge
from ulpcheck.judge.verdict import COMPARED, DOUBT, UNDECIDED, Rules
from ulpcheck.screen.tables import Screens
from ulpcheck.screen.values import BATCH, STRIDE


def is_close(screened: float, exact: float) -> bool:
    """Whether a screen's error is as near to the exact one as a run promises."""
    return abs(screened - exact) <= max(2.0**-16, abs(exact) * 2.0**-36)


@dataclass(frozen=True)
class Batch:
    """Up to BATCH judged inputs. The arrays are longer than `size`, and are reused."""

    start: int
    size: int
    values: NDArray[Any]  # A row of STRIDE for each argument, then each result.
    channels: tuple[Verdicts, ...]  # The headline; then, if there are several, each result.


class Judge:
    """With `screens` None, the exact judge takes every input, which is quicker for a few."""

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
        self.backend = backend
        definitions = self.exact.definitions
        tables = screens or (None,) * len(definitions)
        self.screens = [
            Screen(definition, signature, result, table, backend)
            for result, (definition, table) in enumerate(zip(definitions, tables, strict=True))
        ]
        self.screened = screens is not None and all(screen.exists for screen in self.screens)
        moduli = tuple(definition.modulus for definition in definitions)
        self.setup = Setup(signature, rules, moduli, function.is_complex)
        self.formulas = tuple(screen.formula for screen in self.screens)
        self.escalated = 0  # Inputs left to the exact judge,
        self.unproved = 0  # and those among them that it could not prove.

        columns = len(signature.args) + len(signature.results)
        self.values: NDArray[Any] = np.zeros((columns, STRIDE), np.uint64)
        self.estimates = [np.zeros(4 * STRIDE) for _ in definitions]
        self.channels = tuple(Verdicts.empty(STRIDE) for _ in range(self.setup.channels))
        self._words = np.zeros(columns * READINGS, np.uint64)
        self._memory = np.zeros(len(definitions) * SLOTS, memory_word(signature))
        # As kernels take them.
        self.estimate_addresses = tuple(map(address, self.estimates))
        self.channel_addresses = tuple(address(channel.rows) for channel in self.channels)
        self.limits = tuple(number for limits in self.setup.limits for number in limits)
        tables_at = (word for screen in self.screens for word in screen.table_arguments)
        self.single_arguments = (address(self._words), address(self._memory), *tables_at)

    @property
    def takes_shortcuts(self) -> bool:
        """Those past the rules measure each result in its own ULP, unlike a complex headline."""
        return self.screened and not self.setup.is_complex

    @contextmanager
    def uncounted(self) -> Iterator[None]:
        """For inputs that are judged again, as witnesses are."""
        counts = self.escalated, self.unproved
        yield
        self.escalated, self.unproved = counts

    def batches(self, args: Sequence[Bits], got: Sequence[Bits]) -> Iterator[Batch]:
        for start, size in self._load((*args, *got)):
            self._settle(size)
            yield Batch(start, size, self.values, self.channels)

    def verdicts(
        self, args: Sequence[Bits], got: Sequence[Bits], each: Callable[[Batch], None] | None = None
    ) -> Verdicts:
        """The headline verdict of each input. `each` sees the batches on the way."""
        verdicts = Verdicts.empty(len(got[0]))
        for batch in self.batches(args, got):
            places = slice(batch.start, batch.start + batch.size)
            verdicts.rows[:, places] = batch.channels[0].rows[:, : batch.size]
            if each:
                each(batch)
        return verdicts

    def doubts(self, args: Sequence[Bits], got: Sequence[Bits]) -> NDArray[np.bool_]:
        """Which inputs the screen would leave to the exact judge."""
        doubts = np.zeros(len(got[0]), bool)
        for start, size in self._load((*args, *got)):
            self._screen(size)
            doubts[start : start + size] = self.channels[0].codes[:size] == DOUBT
        return doubts

    def audit(self, args: Sequence[int], got: Sequence[int]) -> Judgement:
        """Hold the screen's estimate and verdict at one input against the exact judge's."""
        self.values[:, 0] = np.array([*args, *got], self.values.dtype)
        self._screen(1)
        judgement = self._confirm(0)
        headline, screened = judgement.headline, self.channels[0]
        if screened.codes[0] != DOUBT and headline.outcome != UNDECIDED:
            same = (screened.codes[0], screened.steps[0]) == (headline.code, headline.steps)
            errors = abs(float(screened.errors[0])), abs(round_outward(headline.error))
            if not (same and is_close(*errors)):
                raise audit_failure(self.exact, args)
        return judgement

    @cached_property
    def _judge_batch(self) -> Callable[..., Any]:
        return compiled(self.backend, batch_judge, self.setup)

    @cached_property
    def _retry_flushed(self) -> Callable[..., Any]:
        return compiled(self.backend, flush_retrier, self.setup, self.formulas)

    def _load(self, columns: Sequence[Bits]) -> Iterator[tuple[int, int]]:
        """Copy each batch into `values` in turn, and give its start and size."""
        for start in range(0, len(columns[0]), BATCH):
            size = min(BATCH, len(columns[0]) - start)
            for row, column in zip(self.values, columns, strict=True):
                row[:size] = column[start : start + size]
            yield start, size

    def _screen(self, size: int) -> bool:
        """Fill the channels by the screen alone. Returns whether any verdict is in doubt."""
        values, rest = address(self.values), (*self.channel_addresses, *self.limits)
        for screen, estimates in zip(self.screens, self.estimate_addresses, strict=True):
            screen.estimate(values, size, estimates)
        doubts: int = self._judge_batch(values, size, *self.estimate_addresses, *rest)
        if self.rules.ftz:
            doubts += self._retry_flushed(values, size, *rest, *self.single_arguments)
        return doubts > 0

    def _confirm(self, lane: int) -> Judgement:
        """The exact verdict in a lane that was screened, which must bear the estimates out."""
        column, arity = self.values[:, lane].tolist(), len(self.signature.args)
        args, got = column[:arity], column[arity:]
        judgement = self.exact.judge_as_given(args, got)
        checks = zip(self.screens, self.estimates, judgement.exact, strict=True)
        if self.screened and not all(s.upholds(kept, lane, exact) for s, kept, exact in checks):
            raise audit_failure(self.exact, args)
        return self.exact.kindest(judgement, args, got)

    def _settle(self, size: int) -> None:
        """Fill the channels with final verdicts."""
        if not self.screened:
            lanes = np.arange(size)
        elif self._screen(size):
            lanes = np.flatnonzero(self.channels[0].codes[:size] == DOUBT)
        else:
            return
        self.escalated += len(lanes)
        # Samples and searches repeat inputs, and each is worth asking only once.
        alike: dict[tuple[int, ...], list[int]] = {}
        for lane, column in zip(lanes.tolist(), self.values[:, lanes].T.tolist(), strict=True):
            alike.setdefault(tuple(column), []).append(lane)
        for places in alike.values():
            judgement = self._confirm(places[0])
            self._record(places, judgement)
            self.unproved += 0 if judgement.proved else len(places)

    def _record(self, places: list[int], judgement: Judgement) -> None:
        where = places[0] if len(places) == 1 else places
        rulings = (judgement.headline, *judgement.parts)
        for channel, ruling in zip(self.channels, rulings, strict=False):
            channel.codes[where] = ruling.code
            channel.errors[where] = round_outward(ruling.error)
            channel.steps[where] = ruling.steps
        for row, size in zip((ABSOLUTE, RELATIVE), largest_errors(judgement), strict=True):
            self.channels[0].rows[row, where] = rank_of(size)


def largest_errors(judgement: Judgement) -> tuple[Fraction, Fraction]:
    """The absolute and the relative error of an input: the largest among its results."""
    if judgement.headline.outcome != COMPARED:
        return Fraction(0), Fraction(0)
    parts = judgement.parts
    return max(part.absolute for part in parts), max(part.relative for part in parts)


def audit_failure(judge: ExactJudge, args: Sequence[int]) -> RunError:
    shown = ", ".join(
        f"{show_decimal(bits, fmt)} ({show_bits(bits, fmt)})"
        for bits, fmt in zip(args, judge.signature.args, strict=True)
    )
    return RunError(
        f"the audit failed: the fast screen of {judge.function.name} disagrees with the exact "
        f"value at {shown}, so no figure of this run can be trusted. This is a fault of ulpcheck, "
        "unless your own definition is not as smooth as it declares; please report it"
    )
