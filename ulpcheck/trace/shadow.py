"""A tape's operations again, with no rounding; and the share of each rounding in the error."""

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

import mpmath
import numpy as np
from mpmath.libmp import NoConvergence

from ulpcheck.formats import Signature
from ulpcheck.functions import Context, find_function
from ulpcheck.functions.model import Mpf, Near
from ulpcheck.trace.tape import Entry, Tape

# A sum of any two doubles is exact in this many bits. Call everything here within `workprec`.
PRECISION = 2200
_CARRIED_PRECISION = 300  # Enough for the difference of two values, and some functions are slow.

OPERATIONS: dict[str, Callable[..., Mpf]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / b if b else a * mpmath.inf,
    "fma": lambda a, b, c: a * b + c,
    "sqrt": mpmath.sqrt,
    "exp64": lambda a: mpmath.exp(a) if abs(a) < 2**64 else mpmath.exp(a * mpmath.inf),
    "log64": mpmath.log,
    "pow64": lambda a, b: a**b if abs(b) < 2**64 else mpmath.mpf(np.power(float(a), float(b))),
    "round": lambda a: a,
    "scale": operator.mul,
}

Values: TypeAlias = Mapping[Entry, Mpf]


def as_run(entry: Entry) -> Mpf:
    """The value that the routine had."""
    value = entry.value
    if isinstance(value, np.longdouble):
        return exactly(Fraction(*value.as_integer_ratio()))
    return mpmath.mpf(value.item())


def exactly(value: Fraction) -> Mpf:
    return mpmath.mpf(value.numerator) / value.denominator


def _function_at(entry: Entry, args: list[Mpf]) -> Mpf:
    assert entry.carried
    routine, index = entry.carried
    function = find_function(routine.function)
    signature = Signature.named(routine.arg_formats, routine.result_formats)
    pairs = zip(args, entry.operands[1:], strict=True)
    given = [x if isinstance(each.value, np.floating) else int(x) for x, each in pairs]
    with mpmath.workprec(_CARRIED_PRECISION):
        answer = function.definitions(Context(signature))[index].value(*given)
    return answer.lead + answer.rest if isinstance(answer, Near) else answer


def _exact(entry: Entry, values: Values) -> Mpf:
    """One operation. An operand that is not among the values is as in the run."""
    args = [values[each] if each in values else as_run(each) for each in entry.operands]
    try:
        if entry.operation != "carry":
            value = OPERATIONS[entry.operation](*args)
        elif args[1:] == (own := list(map(as_run, entry.operands[1:]))):
            value = args[0]
        else:
            value = args[0] + (_function_at(entry, args[1:]) - _function_at(entry, own))
    except (ArithmeticError, NoConvergence, TypeError, ValueError):  # A pole, or no number.
        return mpmath.nan
    return value if isinstance(value, mpmath.mpf) else mpmath.nan


def shadow_of(tape: Tape, replaced: Values | None = None) -> Values:
    """Each entry's value if nothing is rounded. `replaced` gives some constants other values."""
    values = dict(replaced or {})
    for entry in tape.entries:
        if entry.operation:
            values[entry] = _exact(entry, values)
    return values


def shares_of(tape: Tape, result: Entry) -> Values:
    """What each step's rounding adds to the result, in its own unit.

    The roundings are switched on one at a time, in the order of the run, and a step's share is how
    far the result then moves. So the shares add up to the routine's result less the shadow's.
    """
    needed = ancestors(result)
    live = [entry for entry in tape.entries if entry.operation and entry in needed]
    values, shares = dict(shadow_of(tape)), {}
    for place, step in enumerate(live):
        if not step.is_step:
            continue
        before, rounded = values[result], as_run(step)
        moved = set() if values[step] == rounded else {step}
        values[step] = rounded
        for later in live[place + 1 :] if moved else ():
            if not moved.isdisjoint(later.operands):
                values[later] = _exact(later, values)
                moved.add(later)
        shares[step] = mpmath.mpf(0) if values[result] == before else values[result] - before
    return shares


def ancestors(result: Entry) -> set[Entry]:
    """An entry, and all that its value depends on."""
    found, pending = {result}, [result]
    while pending:
        new = set(pending.pop().operands) - found
        found |= new
        pending += new
    return found


def cancelled_bits(entry: Entry, values: Values) -> float:
    """How many leading bits of a sum's larger term are gone from the sum."""
    if entry.operation not in ("+", "-", "fma"):
        return 0.0
    terms: Any = entry.operands[-1:] if entry.operation == "fma" else entry.operands
    largest = max(abs(values[each] if each in values else as_run(each)) for each in terms)
    if not (mpmath.isfinite(largest) and largest > abs(values[entry])):
        return 0.0
    return float(mpmath.log(largest / abs(values[entry]), 2)) if values[entry] else math.inf
