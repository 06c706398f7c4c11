"""The screen of a definition of several arguments, derived from its text.

    tracing     runs the definition on symbols, along each of its branches
    arguments   the symbols of arguments that may be zeros, infinities or NaNs
    program     what that run records, and its text in the routine language
    arithmetic, elementary, circular        the operations that this text calls
    quick       the same operations with less care, which narrow formats try first

Each number of the compiled text carries a bound on its own error. tests/screen/proofs proves those
bounds, but for the ones of `quick`, which rest on the audit.
"""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any

from ulpcheck.balls.real import Real
from ulpcheck.balls.time_limit import TooSlow, time_limit
from ulpcheck.balls.working import InexactDouble, NoBall, Unsettled, evaluation
from ulpcheck.functions.model import ANY_ZERO, SKIP, Definition
from ulpcheck.screen.enclosure import on_balls
from ulpcheck.screen.formulas.derived.arguments import Argument
from ulpcheck.screen.formulas.derived.program import Path, Program
from ulpcheck.screen.formulas.derived.tracing import Signed, Traced, lifted
from ulpcheck.screen.formulas.model import Formula

_PRECISION = 256  # Of its constants.
_SECONDS = 2.0


@lru_cache(maxsize=64)
def derived_formula(definition: Definition, wide: bool = True) -> Formula | None:
    """None if the text does anything but arithmetic, comparisons and elementary functions."""
    is_integer = [place != "f" for place in definition.traced.split(",")]
    program = Program(is_integer, definition.passes_nan_on, definition.sees_all)
    symbol = Argument if definition.sees_all else Traced
    try:
        with evaluation(_PRECISION) as state, time_limit(_SECONDS):
            for path in program.paths():
                args = [symbol(path, name) for name in program.arguments]
                path.finish(_ending(definition, path, on_balls(definition, *args)))
    # Whatever else stops the text here, the exact judge meets too, and reports with its input.
    except (Exception, InexactDouble, NoBall, TooSlow, Unsettled):
        return None
    if state.estimated:
        return None
    # A user's text may have a pole in a value that it then drops, which `quick` would not see.
    is_quick = definition.sees_all and not wide
    return Formula(program.kernel(is_quick), proved=not is_quick)


def _ending(definition: Definition, path: Path, answer: Any) -> str:
    """The text of the estimate. A user's zero that was computed may have either sign."""
    if isinstance(answer, Signed):
        return f"with_sign({_ending(definition, path, answer.answer)}, {answer.by})"
    if isinstance(answer, int | Fraction) and not answer:
        answer = 0.0
    if isinstance(answer, float) and not (answer and math.isfinite(answer)):
        return f"exactly(f64({path.program.constant(answer)}))"
    if answer is SKIP:
        return "unknown()"
    if not isinstance(answer, Traced | Real | int | float | Fraction):
        return "any_zero()" if answer == ANY_ZERO else "unknown()"
    result = lifted(path, answer)
    factor, growth = result.parts()
    estimate = f"elementary.estimate({factor}, {growth}, {definition.on_balls is not None})"
    if result.addends and not result.growth and not result.terms:
        first, second = result.addends
        estimate = f"elementary.with_side({estimate}, {second}, {first})"
    if result.addends and not result.growth:
        estimate = f"elementary.with_side({estimate}, {', '.join(result.addends)})"
    return estimate
