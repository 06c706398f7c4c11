"""What a trace shows, in sentences. A cause is named only if changing it changes the result."""

from collections.abc import Callable, Iterator, Sequence
from itertools import permutations
from pathlib import Path

import mpmath
import numpy as np

from ulpcheck.functions.model import Mpf
from ulpcheck.language.tree import Place
from ulpcheck.trace.shadow import Values, ancestors, as_run, cancelled_bits, shadow_of
from ulpcheck.trace.tape import Entry, Tape

_LEAST_CANCELLED = 3  # Bits.
_LEAST_TERMS = 3
_FAR_LESS = 32
_CONSTANTS: dict[str, Callable[[], Mpf]] = {
    "pi": lambda: +mpmath.pi,
    "1/pi": lambda: 1 / mpmath.pi,
    "pi/180": lambda: mpmath.pi / 180,
    "ln 2": lambda: +mpmath.ln2,
    "1/ln 2": lambda: 1 / mpmath.ln2,
    "ln 10": lambda: +mpmath.ln10,
    "1/ln 10": lambda: 1 / mpmath.ln10,
    "log10(2)": lambda: mpmath.ln2 / mpmath.ln10,
    "log2(10)": lambda: mpmath.ln10 / mpmath.ln2,
    "sqrt(2)": lambda: mpmath.sqrt(2),
    "sqrt(pi)": lambda: mpmath.sqrt(mpmath.pi),
    "1/sqrt(pi)": lambda: 1 / mpmath.sqrt(mpmath.pi),
}


def quoted(place: Place) -> str:
    return f"`{place.text}` ({Path(place.file).name}:{place.line})"


def _located(entry: Entry) -> str:
    """An operation, and the routine's own call that led to it."""
    inner, *calls = entry.places
    return quoted(inner) + (f", called from {quoted(calls[-1])}" if calls else "")


def of_rounding(result: Entry, shares: Values, shadow: Values) -> str:
    """The largest share, and the cancellation that magnifies it, if one does."""
    step = max(shares, key=lambda each: abs(shares[each]))
    if abs(step.value) < np.finfo(step.value.dtype).smallest_normal and step is not result:
        return f"The largest share is an underflow in {_located(step)}. Scale the operands."
    if not np.isfinite(step.value):
        return f"The largest share is an overflow in {_located(step)}. Scale the operands."
    sentence = f"The largest share is from rounding {_located(step)}."
    sums = [each for each in ancestors(result) if cancelled_bits(each, shadow) >= _LEAST_CANCELLED]
    later = [each for each in sums if each is not step and step in ancestors(each)]
    # Unless the share is many times the step's own relative error, nothing has magnified it.
    is_magnified = abs(shares[step]) > 2 * np.finfo(step.value.dtype).eps * abs(shadow[result])
    if not is_magnified:
        return sentence
    if not later:
        return f"{sentence} What follows magnifies it, so keep that value's low bits, as with fma."
    worst = max(later, key=lambda each: (cancelled_bits(each, shadow), each.places[0].line))
    lost = cancelled_bits(worst, shadow)
    bits = "all its" if lost > np.finfo(worst.value.dtype).nmant else f"{lost:.0f}"
    return (
        f"{sentence} Cancellation in {_located(worst)} magnifies it, as that loses {bits} bits. "
        "Avoid that subtraction, or keep the low bits of what goes into it."
    )


