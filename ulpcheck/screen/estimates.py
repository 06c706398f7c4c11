"""Evaluating a screen: the pieces of a table, or a formula."""

from typing import TypeAlias

from ulpcheck.formats import FloatFormat, Format
from ulpcheck.language import Array, Index, bits, f32, f64, fma, from_bits, helper, i64, u32, u64
from ulpcheck.screen.formulas.doubledouble import fast_two_sum
from ulpcheck.screen.formulas.estimate import Estimate
from ulpcheck.screen.formulas.model import Formula, Kernel
from ulpcheck.screen.pieces import (
    COMPENSATED,
    CONSTANT,
    FORMULA,
    KIND,
    LEAD,
    LINE,
    PLATEAU,
    POLYNOMIAL,
    RADIUS,
    SCALE,
    SLOPE,
    SPREAD,
    STEP,
    TERMS,
    Tier,
)
from ulpcheck.screen.values import STRIDE, decoder, formula_caller

# The kind of a piece, where its row starts, its middle pattern, and its last.
Piece: TypeAlias = tuple[i64, i64, u64, u64]

_SHIFTER = 1.5 * 2.0**52  # Added to a small whole number, leaves that in the low bits.


@helper
def store(estimates: Array[f64], i: Index, estimate: Estimate) -> None:
    """Estimates have four rows: high, low, radius, and the bits of the scale."""
    estimates[i] = estimate[0]
    estimates[STRIDE + i] = estimate[1]
    estimates[2 * STRIDE + i] = estimate[2]
    estimates[3 * STRIDE + i] = from_bits(u64(estimate[3]))


@helper
def load(estimates: Array[f64], i: Index) -> Estimate:
    scale = i64(bits(estimates[3 * STRIDE + i]))
    return estimates[i], estimates[STRIDE + i], estimates[2 * STRIDE + i], scale


def piece_reader(tier: Tier) -> Kernel:
    @helper
    def piece_at(index: i64, starts: Array[u64], count: i64, rows: Array[f64]) -> Piece:
        first, following = starts[index], starts[min(index + 1, count - 1)]
        last = following - 1 if index + 1 < count else u64(tier.format.mask)
        at = index * tier.row_length
        return small_whole(rows[at + KIND]), at, first + ((last - first + 1) >> 1), last

    return piece_at


def piece_finder(tier: Tier) -> Kernel:
    piece_at = piece_reader(tier)

    @helper
    def find_piece(pattern: u64, starts: Array[u64], count: i64, rows: Array[f64]) -> Piece:
        index = i64(0)
        left = count
        while left > 1:
            half = left >> 1
            probe = starts[index + half]
            index += half if probe <= pattern else 0
            left -= half
        piece: Piece = piece_at(index, starts, count, rows)
        return piece

    return find_piece


@helper
def small_whole(whole: f64) -> i64:
    """A whole double of either sign, below 2^51, as an integer."""
    return i64(bits(whole + _SHIFTER) - bits(f64(_SHIFTER)))


def piece_evaluator(tier: Tier, formula: Formula | None) -> Kernel:
    """A helper that gives the estimate of a piece, whose kind is a constant at each call."""
    degree, wide = tier.degree, tier.is_wide
    falling = tuple(range(degree - 1, -1, -1))
    kernel: Kernel = formula.kernel if formula else None
    has_formula, has_constants = bool(formula), bool(formula and formula.constants)

    @helper
    def polynomial(t: f64, rows: Array[f64], at: i64, least: int) -> f64:
        """Of the terms from number `least` up."""
        total = rows[at + degree]
        for term in falling:
            if term >= least:
                total = fma(total, t, rows[at + term])
        return total

    @helper
    def compensated(t: f64, rows: Array[f64], at: i64) -> tuple[f64, f64]:
        """Horner's rule with `high` on a grid, where sums are exact. `low` gathers what is cut off.

        `polynomials.compensated_error` has the proof.
        """
        high, low, grid = polynomial(t, rows, at, COMPENSATED), f64(-0.0), 4 * SPREAD * rows[at]
        for term in falling[-COMPENSATED:]:
            product, own = fma(high, t, grid) - grid, (rows[at + term] + grid) - grid
            own_rest = (rows[at + term] - own) + rows[at + term + degree + 1]
            high, low = product + own, fma(low, t, fma(high, t, -product) + own_rest)
        return fast_two_sum(high, low)

    @helper
    def evaluate(kind: int, pattern: u64, middle: u64, rows: Array[f64], at: i64) -> Estimate:
        if kind == FORMULA and has_formula:
            x = from_bits(pattern) if wide else f64(from_bits(u32(pattern)))
            if has_constants:
                c = at + TERMS
                estimate: Estimate = kernel(x, rows[c], rows[c + 1], rows[c + 2], rows[c + 3])
            else:
                estimate = kernel(x)
            return estimate
        radius, scale = rows[at + RADIUS], small_whole(rows[at + SCALE])
        if kind == CONSTANT:
            return rows[at + LEAD], rows[at + TERMS], radius, scale
        # Exact, and quicker than converting an integer.
        shifted = from_bits(bits(f64(_SHIFTER)) + (pattern - middle))
        t = fma(shifted, rows[at + STEP], -_SHIFTER * rows[at + STEP])
        lead = fma(rows[at + SLOPE], t, rows[at + LEAD])
        if kind == LINE:
            return lead, rows[at + TERMS], radius, scale
        if kind == PLATEAU:
            return lead, polynomial(t, rows, at + TERMS, 0), radius, scale
        if wide:
            return *compensated(t, rows, at + TERMS), radius, scale
        # Adding -0 changes nothing, so compilers drop the addition.
        return polynomial(t, rows, at + TERMS, 0), f64(-0.0), radius, scale

    return evaluate


