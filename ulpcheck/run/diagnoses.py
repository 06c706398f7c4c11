"""The kinds of fault that a result shows, each with its range and a next step.

Only the result is read: its worst cases, its mismatches, its profile and its close-ups. Each test
asks for a pattern that other faults do not make, so a fault may go unnamed, as when a larger one
has taken the close-ups.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import FloatFormat, show_bits
from ulpcheck.result import Case, CloseUp, Diagnosis, DiagnosisKind, MismatchRange, Result

_TEXTS: dict[DiagnosisKind, str] = {
    "flush": "Subnormal numbers are treated as zero. If that is meant, add --ftz; if not, look "
    "for a flush-to-zero mode or -ffast-math.",
    "early_overflow": "The result is infinite or NaN although the exact one is finite, as when an "
    "intermediate overflows. Scale the one that grows largest, or use the asymptotic form there.",
    "near_root": "The error is large only beside a root, as when nearly equal terms cancel. "
    "Expand about the root, or judge it there with --abs-tol.",
    "range_reduction": "The error grows with |x|, as when the argument is reduced with too few "
    "bits. Split the constant in parts, or keep the reduced argument's low bits.",
    "approximation": "The error is a smooth curve above the rounding noise, so it is the "
    "approximation's own. Raise its degree, refit its coefficients or narrow its interval.",
    "seam": "The error jumps here, as at a seam between two branches. Move the threshold into the "
    "better branch, or improve the worse one.",
}
_LARGE = 8.0  # ULP. A few roundings do not add up to this.
_PERIODIC = re.compile(r"(sin|cos|tan|sincos)(pi)?|[jy][01]")

Floats = NDArray[np.float64]
Extent = tuple[str, str]  # Two bit patterns of the profile's argument.


@dataclass
class _Sample:
    """The points of a close-up that have an error, and no infinite or NaN result."""

    inputs: list[str]
    xs: Floats
    errors: Floats
    values: Floats  # NaN where the result has none.

    def nearest(self, x: float) -> int:
        return int(abs(self.xs / 2 - x / 2).argmin())


class _Evidence:
    def __init__(self, result: Result, axis: FloatFormat, out: FloatFormat) -> None:
        self.result, self.axis, self.out = result, axis, out
        self.rounding = 0.5 if result.flags.rounding == "nearest" else 1.0  # Its own error, in ULP.
        self.size = next((case.ulp or 0 for case in result.cases_to_show), 0)  # The worst error.
        profile = result.profile
        self.bin_errors = [
            None if least is None or greatest is None else max(-least, greatest)
            for least, greatest in zip(profile.least, profile.greatest, strict=True)
        ]

    def value(self, pattern: str) -> float:
        return self.axis.value(int(pattern, 16))

    def at(self, case: Case) -> str:
        return case.args[self.result.profile.axis]

    def arguments(self, case: Case) -> list[tuple[FloatFormat, int]]:
        pairs = zip(self.result.signature.args, case.args, strict=True)
        return [(fmt, int(text, 16)) for fmt, text in pairs if isinstance(fmt, FloatFormat)]

    def results(self, case: Case) -> tuple[float, float]:
        """got and want, of the result that is at fault. NaN if it has another format."""
        # A mismatch has no error. The headline of a complex result is its larger part's own error.
        gaps = [
            0 if error is None else abs(abs(error) - case.ulp) if case.ulp else 1
            for error in case.errors
        ]
        part = gaps.index(min(gaps)) if gaps else 0
        if self.result.signature.results[part] != self.out:
            return math.nan, math.nan
        return self.out.value(int(case.got[part], 16)), self.out.value(int(case.want[part], 16))

    def _sample(self, close_up: CloseUp) -> _Sample:
        errors = np.array(close_up.errors, np.float64)
        values = np.array(close_up.values or [None] * len(errors), np.float64)
        kept = np.flatnonzero(~np.isnan(values if close_up.values else errors))
        inputs = [close_up.inputs[index] for index in kept]
        return _Sample(inputs, np.array([*map(self.value, inputs)]), errors[kept], values[kept])

    @cached_property
    def zooms(self) -> list[_Sample]:
        """The close-ups that hold the worst case, widest first."""
        x = self.value(self.at(self.result.cases_to_show[0]))
        samples = map(self._sample, self.result.close_ups)
        return [each for each in samples if len(each.xs) > 24 and each.xs[0] <= x <= each.xs[-1]]

    def relative(self, sample: _Sample) -> Floats:
        """Errors in ULPs of a binade's start, so that they do not halve where a binade ends."""
        is_normal = abs(sample.values) >= self.out.least_normal
        return sample.errors / np.where(is_normal, 2 * abs(np.frexp(sample.values)[0]), 1)

    @cached_property
    def has_shape(self) -> bool:
        """Whether the errors near the worst case can show the approximation's shape.

        They cannot once the result has lost nearly all its bits, or has so few that it climbs in
        stairs. The errors then lie along the teeth of a saw, with a jump after each. Nor can they
        with several arguments, where the one that moves may be too small to change any rounding.
        """
        if len(self.result.signature.args) > 1 or not self.zooms:
            return False
        has_values = not np.isnan(self.zooms[0].values).any()
        if not has_values or self.size >= 2.0 ** (self.out.precision - 4):
            return False
        zoom = self.zooms[-2:][0]
        exponents = np.frexp(np.maximum(abs(zoom.values), 2.0**self.out.emin))[1]
        ulps = np.ldexp(1.0, exponents - self.out.precision)
        results, values = (
            {f"{number:.5g}" for number in numbers.tolist()}
            for numbers in (zoom.values + zoom.errors * ulps, zoom.values)
        )
        return 8 * len(results) > len(values)

    def stretch(self, pattern: str, above: float) -> Extent:
        """The bins around an input, as far as each has an error above this."""
        profile, key = self.result.profile, self.axis.key(int(pattern, 16))
        first = last = sum(self.axis.key(int(high, 16)) < key for high in profile.high[:-1])
        # A sample's bin of edge values alone may have no error, so one such bin ends nothing.
        while any((size or 0) > above for size in self.bin_errors[max(first - 2, 0) : first]):
            first -= 1
        while any((size or 0) > above for size in self.bin_errors[last + 1 : last + 3]):
            last += 1
        held = [n for n in range(first, last + 1) if self.bin_errors[n] is not None] or [first]
        return self._number(profile.low[held[0]]), self._number(profile.high[held[-1]])

    def _number(self, pattern: str) -> str:
        """The end of a bin, or in place of a NaN the largest float of that sign."""
        if not math.isnan(self.value(pattern)):
            return pattern
        is_low = self.axis.key(int(pattern, 16)) < self.axis.key(self.axis.lowest_bits)
        return show_bits(self.axis.lowest_bits if is_low else self.axis.max_bits, self.axis)


