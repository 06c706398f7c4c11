"""A user's own function, `--function FILE.py:NAME`, as docs/your-own-function.md describes it."""

import inspect
import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, get_args, get_origin

import mpmath
from mpmath.libmp import NoConvergence

from ulpcheck.errors import UsageError, unknown_name
from ulpcheck.functions.evaluation_guard import MAX_CALLS, TooLarge, TooSlow, within_budget
from ulpcheck.functions.model import SKIP, Answer, Definition, Either, Function, Mpf, Near
from ulpcheck.functions.unary import negated
from ulpcheck.functions.user_file import run_file
from ulpcheck.user_code import describe

Python = TypeVar("Python", bound=Callable[..., Any])
Intervals: TypeAlias = tuple[tuple[float, float], ...]
Special: TypeAlias = Mapping[Any, Any] | Callable[..., Any]

_CONSTANT_BITS = 1024  # The precision while the file loads, which its constants keep.
_ORDINARY_BITS = 400  # Above this, an evaluation is a second attempt, and may be given up.
_LAST_RETRY_BITS = 10_000
_LOST_TERM_BITS = 2200  # Enough to see the least double beside the largest.
_PROBES = (0.75, 1.75, -0.625, 0.125, 6.5, -3.25)
_CANNOT_ANSWER = (ArithmeticError, ValueError, MemoryError, NotImplementedError)


@dataclass(frozen=True)
class _Declared:
    special: Special | None = None
    breaks: tuple[float, ...] = ()
    symmetry: str | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)
    rising: Intervals = ()
    falling: Intervals = ()


def declare(
    *,
    special: Special | None = None,
    breaks: Iterable[float] = (),
    symmetry: str | None = None,
    bounds: tuple[float, float] = (-math.inf, math.inf),
    rising: Iterable[tuple[float, float]] = (),
    falling: Iterable[tuple[float, float]] = (),
) -> Callable[[Python], Python]:
    """Say of a definition what evaluating it cannot show.

    `special` gives special values and exact cases: a mapping from an argument (or a tuple of them)
    to the exact result, or a function of Python floats that returns None where it has none.
    `breaks` are the domain's ends, poles and branch points. `symmetry` is "odd" or "even".
    `bounds` is the closed range, and `rising` and `falling` list the monotonic intervals.
    """
    if symmetry not in (None, "odd", "even"):
        raise UsageError(f"declare(symmetry={symmetry!r}) is not known; write 'odd' or 'even'")
    if not (special is None or isinstance(special, Mapping) or callable(special)):
        raise UsageError(f"declare(special={special!r}) must be a dict or a function")
    declared = _Declared(
        special,
        tuple(map(float, breaks)),
        symmetry,
        (float(bounds[0]), float(bounds[1])),
        tuple((float(low), float(high)) for low, high in rising),
        tuple((float(low), float(high)) for low, high in falling),
    )

    def mark(python: Python) -> Python:
        vars(python)["ulpcheck_declared"] = declared
        return python

    return mark


def load_function(path: Path, name: str) -> Function:
    """The function that `name` defines in a file, as the file stands now."""
    with mpmath.workprec(_CONSTANT_BITS), redirect_stdout(sys.stderr):
        module, text_hash = run_file(path)
    python = vars(module).get(name)
    if not callable(python):
        known = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise unknown_name("definition", name, known, f"{path} has no function of that name.")
    user = _UserFunction(python, path, name)
    declared = user.declared
    points = [*declared.breaks, *user.table] if len(user.slots) == 1 else list(user.table)
    landmarks = [point if isinstance(point, tuple) else (point,) for point in points]
    breaks = {*declared.breaks, *(-point for point in declared.breaks if declared.symmetry)}
    return Function(
        f"{path}:{name}",
        f"{','.join(user.slots)}:{','.join('f' * user.count)}",
        tuple(
            Definition(partial(user.value, at), partial(user.special, at), tuple(sorted(breaks)))
            for at in range(user.count)
        ),
        (inspect.getdoc(python) or "").partition("\n")[0],
        landmarks=lambda _: [mark for mark in landmarks if all(map(math.isfinite, mark))],
        default_samples=Function.default_samples if user.slots == ["f"] else 20_000,
        symmetry=declared.symmetry,
        bounds=declared.bounds,
        rising=declared.rising,
        falling=declared.falling,
        source=text_hash,
    )