def of_approximation(tape: Tape, result: Entry, shadow: Values, exact: Mpf) -> str:
    """A rounded constant or a short polynomial, where one accounts for the shadow's error."""
    needed = ancestors(result)
    live = [entry for entry in tape.entries if entry in needed]
    error = abs(shadow[result] - exact)
    for name, user, constant, value in _known_constants(live):
        if abs(shadow_of(tape, {constant: value})[result] - exact) < error / 4:
            return (
                f"The formula is off because {_located(user)} uses a rounded {name}. Split that "
                "constant in two, or reduce the argument before it is used."
            )
    shifts = dict(_shifts_by_constants(tape, live, shadow, result))
    if error <= sum(shifts.values()):
        return (
            "The formula is off by no more than the rounding of its constants can cause. The one "
            f"that counts most is in {_located(max(shifts, key=shifts.__getitem__))}. Split it in "
            "two, or use a form in which it counts for less."
        )
    # The terms of a convergent series shrink, so its error is no larger than about its last one.
    for terms, last, leading in sorted(_polynomials(live), key=lambda found: -found[0]):
        last_term = abs(shadow_of(tape, {leading: mpmath.mpf(0)})[result] - shadow[result])
        if last_term > _FAR_LESS * error:  # As for a fitted polynomial, or for a fault elsewhere.
            return (
                "The formula is off even with no rounding, by far less than the last term of the "
                f"polynomial in {_located(last)}. Look at its fit, and at the other constants."
            )
        if last_term > error / 4:
            return (
                f"The formula is off by about the last term of the polynomial in {_located(last)}, "
                f"which has {terms} terms. Add terms, fit it to its interval, or narrow that."
            )
    return (
        "The formula is off even with no rounding. Look at its constants, and at the range for "
        "which this branch is meant."
    )


def _known_constants(live: Sequence[Entry]) -> Iterator[tuple[str, Entry, Entry, Mpf]]:
    """Constants that are the nearest float to a well-known one, times a power of two."""
    known = {name: mpmath.frexp(value())[0] for name, value in _CONSTANTS.items()}
    for user in (entry for entry in live if entry.is_step):
        for constant in user.operands:
            if not (constant.varies or constant.operation) and np.isfinite(constant.value):
                significand, exponent = np.frexp(constant.value)
                for name, value in known.items():
                    if type(significand)(float(value)) == abs(significand):
                        true = mpmath.ldexp(value, int(exponent)) * mpmath.sign(as_run(constant))
                        yield name, user, constant, true


def _shifts_by_constants(
    tape: Tape, live: Sequence[Entry], shadow: Values, result: Entry
) -> Iterator[tuple[Entry, Mpf]]:
    """For each step, how far the result moves if its constants are off by half a ULP.

    A constant of a few bits, such as 0.5, is taken to be exact.
    """
    for user in (entry for entry in live if entry.is_step):
        for constant in user.operands:
            value = constant.value
            if constant.varies or constant.operation or not isinstance(value, np.floating):
                continue
            if np.isfinite(value) and as_run(constant).bc > np.finfo(value.dtype).nmant // 2 + 1:
                moved = as_run(constant) + mpmath.mpf(float(np.spacing(value))) / 2
                shift = abs(shadow_of(tape, {constant: moved})[result] - shadow[result])
                if mpmath.isfinite(shift):
                    yield user, shift


def _polynomials(live: Sequence[Entry]) -> Iterator[tuple[int, Entry, Entry]]:
    """Each Horner chain: its count of terms, its last step and its first coefficient."""
    chains: dict[Entry, tuple[int, Entry, Entry]] = {}  # The count, the coefficient, the variable.
    for entry in live:
        operands = [_unrounded(each) for each in entry.operands]
        factors, constants = operands[:2], operands[2:]
        if entry.operation in ("+", "-"):
            products = [each for each in operands if each.operation == "*"]
            factors = [_unrounded(each) for product in products[:1] for each in product.operands]
            constants = [each for each in operands if each not in products]
        elif entry.operation != "fma":
            continue
        for total, variable in permutations(factors) if factors and constants else ():
            terms, leading, before = chains.get(total, (1, total, variable))
            if (
                variable is before
                and variable.varies
                and not (leading.varies or constants[0].varies)
            ):
                chains[entry] = terms + 1, leading, variable
    return ((n, last, leading) for last, (n, leading, _) in chains.items() if n >= _LEAST_TERMS)


def _unrounded(entry: Entry) -> Entry:
    while entry.operation == "round":
        entry = entry.operands[0]
    return entry


def of_stops(tape: Tape) -> Iterator[str]:
    for carried in dict.fromkeys(tape.stops.values()):
        places = ", ".join(quoted(place) for place, by in tape.stops.items() if by == carried)
        sentence = f"Bit operations stop the shadow at {places}. It starts again from their results"
        if carried:
            yield (
                f"{sentence}, so what {carried} loses up to there counts as approximation. The "
                "errors of its arguments are carried over by its exact function."
            )
        else:
            yield f"{sentence}, so what is lost up to there counts as approximation."