def _flush(seen: _Evidence) -> Iterator[Extent]:
    """Zero for a subnormal result or argument, and never elsewhere, as cancellation would give."""
    least_normal, zeros, keeps_subnormals = seen.out.least_normal, {}, False
    for case in seen.result.worst:
        got, want = seen.results(case)
        if got == 0 and want != 0 and (case.ulp or 0) >= 3:
            from_subnormal = any(fmt.is_subnormal(bits) for fmt, bits in seen.arguments(case))
            zeros[seen.at(case)] = abs(want) <= least_normal or from_subnormal
        keeps_subnormals |= 0 < abs(got) < least_normal
    for zoom in seen.zooms if zeros else ():  # As 1 / (1 + e^-x) does, until e^-x overflows.
        is_tiny = (abs(zoom.values) < least_normal / 2) & (abs(zoom.errors) < 2)
        ulps = np.ldexp(abs(zoom.values[is_tiny]) / least_normal, seen.out.fraction_bits)
        keeps_subnormals |= bool((ulps > 4).any())
    if all(zeros.values()) and not keeps_subnormals:
        yield from (seen.stretch(pattern, 2) for pattern in zeros)
    for found in seen.result.mismatch_ranges:  # As log gives -inf for a flushed argument.
        ends = (int(end, 16) for end in (found.low, found.high))
        if all(map(seen.axis.is_subnormal, ends)) and found.count > 1:
            got, want = seen.results(found.example)
            if math.isinf(got) and math.isfinite(want):
                yield found.low, found.high


def _early_overflow(seen: _Evidence) -> Iterator[Extent]:
    """Infinity for a huge result; or infinity or NaN from some input to the end of the range."""
    for found in seen.result.mismatch_ranges:
        got, want = seen.results(found.example)
        sizes = [abs(fmt.value(bits)) for fmt, bits in seen.arguments(found.example)]
        if math.isfinite(got) or not all(map(math.isfinite, [want, *sizes])) or max(sizes) < 1:
            continue
        is_huge = math.isinf(got) and abs(want) >= 2.0 ** (seen.out.emax / 2)
        if is_huge or _reaches_the_end(seen, found):
            yield found.low, found.high


