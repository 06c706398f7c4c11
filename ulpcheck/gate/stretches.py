"""A baseline's figures along the input axis, so that a gain in one range hides no loss in another.

A result's profile has up to 1,024 bins. Neighbours that are alike are joined into at most
MOST_STRETCHES, and those with no misrounded result and no mismatch are left out.
"""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from ulpcheck.formats import show_ulp
from ulpcheck.gate.regions import show_range
from ulpcheck.inputs import KeyRange, parse_ranges
from ulpcheck.result import Result

MOST_STRETCHES = 40
# A profile's errors are the screen's, which another processor or release may give a little apart.
_SLACK = 1 + 2**-12
_MISMATCH_LEVEL = 16  # Above that of any error.


class StretchFigures(NamedTuple):
    max_ulp: float  # Of the bins with a misrounded result; 0 if there is none.
    misrounded: int
    mismatches: int


_CLEAN = StretchFigures(0.0, 0, 0)


@dataclass(frozen=True)
class _Stretch:
    keys: KeyRange
    figures: StretchFigures
    bins: int = 1

    @property
    def level(self) -> float:
        """A scale on which small errors lie far apart, and huge ones close together."""
        error, misrounded, mismatches = self.figures
        rounding = math.log(2 + math.log2(0.5 + max(error, 0.5)) * 4) if misrounded else 0
        return rounding + _MISMATCH_LEVEL * bool(mismatches)


def _joined(stretches: Sequence[_Stretch]) -> _Stretch:
    errors, misrounded, mismatches = zip(*(each.figures for each in stretches), strict=True)
    return _Stretch(
        KeyRange(stretches[0].keys.low, stretches[-1].keys.high),
        StretchFigures(max(errors), sum(misrounded), sum(mismatches)),
        sum(each.bins for each in stretches),
    )


def _room_to_hide(left: _Stretch, right: _Stretch) -> float:
    """How far, over how many bins, the better of two could decline unseen once they are one."""
    better, worse = sorted((left, right), key=lambda stretch: stretch.level)
    return (worse.level - better.level + 2**-10) * better.bins


def _bins(result: Result) -> Iterator[_Stretch]:
    profile = result.profile
    fmt = result.signature.args[profile.axis]
    for index, misrounded in enumerate(profile.misrounded):
        keys = KeyRange(*(fmt.key(int(ends[index], 16)) for ends in (profile.low, profile.high)))
        error = max(abs(profile.least[index] or 0.0), abs(profile.greatest[index] or 0.0))
        yield _Stretch(
            keys,
            StretchFigures(error if misrounded else 0.0, misrounded, profile.mismatches[index]),
        )


def stretches_of(result: Result) -> dict[str, StretchFigures]:
    """From each range, as --range reads it, to its figures."""
    stretches: list[_Stretch] = []
    for is_clean, group in groupby(_bins(result), lambda each: each.figures == _CLEAN):
        bins = list(group)
        stretches += [_joined(bins)] if is_clean else bins
    costs = list(map(_room_to_hide, stretches, stretches[1:]))
    while len(stretches) > MOST_STRETCHES:
        at = costs.index(min(costs))
        stretches[at : at + 2] = [_joined(stretches[at : at + 2])]
        near = stretches[max(at - 1, 0) : at + 2]
        costs[max(at - 1, 0) : at + 2] = map(_room_to_hide, near, near[1:])
    fmt = result.signature.args[result.profile.axis]
    return {
        show_range(each.keys, fmt): each.figures._replace(max_ulp=_rounded_up(each.figures.max_ulp))
        for each in stretches
        if each.figures != _CLEAN
    }


def _rounded_up(error: float) -> float:
    return min(float(show_ulp(error)), sys.float_info.max)


def losses(recorded: Mapping[str, StretchFigures], result: Result) -> Iterator[str]:
    """Where a run of the same inputs is worse than its record, in words."""
    axis = result.profile.axis
    fmt = result.signature.args[axis]
    ranges = {parse_ranges([text], [fmt])[0]: figures for text, figures in recorded.items()}

    def home(each: _Stretch) -> KeyRange | None:
        return next((keys for keys in ranges if keys.low <= each.keys.low <= keys.high), None)

    for keys, group in groupby(_bins(result), home):
        if not (faulty := [each for each in group if each.figures != _CLEAN]):
            continue
        now, was = _joined(faulty), _CLEAN if keys is None else ranges[keys]
        rises = [
            f"{what} rose from {old:,} to {new:,}"
            for what, old, new in zip(
                StretchFigures._fields[1:], was[1:], now.figures[1:], strict=True
            )
            if new > old
        ]
        blamed = now.keys
        if above := [each for each in faulty if each.figures.max_ulp > was.max_ulp * _SLACK]:
            before = show_ulp(was.max_ulp) if was.misrounded else "correct rounding"
            rises.insert(0, f"max ULP rose from {before} to {show_ulp(now.figures.max_ulp)}")
            blamed = _joined(above).keys if len(rises) == 1 else blamed
        if rises:
            argument = f" of argument {axis + 1}" if len(result.arg_formats) > 1 else ""
            yield f"in the range {show_range(blamed, fmt)}{argument}, {' and '.join(rises)}"
