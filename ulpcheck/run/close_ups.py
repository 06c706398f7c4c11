"""The error around the worst case, from a few binades wide down to consecutive floats."""

from collections.abc import Sequence

import numpy as np

from ulpcheck.formats import FloatFormat, show_bits
from ulpcheck.judge.tallying.tally import CELL_WITNESSES, CELL_WITNESSES_AT, Grid, Tally
from ulpcheck.judge.verdict import COMPARED, OUTCOME
from ulpcheck.result import CloseUp
from ulpcheck.run.job import Job
from ulpcheck.run.sweeper import measure, sweeper_for

_POINTS_EACH_SIDE = 500
_POINTS_UNSCREENED = 40


def centre_of(tally: Tally) -> tuple[int, ...] | None:
    """The worst input and its results as the tally ranks them, if any was compared.

    mpmath may put a near-tie ahead of it. But this one, in a merged tally, is always that of one
    of the parts, so a merge needs no routine to have the close-ups.
    """
    channel = tally.channels[0]
    scores, rows = channel.peaks[:, 2], channel.witnesses[CELL_WITNESSES_AT::CELL_WITNESSES]
    return min(map(tuple, rows[scores == scores.max()].tolist())) if scores.max() >= 0 else None


def close_ups(job: Job, worst: Sequence[int]) -> list[CloseUp]:
    """Runs in a worker. Only inputs within the run's range are tried."""
    axis = Grid.over(job.signature, job.inputs.ranges).along
    fmt, centre = axis.format, worst[: len(job.signature.args)]
    if not isinstance(fmt, FloatFormat):
        return []
    side = _POINTS_EACH_SIDE if sweeper_for(job).judge.screened else _POINTS_UNSCREENED
    middle, binade = fmt.key(centre[axis.argument]), fmt.min_normal_bits
    # Strides are odd, or the low bits of every input would be the same.
    strides = {(span // side) | 1 for span in (2 * binade, binade // 32, side)}
    found = []
    for stride in sorted(strides, reverse=True):
        keys = range(middle - side * stride, middle + side * stride + 1, stride)
        moved = [fmt.from_key(key) for key in keys if axis.range.low <= key <= axis.range.high]
        moved = [bits for bits in moved if fmt.is_finite(bits)]
        if len(moved) < 2:
            continue
        args = [
            np.full(len(moved), bits, own.dtype)
            for bits, own in zip(centre, job.signature.args, strict=True)
        ]
        args[axis.argument] = np.array(moved, fmt.dtype)
        verdicts = measure(job, args)
        measured = ((verdicts.codes & OUTCOME) == COMPARED).tolist()
        errors = [float(f"{e:.6g}") if abs(e) < 1e300 else e for e in verdicts.errors.tolist()]
        found.append(
            CloseUp(
                inputs=[show_bits(bits, fmt) for bits in moved],
                errors=[
                    error if kept else None for error, kept in zip(errors, measured, strict=True)
                ],
            )
        )
    return found