def _reaches_the_end(seen: _Evidence, found: MismatchRange) -> bool:
    """Whether no finite input further from zero, in another bin, was compared."""
    outer = max(map(seen.value, (found.low, found.high)), key=abs)
    profile = seen.result.profile
    inner_ends = profile.low if outer > 0 else profile.high
    beyond = (seen.value(end) for end, n in zip(inner_ends, profile.compared, strict=True) if n)
    return found.count > 1 and not any(1 < x / outer < math.inf for x in beyond if outer)


def _range_reduction(seen: _Evidence) -> Iterator[Extent]:
    """Most inputs near a large worst one are far off, and errors rose on the way there."""
    worst = seen.result.cases_to_show[0]
    x, profile = seen.value(seen.at(worst)), seen.result.profile
    if abs(x) < 4 or not seen.zooms:
        return
    # Each bin on the worst case's side of zero, by the size of its inner end.
    inner = map(seen.value, profile.low if x > 0 else profile.high)
    bins = sorted(
        (abs(end), size, index)
        for index, (end, size) in enumerate(zip(inner, seen.bin_errors, strict=True))
        if size is not None and 2**-4 <= abs(end) <= abs(x) and end * x > 0
    )
    if not bins or abs(x) < 8 * bins[0][0]:
        return
    base = median(size for end, size, _ in bins if end <= max(4 * bins[0][0], 0.5))
    finest, near = seen.zooms[-1], seen.zooms[-1].nearest(x)
    window = slice(max(near - 100, 0), near + 101)
    typical = float(np.quantile(abs(finest.errors[window]), 0.75))
    bad = [index for _, size, index in bins if size > max(4 * base, _LARGE / 2)]
    if not bad or typical < max(4 * base, _LARGE / 2):
        return
    if _PERIODIC.fullmatch(seen.result.function):
        # Beside a root the error falls off as 1 / distance, so it is not large all around.
        # But a wrong angle costs far more ULP there than elsewhere, as a wrong factor does not.
        usual, high = np.quantile(abs(seen.zooms[0].errors), (0.5, 0.75))
        has_bits_left = high < 2.0 ** (seen.out.precision - 4)
        if usual < 2 * base or (has_bits_left and seen.size < 4 * high):
            return
    else:
        # A reduction's error is that of moving x by a few floats, and it grows by degrees.
        got, want = seen.results(worst)
        local = finest.values[max(near - 8, 0) : near + 9]
        onset = next(end for end, size, _ in bins if size > 2 * base)
        step = np.median(abs(np.diff(local)))
        if not (got and abs(got - want) <= 4 * step and onset <= abs(x) / 4):
            return
    low, high = seen.stretch(seen.at(worst), max(4 * base, _LARGE / 2))
    yield (profile.low[min(bad)], high) if x > 0 else (low, profile.high[max(bad)])


def _near_root(seen: _Evidence) -> Iterator[Extent]:
    """The worst case lies beside a root, and where the function is larger the errors are not."""
    worst = seen.result.cases_to_show[0]
    x, (_, want) = seen.value(seen.at(worst)), seen.results(worst)
    if 0 < abs(x) < seen.axis.least_normal <= abs(want):
        return  # It is the subnormal argument that is special, as in a cube root.
    at_zero = 0 < abs(x) <= 1 / 8 and abs(x) ** 4 / 1024 <= abs(want) <= 8 * abs(x)
    if not (at_zero or any(_has_root_beside(zoom, x) for zoom in seen.zooms)):
        return
    if at_zero and any(_approximation(seen)):
        return  # A short series for small arguments, which errs most where it ends.
    if at_zero:
        bins = zip(map(seen.value, seen.result.profile.low), seen.bin_errors, strict=True)
        outer = sorted((abs(end), size) for end, size in bins if size is not None and abs(end) <= 1)
        away = [size for end, size in outer[-16:] if end >= 32 * abs(x)]
    else:
        larger = (each.errors[abs(each.values) >= 32 * abs(want)] for each in seen.zooms)
        away = abs(np.concatenate([*larger])).tolist()
    if len(away) >= 4 and median(away) <= seen.size / 16:
        span = seen.stretch(seen.at(worst), max(_LARGE / 2, 4 * float(np.quantile(away, 0.05))))
        # Cancellation at zero fades as 1 / x. An error that ends far sooner is an underflow.
        if not at_zero or max(abs(seen.value(end)) for end in span) >= 2.0**-seen.out.precision:
            yield span


