"""From what a user's definition returns or raises to answers, in mpmath and on balls.

An input is skipped only where the definition raises on purpose. Where its arithmetic has no value,
as at 0 / 0, this raises `Pole`, and the limit is taken. Whatever ulpcheck cannot work out is
undecided.
"""

import math
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from fractions import Fraction
from pathlib import Path
from typing import Any

import mpmath
from mpmath.libmp import NoConvergence

from ulpcheck.balls.complexes import Complex
from ulpcheck.balls.duals import Dual
from ulpcheck.balls.germs import Germ
from ulpcheck.balls.meanings import meaning_of
from ulpcheck.balls.real import Infinite, Real
from ulpcheck.balls.stand_in import MPMATH
from ulpcheck.balls.symbols import Symbol
from ulpcheck.balls.working import InexactDouble, NoBall, NoValue, Pole, Unsettled, working
from ulpcheck.errors import UsageError
from ulpcheck.formats import floats
from ulpcheck.functions.model import ANY_ZERO, SKIP, Answer, Either, Mpf, Near
from ulpcheck.functions.unary import negated
from ulpcheck.functions.user import declared_of
from ulpcheck.functions.user.doubles import Rounded, Typed, running
from ulpcheck.user_code import describe

_CANNOT_ANSWER = (ArithmeticError, ValueError, MemoryError, NotImplementedError, RecursionError)
_OUR_FOLDERS = (str(Path(__file__).parents[2]), str(Path(mpmath.__file__).parent))


def _users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if not frame.filename.startswith(_OUR_FOLDERS)]


def _place(error: BaseException) -> str:
    frames = _users_frames(error)[-1:]
    return "".join(f" ({Path(f.filename).name}, line {f.lineno}: {f.line})" for f in frames)


def _is_raised_on_purpose(error: BaseException) -> bool:
    last = traceback.extract_tb(error.__traceback__)[-1]
    is_own = not last.filename.startswith(_OUR_FOLDERS) and "raise" in (last.line or "")
    return is_own and isinstance(error, ArithmeticError | ValueError)


@contextmanager
def refusing_doubles(path: Path) -> Iterator[None]:
    try:
        yield
    except InexactDouble as double:
        raise UsageError(
            f"{path}: the definition uses {double}{_place(double)}, which could move a verdict; "
            "type the decimal or the ratio, or compute it with mpmath inside the definition "
            "(mpmath.pi, not math.pi; mpmath.sin, not math.sin)"
        ) from None


def _is_minus_zero(x: float) -> bool:
    return x == 0 and math.copysign(1, x) < 0


def _plain(x: Any) -> Any:
    """An argument as `special` gets it: a Python number, which for f80 or f128 may be no float."""
    if not (isinstance(x, Real) and x.rational()):
        return x if isinstance(x, int) else float(x)
    exact = floats.Extended(x.fraction())
    return float(exact) if exact.is_a_double() else exact


