"""Getting the tables that a run needs: from the cache, or fitted now and cached."""

import io
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ulpcheck.formats import FloatFormat, IntFormat, Signature
from ulpcheck.functions import Context, Function
from ulpcheck.functions.exactness import float_format, is_ordinary
from ulpcheck.screen.fit import Fitter
from ulpcheck.screen.formulas import find_formula
from ulpcheck.screen.formulas.estimate import HUGE_SCALE
from ulpcheck.screen.formulas.model import Formula
from ulpcheck.screen.pieces import FORMULA, RADIUS, SCALE, STEP, TERMS, Pieces, Tier, tier_of
from ulpcheck.screen.sources import source_hash
from ulpcheck.storage import cache_folder, fingerprint, read_sealed, write_sealed

# As the built-in `map`, perhaps on other processes.
Mapper: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
Screens: TypeAlias = tuple[Pieces | None, ...]  # One for each result; None where it has no table.

_FIT_TASKS = 32
_SHARES = 6
_HURRIED_SECONDS = 40  # Of CPU time, over all workers.


def has_table(signature: Signature, result: int) -> bool:
    """Only a float result of one float argument is fitted."""
    floats = (signature.args[0], signature.results[result])
    return len(signature.args) == 1 and not any(isinstance(fmt, IntFormat) for fmt in floats)


def prepare_screens(
    find: Callable[[], Function],
    context: Context,
    key_range: tuple[int, int],
    mapper: Mapper = map,
    hurried: bool = False,
) -> Screens:
    """Tables that cover this range of the first argument. `find` must pickle for a remote map.

    A `hurried` fit leaves to the exact judge whatever it does not reach in _HURRIED_SECONDS.
    """
    return tuple(
        _table(find, context, result, key_range, mapper, hurried)
        if has_table(context.signature, result)
        else None
        for result in range(len(context.signature.results))
    )


def unscreened_inputs(table: Pieces, signature: Signature, key_range: tuple[int, int]) -> float:
    """The share of a range's inputs that the table leaves to the exact judge."""
    fmt = tier_of(signature).format
    low, high = _widened(signature, key_range)
    lasts = np.append(table.starts[1:] - np.uint64(1), np.uint64(fmt.mask))
    ends = np.sort([fmt.keys(bits.astype(fmt.dtype)) for bits in (table.starts, lasts)], axis=0)
    inside = np.isinf(table.rows[:, RADIUS]) & (ends[0] <= high) & (ends[1] >= low)
    clipped = np.clip(ends[:, inside], low, high)
    return float(np.sum(clipped[1] - clipped[0] + 1.0)) / (high - low + 1)


def _widened(signature: Signature, key_range: tuple[int, int]) -> tuple[int, int]:
    """The range in keys of the table's format. A NaN end stands for all NaNs of its sign."""
    own, wide = signature.args[0], tier_of(signature).format
    assert isinstance(own, FloatFormat)
    if own == wide:
        return key_range
    low, high = (own.value(own.from_key(key)) for key in key_range)
    keys = wide.keys(wide.encode(np.array([low, high]))).tolist()
    return (0 if np.isnan(low) else keys[0]), (wide.mask if np.isnan(high) else keys[1])


def _table(
    find: Callable[[], Function],
    context: Context,
    result: int,
    key_range: tuple[int, int],
    mapper: Mapper,
    hurried: bool,
) -> Pieces:
    tier = tier_of(context.signature)
    low, high = _widened(context.signature, key_range)
    key, sign = tier.format.key, tier.format.sign_bit
    # Under ftz a subnormal is also read as zero.
    low = key(0) if key(0) < low < key(tier.format.min_normal_bits) else low
    high = key(sign) if key(sign | tier.format.min_normal_bits) < high < key(sign) else high
    wanted = [
        (first, size)
        for first, size in tier.binades
        if max(key(first), key(first + size - 1)) >= low
        and min(key(first), key(first + size - 1)) <= high
    ]
    # A formula's rows are not cached, so an edit to it leaves the fitted binades as they are.
    formula = find_formula(find().definitions(context)[result], tier.is_wide)
    by_formula = _formula_binades(formula, tier, wanted) if formula else {}
    wanted = [binade for binade in wanted if binade[0] not in by_formula]
    seconds = _HURRIED_SECONDS / len(context.signature.results) if hurried else math.inf
    source = _Source(find, context, result, past_overflow=False, seconds=seconds)
    fitted = _fitted(source, wanted, mapper)
    fitted |= by_formula
    if context.rounding != "nearest":
        huge = [each for each in wanted if HUGE_SCALE in fitted[each[0]].rows[:, SCALE]]
        fitted |= _fitted(replace(source, past_overflow=True, seconds=seconds / 4), huge, mapper)
    firsts, sizes = np.array(tier.binades, np.uint64).T
    others = np.array([first not in fitted for first, _ in tier.binades])
    rows = np.tile(tier.unknown_row(1), (others.sum(), 1))
    rows[:, STEP] /= sizes[others]
    table = Pieces.joined([Pieces(firsts[others], rows), *fitted.values()])
    order = table.starts.argsort()
    return Pieces(table.starts[order], table.rows[order])


