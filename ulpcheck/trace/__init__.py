"""Which operations of a routine in the routine language make its error at one input.

The routine runs once, and leaves a tape of its float operations. The *shadow* repeats that tape
with no rounding, so it takes the same branches. Its own error is the approximation's, and its
distance from the routine's result is the rounding's. docs/why.md describes what a user sees.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from itertools import islice

import mpmath
import numpy as np

from ulpcheck.formats import FloatFormat, Signature, ulp_exponent
from ulpcheck.functions.model import Mpf
from ulpcheck.language import Routine
from ulpcheck.language.annotations import leaves
from ulpcheck.language.program import translate
from ulpcheck.language.settings import SPECULATE, Settings, using
from ulpcheck.result import Step, Trace
from ulpcheck.screen.enclosure import Ball
from ulpcheck.trace import blame
from ulpcheck.trace.interpreter import record
from ulpcheck.trace.shadow import (
    PRECISION,
    Values,
    ancestors,
    as_run,
    exactly,
    shadow_of,
    shares_of,
)
from ulpcheck.trace.tape import Entry, Tape, Untraceable

__all__ = ["Untraceable", "run_on_tape", "trace_of"]


def run_on_tape(
    routine: Routine,
    settings: Settings,
    args: Sequence[int],
    got: Sequence[int],
    environment: Callable[[], AbstractContextManager[None]],
) -> Tape:
    """Run a routine on bit patterns, within `environment`. It must give `got` again."""
    signature = Signature.named(routine.arg_formats, routine.result_formats)
    (entry,) = translate([routine], {**settings, SPECULATE.name: "no"}).entries
    # The input fills every lane, and the first lane is followed.
    columns = iter(
        np.array(bits, fmt.dtype) for bits, fmt in zip(args, signature.args, strict=True)
    )
    widths = (len(leaves(shape)) // routine.lanes for shape in routine.parameters.values())
    patterns = [bits for width in widths for bits in [*islice(columns, width)] * routine.lanes]
    given = [
        np.bool_(bits) if parameter.kind is bool else bits.view(parameter.kind)[()]
        for bits, parameter in zip(patterns, entry.parameters, strict=True)
    ]
    with using(settings), environment():
        tape = record(entry, given)
    if routine.lanes > 1:
        tape.results = tape.results[: len(got)]
        needed = {each for r in tape.results if isinstance(r, Entry) for each in ancestors(r)}
        tape.entries = [each for each in tape.entries if each in needed]
    for result, bits, fmt in zip(tape.results, got, signature.results, strict=True):
        if isinstance(result, Entry) and repr(float(result.value)) != repr(fmt.value(bits)):
            raise Untraceable("its backend gave another result than the language defines")
    return tape


def trace_of(tape: Tape, part: int, exact: Ball, fmt: FloatFormat, most: int) -> Trace:
    """The trace of one result. The work grows as the square of the count of steps, up to `most`."""
    steps = [entry for entry in tape.entries if entry.is_step]
    if len(steps) > most:
        raise Untraceable(f"it makes {len(steps):,} float operations, and the limit is {most:,}")
    result = tape.results[part]
    with mpmath.workprec(PRECISION), np.errstate(all="ignore"):
        true, unit = exactly(exact.center), mpmath.ldexp(1, ulp_exponent(fmt, exact.center))
        shadow = {result: as_run(result), **shadow_of(tape)}
        if abs(shadow[result] - true) <= exactly(exact.radius):  # The formula is an identity.
            true = shadow[result]
        shares = shares_of(tape, result)

        def in_ulps(error: Mpf) -> float | None:
            return size if math.isfinite(size := float(error / unit)) else None

        return Trace(
            part=part,
            approximation_ulp=in_ulps(shadow[result] - true),
            rounding_ulp=in_ulps(as_run(result) - shadow[result]),
            trace=[
                Step(
                    file=step.places[0].file,
                    line=step.places[0].line,
                    text=step.places[0].text,
                    value=float(step.value) if np.isfinite(step.value) else None,
                    ulp=in_ulps(shares.get(step, 0)),
                )
                for step in steps
            ],
            causes=_causes(tape, result, shadow, shares, true, unit),
            stops=list(blame.of_stops(tape)),
        )


def _causes(
    tape: Tape, result: Entry, shadow: Values, shares: Values, exact: Mpf, unit: Mpf
) -> list[str]:
    """A sentence for each part that matters, the larger first. Half a ULP needs no cause."""
    if not mpmath.isfinite(shadow[result]):
        return ["With no rounding, the branches that the routine took give no number here."]
    if not np.isfinite(result.value):
        first = next(step for step in shares if not mpmath.isfinite(shares[step]))
        return [blame.of_rounding(result, {first: mpmath.inf}, shadow)]
    shares = {step: share for step, share in shares.items() if not mpmath.isnan(share)}
    approximation, rounding = abs(shadow[result] - exact), abs(as_run(result) - shadow[result])
    if abs(as_run(result) - exact) <= unit / 2:
        return []
    least, causes = max(approximation, rounding) / 4, []
    if approximation >= least:
        causes.append(blame.of_approximation(tape, result, shadow, exact))
    if rounding >= least and shares:
        causes.append(blame.of_rounding(result, shares, shadow))
    return causes if approximation >= rounding else causes[::-1]