def _has_root_beside(zoom: _Sample, x: float) -> bool:
    near, signs = zoom.nearest(x), np.sign(zoom.values)
    crossings = np.flatnonzero(signs[:-1] * signs[1:] < 0)
    zeros = np.flatnonzero((signs == 0) & (zoom.errors == 0))
    if len(zeros) > 1 or len(crossings) > len(signs) // 25:
        return False  # A tail that has underflowed, or a wave too fast for this zoom.
    # A result that is far off stands in for its value, and may be zero on the way across.
    reach = len(signs) // 40 + 1
    before, after = signs[max(near - reach, 0)], signs[min(near + reach, len(signs) - 1)]
    return before * after < 0 or any(abs(index - near) <= reach for index in (*zeros, *crossings))


def _approximation(seen: _Evidence) -> Iterator[Extent]:
    """On one side of the worst case, the errors lie along a curve that is far from zero."""
    worst = seen.result.cases_to_show[0]
    # Consecutive floats are left out if there are others: any sawtooth is smooth from so near.
    for zoom in (seen.zooms[:-1] or seen.zooms) if seen.has_shape else ():
        errors, near = seen.relative(zoom), zoom.nearest(seen.value(seen.at(worst)))
        length = min(max(2**seen.axis.fraction_bits // 16, 24), max(len(errors) // 4, 24))
        for side in (errors[max(near - length, 0) : near + 1], errors[near : near + length + 1]):
            if len(side) <= length // 2:
                continue
            level, steps = float(np.mean(abs(side))), abs(np.diff(side))
            noise = float(np.median(steps))
            has_no_jump = steps.max() <= max(6 * noise, 3 * seen.rounding, level / 4)
            if level >= max(3 * seen.rounding, 3 * noise, seen.size / 16) and has_no_jump:
                yield seen.stretch(seen.at(worst), max(2 * seen.rounding, seen.size / 16))
                return


def _jump(seen: _Evidence, zoom: _Sample) -> int | None:
    """Where the errors step from one level to another, if they do so once and only once."""
    errors = seen.relative(zoom)
    steps = abs(np.diff(errors))
    at, runner_up = int(steps.argmax()), np.partition(steps, -2)[-2]
    before, after = errors[max(at - 7, 0) : at + 1], errors[at + 1 : at + 9]
    shift = abs(np.median(before) - np.median(after))
    least = max(4 * seen.rounding, 2 * runner_up, seen.size / 8)
    return at if min(len(before), len(after)) >= 4 and min(shift, steps[at]) >= least else None


def _seam(seen: _Evidence) -> Iterator[Extent]:
    """One jump near the worst case, in a view wide enough to show that it does not repeat."""
    if seen.has_shape and _jump(seen, seen.zooms[-2:][0]) is not None:
        found = [(zoom, _jump(seen, zoom)) for zoom in seen.zooms[-2:]]
        yield [(zoom.inputs[at], zoom.inputs[at + 1]) for zoom, at in found if at is not None][-1]


def _covers(spans: Sequence[Extent], pattern: str, fmt: FloatFormat) -> bool:
    keys = ([fmt.key(int(text, 16)) for text in (low, pattern, high)] for low, high in spans)
    return any(low <= key <= high for low, key, high in keys)


def diagnose(result: Result) -> list[Diagnosis]:
    axis, out = result.signature.args[result.profile.axis], result.signature.results[0]
    if not (isinstance(axis, FloatFormat) and isinstance(out, FloatFormat)):
        return []
    if result.signature.is_extended:  # The evidence is weighed in doubles.
        return []
    seen = _Evidence(result, axis, out)
    with np.errstate(all="ignore"):
        found: dict[DiagnosisKind, list[Extent]] = {
            "flush": list(_flush(seen)),
            "early_overflow": list(_early_overflow(seen)),
        }
        # These kinds explain the worst case, so the first that fits ends the search.
        size = seen.size if result.misrounded else 0
        if size > 2 * seen.rounding and not _covers(
            found["flush"], seen.at(result.cases_to_show[0]), axis
        ):
            if size >= _LARGE and (spans := list(_range_reduction(seen))):
                found["range_reduction"] = spans
            elif size >= _LARGE and (spans := list(_near_root(seen))):
                found["near_root"] = spans
            else:
                found |= {"approximation": list(_approximation(seen)), "seam": list(_seam(seen))}
    return [
        Diagnosis(kind=kind, low=low, high=high, text=_TEXTS[kind])
        for kind, spans in found.items()
        for low, high in sorted(set(spans), key=lambda span: axis.key(int(span[0], 16)))
    ]