def _formula_binades(
    formula: Formula, tier: Tier, binades: list[tuple[int, int]]
) -> dict[int, Pieces]:
    """The finite, nonzero binades that lie wholly within the formula's spans."""
    served = {}
    for first, size in binades:
        ends = tier.format.value(first), tier.format.value(first + size - 1)
        inside = any(low <= min(ends) and max(ends) <= high for low, high in formula.spans)
        if inside and is_ordinary(*ends):
            row = tier.row(FORMULA, size)
            if formula.constants:
                row[TERMS : TERMS + 4] = formula.constants(math.frexp(ends[0])[1] - 1)
            served[first] = Pieces.of({first: row})
    return served


@dataclass(frozen=True)
class _Source:
    """What one cached table is fitted from."""

    find: Callable[[], Function]
    context: Context
    result: int
    past_overflow: bool
    seconds: float

    @property
    def tier(self) -> Tier:
        return tier_of(self.context.signature)

    @property
    def least_piece(self) -> int:
        return self.tier.least_piece_for(float_format(self.context.signature))

    def fit(self, binades: list[tuple[int, int]]) -> list[tuple[int, Pieces, bool]]:
        """Each binade's first pattern, its pieces, and whether its fit was cut short."""
        definition = self.find().definitions(self.context)[self.result]
        fitter = Fitter(definition, self.tier, self.past_overflow, self.least_piece)
        end, fitted = time.process_time() + self.seconds, []
        for done, (first, size) in enumerate(binades):
            # Most binades are quick, so a hard one may take several shares of the time.
            now = time.process_time()
            fitter.deadline = now + (end - now) * min(_SHARES / (len(binades) - done), 0.75)
            pieces = fitter.fit_binade(first, size)
            fitted.append((first, pieces, time.process_time() > fitter.deadline))
        return fitted

    def path(self) -> Path:
        function = self.find()
        # Definitions that are made for a context may differ in each.
        context = self.context if callable(function.results) else None
        manner = (self.past_overflow, self.least_piece)
        parts = (
            function.name,
            dict(function.parameters),
            self.result,
            context,
            manner,
            source_hash(function),
            function.constants,
        )
        return cache_folder("screens") / f"{self.tier.name}-{fingerprint(*map(str, parts))}"


def _fitted(source: _Source, wanted: list[tuple[int, int]], mapper: Mapper) -> dict[int, Pieces]:
    """Just these binades, so that what else the cache holds has no bearing on a run."""
    path = source.path()
    # A fit that was cut short is kept apart, for other hurried runs only.
    short_path = path.with_name(f"{path.name}-hurried")
    short = _read(short_path, source.tier) if source.seconds < math.inf else {}
    fitted = short | _read(path, source.tier)
    if missing := [binade for binade in wanted if binade[0] not in fitted]:
        # Hard binades are neighbours, so each task takes a stride of them, with both signs.
        fmt = source.tier.format
        ranks = {first: rank for rank, (first, _) in enumerate(source.tier.binades)}
        tasks: dict[int, list[tuple[int, int]]] = {}
        for first, size in missing:
            tasks.setdefault(ranks[fmt.magnitude(first)] % _FIT_TASKS, []).append((first, size))
        task = replace(source, seconds=source.seconds / len(tasks)).fit
        made = [binade for batch in mapper(task, list(tasks.values())) for binade in batch]
        for file, is_short in ((path, False), (short_path, True)):
            if new := {first: pieces for first, pieces, cut in made if cut == is_short}:
                _write(file, _read(file, source.tier) | new)
                fitted |= new
    return {first: fitted[first] for first, _ in wanted}


def _read(path: Path, tier: Tier) -> dict[int, Pieces]:
    content = read_sealed(path)
    if content is None:
        return {}
    stream = io.BytesIO(content)
    starts, rows = np.load(stream), np.load(stream)
    cuts = np.searchsorted(starts, np.array([first for first, _ in tier.binades], np.uint64))
    ends = [*cuts[1:].tolist(), len(starts)]
    return {
        first: Pieces(starts[cut:end], rows[cut:end])
        for (first, _), cut, end in zip(tier.binades, cuts.tolist(), ends, strict=True)
        if cut < end
    }


def _write(path: Path, fitted: dict[int, Pieces]) -> None:
    table = Pieces.joined([fitted[first] for first in sorted(fitted)])
    stream = io.BytesIO()
    np.save(stream, table.starts)
    np.save(stream, table.rows)
    write_sealed(path, stream.getvalue())
