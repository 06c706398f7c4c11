"""Errors at single inputs, for plots and diagnoses: around the worst case, and on a linear axis."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits, FloatFormat, row_at, show_bits
from ulpcheck.judge.exact import ExactJudge
from ulpcheck.judge.tallying.tally import CELL_WITNESSES, CELL_WITNESSES_AT, Axis, Grid, Tally
from ulpcheck.judge.verdict import COMPARED, MISMATCH_OUTCOMES, OUTCOME, OVER_LIMIT
from ulpcheck.result import Case, CloseUp
from ulpcheck.run.cases import case_of
from ulpcheck.run.default_sample import known_cost
from ulpcheck.run.job import Job
from ulpcheck.run.sweeper import sweeper_for

_POINTS_EACH_SIDE = 500
_POINTS_UNSCREENED = 40
_SECONDS_EACH_SIDE = 0.5  # A slow definition gets fewer points.
_REACHES = [
    2.0**power for power in range(8)
]  # Where a function may be found to have stopped bending.
_USUAL_REACH = 16.0  # For one that never does, as sin.
_WHOLE_UP_TO = 128.0  # A range within this is shown whole.
_STRAIGHT = 1e-5  # A second difference under this part of the function's size is no bend.

Floats = NDArray[np.float64]


def centre_of(tally: Tally) -> tuple[int, ...] | None:
    """The worst input and its results as the tally ranks them, if any was compared.
    Under a tolerance, it is the worst of those that fail.

    The exact judge may put a near-tie ahead of it. But in a merged tally this one is always that
    of one of the parts, so a merge needs no routine to have the close-ups.
    """
    has_failures = tally.failures is not None and tally.failures.peaks[:, 2].max() >= 0
    channel = tally.failures if tally.failures and has_failures else tally.channels[0]
    scores, rows = channel.peaks[:, 2], channel.witnesses[CELL_WITNESSES_AT::CELL_WITNESSES]
    return min(map(tuple, rows[scores == scores.max()].tolist())) if scores.max() >= 0 else None


def _points_each_side(job: Job) -> int:
    judge = sweeper_for(job).judge
    usual = _POINTS_EACH_SIDE if judge.screened else _POINTS_UNSCREENED
    cost = known_cost(job, judge.exact.function)
    return max(min(usual, int(_SECONDS_EACH_SIDE / cost.seconds)), 2) if cost else usual


def close_ups(job: Job, worst: Sequence[int]) -> tuple[list[CloseUp], CloseUp | None]:
    """The close-ups and the overview. Runs in a worker, and tries only inputs within range."""
    axis = Grid.over(job.signature, job.inputs.ranges).along
    fmt, centre = axis.format, worst[: len(job.signature.args)]
    if not isinstance(fmt, FloatFormat):
        return [], None
    side = _points_each_side(job)
    middle, binade = fmt.key(centre[axis.argument]), 1 << fmt.fraction_bits
    # Strides are odd, or the low bits of every input would be the same.
    strides = {(span // side) | 1 for span in (2 * binade, binade // 32, side)}
    found = []
    for stride in sorted(strides, reverse=True):
        keys = range(middle - side * stride, middle + side * stride + 1, stride)
        moved = [fmt.from_key(key) for key in keys if axis.range[0] <= key <= axis.range[1]]
        moved = [bits for bits in moved if fmt.is_finite(bits)]
        if len(moved) < 2:
            continue
        args = [
            own.pack([bits] * len(moved))
            for bits, own in zip(centre, job.signature.args, strict=True)
        ]
        args[axis.argument] = fmt.pack(moved)
        found.append(_sample(job, args, axis))
    has_overview = len(centre) == 1 and not job.signature.is_extended  # It is laid out in doubles.
    return found, _overview(job, axis, fmt) if has_overview else None


def _sample(job: Job, args: Sequence[Bits], axis: Axis) -> CloseUp:
    sweeper = sweeper_for(job)
    got = sweeper.run(args)
    verdicts = sweeper.judge.verdicts(args, got)
    errors = np.where((verdicts.codes & OUTCOME) == COMPARED, verdicts.errors, np.nan)
    fmt, *further = job.signature.results
    has_values = not (further or fmt.is_extended)
    values = _values(got[0], errors, fmt) if isinstance(fmt, FloatFormat) and has_values else None
    kinds = [(verdicts.codes & OUTCOME) == outcome for outcome in MISMATCH_OUTCOMES.values()]
    over_limit = (verdicts.codes & OVER_LIMIT) != 0
    lanes = dict.fromkeys(int(found.argmax()) for found in (over_limit, *kinds) if found.any())
    return CloseUp(
        inputs=[show_bits(bits, axis.format) for bits in axis.format.unpack(args[axis.argument])],
        errors=_rounded(errors, 6),
        values=[] if values is None else _rounded(values, 9),
        over_limit=np.flatnonzero(over_limit).tolist(),
        faults=[_case(sweeper.judge.exact, args, got, lane) for lane in lanes],
    )


def _case(judge: ExactJudge, args: Sequence[Bits], got: Sequence[Bits], lane: int) -> Case:
    signature = judge.signature
    given, results = row_at(args, signature.args, lane), row_at(got, signature.results, lane)
    return case_of(judge, given, results, judge.judge(given, results))


def _rounded(numbers: Floats, digits: int) -> list[float | None]:
    """Short for JSON, but near the largest double, which rounding might pass."""
    return [
        float(f"{x:.{digits}g}") if abs(x) < 1e300 else x if math.isfinite(x) else None
        for x in numbers.tolist()
    ]


def _values(got: Bits, errors: Floats, fmt: FloatFormat) -> Floats:
    """The results less their errors. An error of over an eighth of the value no longer tells the
    exact value's binade, so there the result stands as it is.
    """
    results = values = fmt.decode(got)
    small = np.where(abs(errors) < 2.0 ** (fmt.precision - 4), errors, 0)
    with np.errstate(all="ignore"):
        for _ in range(2):  # The second pass is for a result in another binade than its value.
            exponents = np.frexp(np.maximum(abs(values), 2.0**fmt.emin))[1]
            values = results - np.ldexp(small, exponents - fmt.precision)
    return np.where(np.isnan(errors), np.nan, values)


def _overview(job: Job, axis: Axis, fmt: FloatFormat) -> CloseUp | None:
    """Evenly spaced inputs over the part of the range where the function bends."""
    finite = fmt.key(fmt.lowest_bits), fmt.key(fmt.max_bits)
    keys = max(axis.range[0], finite[0]), min(axis.range[1], finite[1])
    low, high = (fmt.value(fmt.from_key(key)) for key in keys)
    if not low < high:
        return None

    def sample(xs: Floats) -> CloseUp:
        ranks = np.sort(fmt.keys(fmt.encode(xs.clip(low, high))).clip(*keys))
        is_new = np.append(True, ranks[1:] != ranks[:-1])  # np.unique has a slow import.
        return _sample(job, [fmt.from_keys(ranks[is_new])], axis)

    def reach(sign: int) -> float:
        probe = sample(sign * np.outer(_REACHES, (1, 1.5, 2)).ravel())
        known = {
            abs(fmt.value(int(bits, 16))): value
            for bits, value in zip(probe.inputs, probe.values, strict=False)
        }
        for x in _REACHES if known else ():
            near, middle, far = (known.get(x * factor) for factor in (1, 1.5, 2))
            if near is None or middle is None or far is None:
                return x if near is None or x == 1 else 2 * x
            if abs(near - 2 * middle + far) <= _STRAIGHT * max(abs(middle), abs(known.get(1) or 0)):
                return x
        return _USUAL_REACH

    if max(-low, high) > _WHOLE_UP_TO:
        window = max(low, -reach(-1)), min(high, reach(1))
        if window[0] >= window[1]:
            return None
        low, high = window
    return sample(np.linspace(low, high, 2 * _points_each_side(job) + 1))
