"""How often does the screen have to ask mpmath? That sets a run's speed, never its figures."""

from fractions import Fraction

import numpy as np

from trust.planted import odd_results, perturbed
from trust.radii import estimates
from trust.subject import rows_of
from ulpcheck.formats import IntFormat
from ulpcheck.judge.verdict import Rules, Thresholds

_GATE = Thresholds(ulp=Fraction(1))
_TOO_OFTEN = 1e-5  # Over all of f32, this share costs mpmath about ten seconds.
_CHANCE = 8  # So many doubts more than that share are no longer luck.
_SMALL_SPACE = 1 << 16


def _rough_results(screen, columns):
    """Within a step of right, from the screen itself, which costs far less than MPFR."""
    high, low, _, scale = estimates(screen, columns)
    if isinstance(screen.format, IntFormat):
        return high.view(np.uint64).astype(screen.format.dtype)
    with np.errstate(all="ignore"):
        return screen.format.encode(np.ldexp(np.where(high == 0, high, high + low), scale))


def _doubts(subject, columns):
    """For a good and a broken routine, rounding to nearest and up, with a limit of 1 ULP."""
    random, formats = subject.random, subject.signature.results
    for rounding in ("nearest", "up"):
        judge = subject.judge(Rules(rounding, thresholds=_GATE))
        if not judge.screened:
            return
        right = [_rough_results(screen, columns) for screen in judge.screens]
        pairs = list(zip(right, formats, strict=True))
        routines = {
            "good": [perturbed(own, fmt, random, wild=False) for own, fmt in pairs],
            "broken": [random.choice(odd_results(fmt), len(own)) for own, fmt in pairs],
        }
        for kind, got in routines.items():
            yield f"{kind} routine, {rounding}", judge.doubts(columns, got)


def check_escalation(subject, draws):
    """Notes where the screen is slow. The edge values are left out, being hard on purpose."""
    if 1 << sum(fmt.width for fmt in subject.signature.args) <= _SMALL_SPACE:
        return
    inputs = subject.inputs(draws)
    columns = inputs.block(max(inputs.count - draws, 0), inputs.count)
    cases = sorted(_doubts(subject, columns), key=lambda case: -case[1].sum())
    for case, doubts in cases[:1]:
        if doubts.sum() > 2 * _TOO_OFTEN * draws + _CHANCE:
            row = rows_of([column[doubts][:1] for column in columns])[0]
            note = f"mpmath judges {doubts.mean():.2g} of the draws ({case})"
            subject.findings.slow.append(f"{subject.place(row)}: {note}")
