"""For formulas that work on significands, so that no double overflows or underflows."""

import math

from ulpcheck.language import Bool, copysign, f64, helper, i64
from ulpcheck.screen.formulas.doubledouble import power_of_two
from ulpcheck.screen.formulas.estimate import Estimate, beside, huge, tiny

# A term this many binades under the leading one is dropped, and only its sign is kept. Nothing
# made from f32 values lies so far down.
DROPPED_BELOW = -700
_DROPPED_BOUND = 2.0 ** (DROPPED_BELOW + 20)
_UNSEEN = 2.0 ** (DROPPED_BELOW + 60)
# Past this exponent, a value is far outside f64.
_OUT_OF_RANGE = 2200


@helper
def ordinary(x: f64) -> Bool:
    """Finite and nonzero."""
    return x != 0 and abs(x) < math.inf


@helper
def rescaled(estimate: Estimate, shift: i64) -> Estimate:
    """Times 2^shift, for a nonzero estimate whose high part is near 1."""
    high, low, radius, scale = estimate
    scale += shift
    far = tiny(high) if scale < 0 else huge(high)
    return far if abs(scale) > _OUT_OF_RANGE else (high, low, radius, scale)


@helper
def aligned(significand: f64, gap: i64) -> f64:
    """significand * 2^gap for a gap up to 0, or zero where the term is dropped."""
    kept = significand * power_of_two(max(gap, i64(DROPPED_BELOW)))
    return f64(0.0) if gap < DROPPED_BELOW else kept


@helper
def with_dropped(estimate: Estimate, dropped: Bool, side: f64) -> Estimate:
    """Allow for dropped terms with the sign of `side`, where the high part is near 1."""
    high, low, radius, scale = estimate
    hugs = abs(low) < _UNSEEN and low * copysign(1.0, side) >= radius
    _, near_low, near_radius, _ = beside(high, side, f64(4 * _UNSEEN))
    if dropped:
        low, radius = near_low if hugs else low, near_radius if hugs else radius + _DROPPED_BOUND
    return high, low, radius, scale
