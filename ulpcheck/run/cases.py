"""Single inputs as a result shows them, each judged afresh, with mpmath as a second witness."""

import math
import sys
from collections.abc import Sequence
from fractions import Fraction

from ulpcheck.errors import RunError
from ulpcheck.formats import Format, show_bits, to_decimal
from ulpcheck.functions.model import Congruent, Either
from ulpcheck.judge.exact import ExactJudge, Judgement, round_outward
from ulpcheck.judge.rules import Ruling
from ulpcheck.judge.verdict import COMPARED, MISMATCH_OUTCOMES
from ulpcheck.result import MISMATCH_KINDS, Case
from ulpcheck.screen.enclosure import USUAL, Ball, Certain, Clamps, certain

_DIGITS, _EXTENDED_DIGITS = 25, 45
_KINDS = {MISMATCH_OUTCOMES[kind]: kind for kind in MISMATCH_KINDS}


def hexes(patterns: Sequence[int], formats: Sequence[Format]) -> list[str]:
    return [show_bits(bits, fmt) for bits, fmt in zip(patterns, formats, strict=True)]


def _decimal(value: Fraction, clamps: Clamps) -> str:
    if not clamps.floor < abs(value) < clamps.ceiling:
        over, under = (int(end * math.log10(2)) for end in (clamps.greatest, clamps.least))
        size = f"over 1e+{over}" if abs(value) > 1 else f"under 1e{under}"
        return f"{size} in size, {'negative' if value < 0 else 'positive'}"
    return f"{to_decimal(value, _DIGITS if clamps is USUAL else _EXTENDED_DIGITS):g}"


def show_exact(known: Certain | None, clamps: Clamps = USUAL) -> str:
    if isinstance(known, Either):
        return " or ".join(show_exact(certain(answer), clamps) for answer in known.answers)
    if isinstance(known, Congruent):
        return f"{known.value} modulo {known.modulus}"
    if isinstance(known, Ball):
        return _decimal(known.center, clamps) if known.center else "0"
    if isinstance(known, float):
        return repr(known).removesuffix(".0")
    return "unknown" if known is None else "unspecified"


def as_double(size: Fraction, is_extended: bool) -> float | None:
    """An absolute error, rounded up. That of f80 or f128 may be beyond any double."""
    return None if is_extended and size > sys.float_info.max else round_outward(size)


def signed_error(ruling: Ruling) -> float | None:
    return round_outward(ruling.error) if ruling.outcome == COMPARED else None


def case_of(judge: ExactJudge, args: Sequence[int], got: Sequence[int], verdict: Judgement) -> Case:
    if not verdict.mpmath_agrees():
        raise RunError(
            f"FLINT and mpmath disagree on {judge.function.name} at "
            f"{', '.join(hexes(args, judge.signature.args))}, so no figure of this run can be "
            "trusted. If it is your own definition, see that it does not round or depend on "
            "mpmath's precision; otherwise this is a fault of ulpcheck, so please report it"
        )
    formats, error = judge.signature.results, signed_error(verdict.headline)
    # A result that the contract leaves open, beside one that it does not, shows what came.
    wants = [
        own if part.want is None else part.want
        for part, own in zip(verdict.parts, got, strict=True)
    ]
    return Case(
        args=hexes(args, judge.signature.args),
        got=hexes(got, formats),
        want=hexes(wants, formats) if any(part.want is not None for part in verdict.parts) else [],
        ulp=None if error is None else abs(error),
        steps=None if error is None else verdict.headline.steps,
        errors=[signed_error(part) for part in verdict.parts],
        exact=[show_exact(known, judge.clamps) for known in verdict.exact],
        cause=verdict.cause,
        mismatch=_KINDS.get(verdict.headline.outcome),
    )