class Answers:
    """`python` is the definition with mpmath, and `twin` the same text on balls."""

    def __init__(
        self,
        python: Callable[..., Any],
        twin: Callable[..., Any],
        path: Path,
        name: str,
        count: int,
    ) -> None:
        self.python, self.twin, self.path, self.name, self.count = python, twin, path, name, count
        self.declared = declared_of(python)

    # Declared values.

    def special(self, index: int, *args: float) -> Answer | None:
        given = self._declared(self.python, index, args)
        return math.nan if given is None and any(map(floats.isnan, args)) else given

    def _declared(self, python: Callable[..., Any], index: int, args: Sequence[Any]) -> Answer:
        given, symmetry = self._look_up(declared_of(python).special, args), self.declared.symmetry
        if given is not None:
            # One declared answer, such as NaN, may stand for every result.
            parts = given if isinstance(given, tuple | list) else [given] * self.count
            return self._answer(self._counted(parts, args)[index], args, computed=False)
        if not symmetry:
            return None
        is_negative = math.copysign(1, args[0]) < 0 if isinstance(args[0], float) else args[0] < 0
        mirrored = self._declared(python, index, [-args[0]]) if is_negative else None
        if symmetry == "even" or mirrored is None or mirrored is SKIP or mirrored == ANY_ZERO:
            return mirrored
        return negated(mirrored)

    def _look_up(self, special: Any, args: Sequence[Any]) -> Any:
        if callable(special):
            try:
                with running("special"):
                    return special(*args)
            except Exception as error:
                cause = f"`special` raised {describe(error, [self.path])}"
                on_balls = any(isinstance(arg, Real | Symbol) for arg in args)
                raise (NoBall(cause) if on_balls else self._mistake(args, cause)) from None
        if not isinstance(special, Mapping) or isinstance(args[0], Real):
            return None  # No piece holds a key, since each is a break.
        if len(args) > 1:
            return special.get(tuple(args))
        (x,) = args
        if self.declared.symmetry and _is_minus_zero(x):
            return None  # A dict cannot tell the zeros apart, but the symmetry can.
        given = special.get(x)
        if x == 0 and given is not None and given == 0:
            return 0.0 if self.declared.symmetry else ANY_ZERO
        return given

    def _declared_on_piece(self, index: int, x: Real) -> Answer:
        """`special` is written for doubles, which round. So both ends must agree with the ball."""
        state = working()
        state.doubles_are_exact = True
        try:
            given = self._declared(self.twin, index, [x])
        finally:
            state.doubles_are_exact = False
        for end in x.bounds():
            at_end = self.special(index, float(end))
            is_constant = isinstance(given, float | int | Fraction)
            if (at_end is None) != (given is None) or (is_constant and repr(at_end) != repr(given)):
                raise Unsettled("`special` holds for a part of the piece")
        return given

    def _declared_nearby(self, index: int, args: Sequence[Any]) -> Answer:
        """A value at one input sets no slope or limit, but a function may answer for a range."""
        if not callable(self.declared.special):
            return None
        state = working()
        state.doubles_are_exact = True
        try:
            return self._declared(self.twin, index, args)
        finally:
            state.doubles_are_exact = False

    def _is_declared(self, args: Sequence[Any]) -> bool:
        """For traced arguments. Doubles would round, so `special` may only compare them."""
        special = declared_of(self.twin).special
        if callable(special):
            with running("special"):
                return special(*(arg.as_double() for arg in args)) is not None
        keys = (key for key in special or () if all(x and math.isfinite(x) for x in key))
        return any(all(x == Fraction(y) for x, y in zip(args, key, strict=True)) for key in keys)

    # On balls.

    def on_balls(self, index: int, *args: Any) -> Answer:
        with refusing_doubles(self.path), redirect_stdout(sys.stderr):
            if self.declared.special is not None:
                if any(isinstance(arg, Dual | Germ) for arg in args):
                    given = self._declared_nearby(index, args)
                elif isinstance(args[0], Symbol):
                    given = SKIP if self._is_declared(args) else None
                elif working().order:
                    given = self._declared_on_piece(index, args[0])
                else:
                    given = self._declared(self.twin, index, list(map(_plain, args)))
                if given is not None:
                    return given
            try:
                with running("definition"):
                    returned = self.twin(*args)
            except (Exception, SystemExit) as error:
                if isinstance(error, Pole):
                    raise
                if _is_raised_on_purpose(error):
                    return SKIP
                raise NoBall(f"{type(error).__name__}{_place(error)}") from None
            except NoBall as obstacle:
                raise NoBall(f"{obstacle}{_place(obstacle)}") from None
            part = self._parts(returned, args)[index]
            if isinstance(part, Real) and part.is_zero():
                # An argument handed straight back keeps its sign. A computed zero has none.
                return float(part) if any(part is x for x in args) else ANY_ZERO
            if isinstance(part, Infinite):
                if math.isnan(part.value) and part is not MPMATH.nan and not working().terms:
                    raise NoValue("it makes a NaN of infinities")
                return part.value
            if isinstance(part, mpmath.mpf):
                raise NoBall("a value that mpmath computed elsewhere")
            return self._answer(part, args, computed=True)

    # In mpmath.

    def value(self, index: int, *args: Mpf) -> Answer:
        """Cancellation can fake a pole, as in log(1 - tanh(100)), so few are believed."""
        plain = [x if isinstance(x, int) else float(x) for x in args]
        # What no double holds is no zero, infinity or break, whatever it rounds to.
        plain = [x if x == y else math.nan for x, y in zip(plain, args, strict=True)]
        expected = any(x == 0 or math.isinf(x) or x in self.declared.breaks for x in plain)
        parts = self.evaluate(args)
        part = None if parts is None else parts[index]
        if isinstance(part, mpmath.mpf) and not mpmath.isfinite(part):
            is_returned = part is mpmath.nan or part is mpmath.inf
            part = float(part) if is_returned or (expected and mpmath.isinf(part)) else None
        if part is None:
            raise Unsettled("mpmath has no value here")
        return next((x for x, y in zip(plain, args, strict=True) if y is part and abs(x) > 0), part)

    def evaluate(self, args: Sequence[Mpf]) -> list[Answer] | None:
        """All results, or None where the function raises as mpmath does at a pole."""
        precision = mpmath.mp.prec
        with refusing_doubles(self.path):
            try:
                with redirect_stdout(sys.stderr):
                    returned = self.python(*args)
            except (Exception, SystemExit) as error:
                if _is_raised_on_purpose(error):
                    return [SKIP] * self.count if self.count else None
                if isinstance(error, NoConvergence):
                    raise Unsettled("mpmath does not converge") from None
                if isinstance(error, _CANNOT_ANSWER) or not all(map(mpmath.isfinite, args)):
                    return None
                raise self._mistake(args, f"raised {describe(error, [self.path])}") from None
            if mpmath.mp.prec != precision:
                raise self._mistake(args, "sets mpmath's precision; leave that to ulpcheck")
            return [self._answer(part, args, computed=True) for part in self._parts(returned, args)]

    # Either way.

    def _parts(self, returned: Any, args: Sequence[Any]) -> Sequence[Any]:
        return self._counted(returned if isinstance(returned, tuple | list) else [returned], args)

    def _counted(self, parts: Sequence[Any], args: Sequence[Any]) -> Sequence[Any]:
        self.count = self.count or len(parts)
        if len(parts) != self.count or not parts:
            raise self._mistake(args, f"gave {len(parts)} results, not {self.count or 'any'}")
        return parts

    def _answer(self, part: Any, args: Sequence[Any], computed: bool) -> Answer:
        if isinstance(part, mpmath.mpc | Complex):
            return math.nan
        if isinstance(part, Typed):
            return part.exact
        if isinstance(part, Infinite):
            return part.value
        is_ordinary = isinstance(part, float) and part != 0 and math.isfinite(part)
        if computed and (is_ordinary or isinstance(part, Rounded)):
            if not any(isinstance(x, mpmath.mpf) for x in args):
                return meaning_of(part)
            try:
                return meaning_of(part)
            except InexactDouble:
                raise self._mistake(
                    args,
                    f"returned the Python float {part!r}, which has only 53 bits; use mpmath's "
                    "functions (mpmath.sin, not math.sin), or type the decimal or the ratio",
                ) from None
        kinds = Real | Symbol | mpmath.mpf | float | int | Fraction | Near | Either
        if isinstance(part, kinds) or part is SKIP:
            return part
        if hasattr(part, "_mpf_"):  # A constant, such as mpmath.pi.
            return +part
        raise self._mistake(args, f"returned {part!r}; return an mpf, an int or a Fraction")

    def _mistake(self, args: Sequence[Any], what: str) -> UsageError:
        shown = (x if isinstance(x, int) else _near(x) for x in args)
        return UsageError(f"{self.path}: {self.name}({', '.join(map(repr, shown))}) {what}")


def _near(x: Any) -> float:
    x = x.value if isinstance(x, Dual) else x
    return float(x.bounds()[0] if isinstance(x, Real) else x)