def table_pattern(fmt: FloatFormat, tier: Tier) -> Kernel:
    """From an argument's bit pattern to that of the same value in the table's format."""
    decode, same, wide = decoder(fmt), fmt == tier.format, tier.is_wide

    @helper
    def widen(pattern: u64) -> u64:
        if same:
            return pattern
        return bits(decode(pattern)) if wide else u64(bits(f32(decode(pattern))))

    return widen


@helper
def find_pieces(words: Array[u64], count: i64, starts: Array[u64], pieces: i64) -> None:
    """From the patterns in row 0, the index of each one's piece in row 1.

    All searches take each step together, so that none waits for its own loads.
    """
    for i in range(count):
        words[STRIDE + i] = 0
    left = pieces
    while left > 1:
        half = left >> 1
        for i in range(count):
            probe = starts[i64(words[STRIDE + i]) + half]
            words[STRIDE + i] += u64(half) if probe <= words[i] else u64(0)
        left -= half


def table_estimator(fmt: FloatFormat, tier: Tier, formula: Formula | None) -> Kernel:
    """`work` has three rows of STRIDE words."""
    piece_at, evaluate = piece_reader(tier), piece_evaluator(tier, formula)
    find_piece, widen = piece_finder(tier), table_pattern(fmt, tier)
    kinds = (CONSTANT, LINE, POLYNOMIAL, PLATEAU, *([FORMULA] if formula else []))

    @helper
    def estimate_by_table(
        values: Array[u64],
        count: i64,
        estimates: Array[f64],
        work: Array[u64],
        starts: Array[u64],
        pieces: i64,
        rows: Array[f64],
    ) -> None:
        least, greatest = u64(tier.format.mask), u64(0)
        for i in range(count):
            work[i] = widen(values[i])
            least, greatest = min(least, work[i]), max(greatest, work[i])
        found, at, middle, last = find_piece(least, starts, pieces, rows)
        if greatest <= last:
            for kind in kinds:
                if found == kind:
                    for i in range(count):
                        store(estimates, i, evaluate(kind, work[i], middle, rows, at))
            return
        find_pieces(work, count, starts, pieces)
        # A loop for each kind has no branch to mispredict, so its iterations overlap.
        for kind in kinds:
            listed = i64(0)
            for i in range(count):
                work[2 * STRIDE + listed] = u64(i)
                listed += i64(rows[i64(work[STRIDE + i]) * tier.row_length + KIND] == kind)
            for place in range(listed):
                lane = i64(work[2 * STRIDE + place])
                _, at, middle, _ = piece_at(i64(work[STRIDE + lane]), starts, pieces, rows)
                store(estimates, lane, evaluate(kind, work[lane], middle, rows, at))

    return estimate_by_table


def formula_estimator(formula: Formula, formats: tuple[Format, ...]) -> Kernel:
    apply = formula_caller(formula.kernel, formats)

    @helper
    def estimate_by_formula(values: Array[u64], count: i64, estimates: Array[f64]) -> None:
        for i in range(count):
            store(estimates, i, apply(values, STRIDE, i))

    return estimate_by_formula


def integer_estimator(formula: Formula, formats: tuple[Format, ...]) -> Kernel:
    """For an integer result, the rows are the value and the status."""
    apply = formula_caller(formula.kernel, formats)

    @helper
    def estimate_integers(values: Array[u64], count: i64, estimates: Array[u64]) -> None:
        for i in range(count):
            value, status = apply(values, STRIDE, i)
            estimates[i] = u64(value)
            estimates[STRIDE + i] = u64(status)

    return estimate_integers