class _UserFunction:
    """Turns what a plain mpmath function returns, or raises, into answers."""

    def __init__(self, python: Callable[..., Any], path: Path, name: str) -> None:
        self.python, self.path, self.name = python, path, name
        self.declared: _Declared = getattr(python, "ulpcheck_declared", _Declared())
        special = self.declared.special
        self.table = special if isinstance(special, Mapping) else {}
        self.slots, self.count = self._read_signature()
        if self.declared.symmetry and self.slots != ["f"]:
            raise UsageError(f"{name} declares a symmetry, which needs a single float argument")
        for key in self.table:
            if len(key if isinstance(key, tuple) else (key,)) != len(self.slots):
                raise UsageError(f"special key {key!r} of {name} needs {len(self.slots)} value(s)")
        self._probe()

    def _read_signature(self) -> tuple[list[str], int]:
        """The arguments' places in the shape, and the count of results, or 0 if it is not said."""
        try:
            signature = inspect.signature(self.python)
        except ValueError:
            signature = inspect.Signature()
        slots = [
            "i32" if parameter.annotation in (int, "int") else "f"
            for parameter in signature.parameters.values()
            if parameter.default is parameter.empty and parameter.kind < parameter.VAR_POSITIONAL
        ]
        if not slots:
            raise UsageError(f"{self.name} names no arguments; write it as `def {self.name}(x):`")
        annotation = signature.return_annotation
        parts = get_args(annotation) if get_origin(annotation) is tuple else ()
        return slots, 0 if ... in parts else len(parts)

    def _probe(self) -> None:
        """Count the results, and meet any mistake now, before a sweep starts."""
        with mpmath.workprec(96):
            for start in range(len(_PROBES)):
                floats = (_PROBES[(start + at) % len(_PROBES)] for at in range(len(self.slots)))
                args = [x if slot == "f" else 2 for x, slot in zip(floats, self.slots, strict=True)]
                try:
                    self._evaluate(args, _spare_bits(args))
                except NoConvergence:
                    continue
        self.count = self.count or 1

    def special(self, index: int, *args: float) -> Answer | None:
        """What is declared, and then the arguments that an mpf cannot show or mpmath may refuse."""
        given = self._declared_at(args)
        if given is None and self.declared.symmetry and math.copysign(1, args[0]) < 0:
            mirrored = self.special(index, -args[0])
            if mirrored is not None:
                odd = self.declared.symmetry == "odd" and mirrored is not SKIP
                return negated(mirrored) if odd else mirrored
        if given is not None:
            return self._results(given, args)[index]
        if any(map(math.isnan, args)):
            return math.nan
        if any(x == 0 and math.copysign(1, x) < 0 for x in args):
            return self._at_minus_zero(index, args)
        return None

    def _declared_at(self, args: Sequence[float]) -> Any:
        if callable(self.declared.special):
            try:
                return self.declared.special(*args)
            except Exception as error:
                raise self._mistake(
                    args, f"`special` raised {describe(error, [self.path])}"
                ) from None
        if len(args) > 1:
            return self.table.get(tuple(args))
        (x,) = args
        if x == 0 and self.declared.symmetry and math.copysign(1, x) < 0:
            return None  # A dict cannot tell the zeros apart, but the symmetry can.
        given = self.table.get(x)
        if x == given == 0:
            return 0.0 if self.declared.symmetry else Either((0.0, -0.0))
        return given

    def _at_minus_zero(self, index: int, args: Sequence[float]) -> Answer:
        """mpmath has one zero, so where the function changes sign across it, -0 is not answered."""
        below = [-5e-324 if x == 0 and math.copysign(1, x) < 0 else x for x in args]
        at_zero: Mpf = self._answer(index, args)
        beside: Mpf = self._answer(index, below)
        numbers = all(isinstance(y, mpmath.mpf | float | int | Fraction) for y in (at_zero, beside))
        crosses = numbers and ((at_zero > 0 > beside) or (at_zero < 0 < beside))
        return SKIP if crosses else at_zero

    def value(self, index: int, *args: Mpf) -> Answer:
        return self._answer(index, [x if isinstance(x, int) else float(x) for x in args], args)

    def _answer(self, index: int, args: Sequence[float], exact: Sequence[Mpf] = ()) -> Answer:
        """Cancellation can fake a pole, as in log(1 - tanh(100)), so more precision is tried."""
        expected = any(x == 0 or math.isinf(x) or x in self.declared.breaks for x in args)
        at_a_limit = all(x == 0 or math.isinf(x) for x in args)
        spare = _spare_bits(args)
        while True:
            results = self._evaluate(args, spare, exact)
            answer: Mpf = SKIP if results is None else results[index]
            failed = results is None or _is_computed_special(answer)
            if not failed:
                return _exact_if_short(answer) if at_a_limit else answer
            if expected:
                return answer if answer is not SKIP and mpmath.isinf(answer) else SKIP
            spare = 3 * (mpmath.mp.prec + spare) + spare
            if spare > _LAST_RETRY_BITS:
                return SKIP

    def _evaluate(
        self, args: Sequence[float], spare_bits: int, exact: Sequence[Mpf] = ()
    ) -> list[Answer] | None:
        """All results, or None where the function raises as mpmath does at a pole."""
        given = exact or [x if isinstance(x, int) else mpmath.mpf(x) for x in args]
        second_attempt = mpmath.mp.prec > _ORDINARY_BITS or spare_bits > _spare_bits(args)
        precision = mpmath.mp.prec + spare_bits
        try:
            with mpmath.workprec(precision), redirect_stdout(sys.stderr):
                returned, saw_zero = within_budget(self.python, *given)
                precision_kept = mpmath.mp.prec == precision
        except TooLarge:
            return [SKIP] * self.count
        except TooSlow:
            if second_attempt:
                raise NoConvergence from None
            reason = f"made over {MAX_CALLS:,} calls; declare that case, or narrow --range"
            raise self._mistake(args, reason) from None
        except (Exception, SystemExit) as error:
            if isinstance(error, _CANNOT_ANSWER) or not all(map(math.isfinite, args)):
                return None
            if isinstance(error, NoConvergence):
                raise
            raise self._mistake(args, f"raised {describe(error, [self.path])}") from None
        if not precision_kept:
            raise self._mistake(args, "sets mpmath's precision; leave that to ulpcheck")
        results = self._results(returned, args, computed=True)
        # A term that cancels whole leaves no noise, so two precisions would agree without it.
        looks_sound = any(isinstance(y, mpmath.mpf) and mpmath.isnormal(y) for y in results)
        if saw_zero and looks_sound and spare_bits < _spare_bits(args) + _LOST_TERM_BITS:
            return self._evaluate(args, _spare_bits(args) + _LOST_TERM_BITS, exact)
        # An argument handed straight back is exact.
        return [next((x for x, y in zip(args, given, strict=True) if y is r), r) for r in results]

    def _results(
        self, returned: Any, args: Sequence[float], computed: bool = False
    ) -> list[Answer]:
        # One declared answer, such as NaN, may stand for every result.
        copies = 1 if computed else self.count
        parts = returned if isinstance(returned, tuple | list) else [returned] * copies
        self.count = self.count or len(parts)
        if len(parts) != self.count or not parts:
            raise self._mistake(args, f"gave {len(parts)} results, not {self.count or 'any'}")
        return [self._checked(part, args, computed) for part in parts]

    def _checked(self, part: Any, args: Sequence[float], computed: bool) -> Answer:
        if isinstance(part, mpmath.mpc):
            return math.nan
        if computed and isinstance(part, float) and part != 0 and math.isfinite(part):
            raise self._mistake(
                args,
                f"returned the Python float {part!r}, which has only 53 bits; use mpmath's "
                "functions (mpmath.sin, not math.sin), or an int or a Fraction for an exact value",
            )
        if part is mpmath.nan and all(map(math.isfinite, args)):
            return math.nan
        if isinstance(part, mpmath.mpf | float | int | Fraction | Near | Either) or part is SKIP:
            return part
        if hasattr(part, "_mpf_"):  # A constant, such as mpmath.pi.
            return +part
        raise self._mistake(args, f"returned {part!r}; return an mpf, an int or a Fraction")

    def _mistake(self, args: Sequence[float], what: str) -> UsageError:
        return UsageError(f"{self.path}: {self.name}({', '.join(map(repr, args))}) {what}")


def _is_computed_special(answer: Answer) -> bool:
    return isinstance(answer, mpmath.mpf) and not mpmath.isfinite(answer)


def _exact_if_short(answer: Answer) -> Answer:
    """At zero or infinity no small term is left to hide, so a 1 or a 0.5 there is exactly that."""
    if not isinstance(answer, mpmath.mpf) or not answer:
        return answer
    _, _, exponent, length = answer._mpf_
    return float(answer) if length <= 24 and abs(exponent) < 100 else answer


def _spare_bits(args: Sequence[float]) -> int:
    """Enough to see x^4 beside 1 for a tiny x, and 1 beside x^2 for a large one.

    Without them, every precision drops the same term of (exp(x) - 1 - x) / x^2, and all agree.
    """
    exponents = [0, *(math.frexp(x)[1] for x in args)]
    return 2 * max(exponents) - 4 * min(exponents)
