"""Does every estimate hold the true value within the radius that it states?"""

import math

import gmpy2 as mp
import numpy as np

from trust.subject import rows_of
from ulpcheck.formats import IntFormat
from ulpcheck.judge.compiled import address
from ulpcheck.judge.verdict import Rules
from ulpcheck.screen.formulas.estimate import SATURATING_SCALE, TINY_SCALE
from ulpcheck.screen.pieces import KIND, PLATEAU, POLYNOMIAL, tier_of
from ulpcheck.screen.values import BATCH, STRIDE

RADIUS_USED = "largest share of a fitted polynomial's radius used"


def estimates(screen, columns):
    """The arrays high, low, radius and scale, for columns of arguments."""
    values, into, parts = np.zeros((len(columns), STRIDE), np.uint64), np.zeros((4, STRIDE)), []
    for start in range(0, len(columns[0]), BATCH):
        size = min(BATCH, len(columns[0]) - start)
        values[:, :size] = [column[start : start + size].astype(np.uint64) for column in columns]
        screen.estimate(address(values), size, address(into))
        parts.append(into[:, :size].copy())
    high, low, radius, scale = np.concatenate(parts, axis=1)
    return high, low, radius, scale.view(np.int64)


def share_used(estimate, y, fmt, bits):
    """The miss over the radius. Infinite where the estimate breaks any other promise."""
    high, low, radius, scale = estimate
    if not math.isfinite(high) or not (high or radius):
        return 0 if isinstance(y, float) and repr(y) == repr(high) else math.inf
    if isinstance(y, float) and not (y == 0 and radius):
        return math.inf
    size = mp.mpq(y) if high > 0 else -mp.mpq(y)
    if scale <= TINY_SCALE:
        return 0 if 0 < size < mp.mpq(2) ** (fmt.emin - fmt.precision - 98) else math.inf
    if scale >= SATURATING_SCALE:
        beyond = fmt.emax + (1025 if scale == SATURATING_SCALE else 2)
        return 0 if size >= mp.mpq(2) ** beyond else math.inf
    rest = mp.mpq(y) / mp.mpq(2) ** scale - mp.mpq(high)
    miss = abs(rest - mp.mpq(low))
    if not radius:
        return math.inf if miss else 0
    if abs(low) > radius:
        if rest * mp.mpq(low) <= 0:
            return math.inf
        # A rest that is known by its sign alone may lie just below its interval.
        if abs(low) <= radius * (1 + 2.0**-39) and abs(rest) < abs(low):
            return 0
    return max(miss - abs(mp.mpq(high)) / 2 ** (bits - 2), 0) / mp.mpq(radius)


def bits_needed(high, radius):
    """Well past the radius, in a few sizes, so that true values are shared."""
    if not (radius and high and math.isfinite(high)):
        return 160
    return 160 * math.ceil(max(math.log2(abs(high)) - math.log2(radius) + 60, 1) / 160)


def check_estimates(subject, judge, result, columns):
    """Returns the share of its radius that each input uses."""
    screen, shares = judge.screens[result], []
    for row, estimate in zip(rows_of(columns), rows_of(estimates(screen, columns)), strict=True):
        shares.append(0.0)
        if estimate[2] == math.inf:
            continue
        bits = bits_needed(estimate[0], estimate[2])
        truths = subject.truths(row, judge.rules.rounding, bits)
        if truths is None:
            continue
        answers = truths[result]
        if math.isnan(estimate[1]) and answers[-1] != answers[-1]:
            estimate = (estimate[0], 0.0, *estimate[2:])  # It rightly permits NaN too.
        used = share_used(estimate, answers[0], screen.format, bits) if answers else math.inf
        if not used <= 1:
            subject.fault(
                row, f"the estimate {estimate} misses by {float(min(used, 1e300)):.3g} radii"
            )
        shares[-1] = float(min(used, 2))
        subject.findings.counts["estimates held to their radius"] += 1
    return np.array(shares)


def _check_pieces(subject, judge, result, chosen, interior):
    table, fmt = judge.screens[result].table, subject.signature.args[0]
    lasts = np.append(table.starts[1:] - np.uint64(1), np.uint64(fmt.mask))[chosen]
    firsts, kinds = table.starts[chosen], table.rows[chosen, KIND]
    inner = [subject.random.integers(firsts, lasts, None, np.uint64, True) for _ in range(interior)]
    points = np.concatenate([firsts, lasts, *inner]).astype(fmt.dtype)
    shares = check_estimates(subject, judge, result, [points])
    fitted = np.tile((kinds == POLYNOMIAL) | (kinds == PLATEAU), interior + 2)
    subject.findings.note_peak(RADIUS_USED, shares[fitted].max(initial=0), subject.label)
    subject.findings.counts["screen pieces, at both ends and inside"] += len(firsts)


def check_radii(subject, columns, interior):
    """At these inputs, and at the ends of every piece and `interior` points inside it."""
    nearest, directed = (subject.judge(Rules(rounding)) for rounding in ("nearest", "down"))
    own_table = tier_of(subject.signature).format == subject.signature.args[0]
    for result, screen in enumerate(nearest.screens):
        if isinstance(screen.format, IntFormat) or not screen.exists:
            continue
        check_estimates(subject, nearest, result, columns)
        if screen.table is not None and own_table:
            _check_pieces(subject, nearest, result, slice(None), interior)
            # Directed rounding has its own pieces past overflow.
            known = set(map(bytes, screen.table.rows))
            fresh = [bytes(row) not in known for row in directed.screens[result].table.rows]
            if any(fresh):
                _check_pieces(subject, directed, result, np.array(fresh), interior)
