"""A user's definition on complex numbers, as one on their parts."""

import inspect
from collections.abc import Callable
from typing import Any

import mpmath

from ulpcheck.errors import UsageError
from ulpcheck.functions.user import declared_of
from ulpcheck.user_code import signature_of

_MARKS = ("complex", "mpc", "_Mpc")  # The last is mpc on balls.


def _is_complex(annotation: Any) -> bool:
    return str(getattr(annotation, "__name__", annotation)).rpartition(".")[2] in _MARKS


def complex_sides(python: Callable[..., Any], name: str) -> tuple[int, bool]:
    """How many complex arguments it has, and whether its result is complex.

    That of complex arguments is, unless it is annotated as something else.
    """
    try:
        signature = signature_of(python)
    except ValueError:
        return 0, False
    marks = [
        _is_complex(p.annotation)
        for p in signature.parameters.values()
        if p.default is p.empty and p.kind < p.VAR_POSITIONAL
    ]
    if any(marks) and not all(marks):
        raise UsageError(
            f"{name} has both real and complex arguments; annotate them all as complex, or take "
            "each part as a real argument and build the value with mpmath.mpc(x, y)"
        )
    returned = signature.return_annotation
    return sum(marks), _is_complex(returned) or (any(marks) and returned is signature.empty)


def on_parts(
    python: Callable[..., Any], sides: tuple[int, bool], library: Any = mpmath
) -> Callable[..., Any]:
    """`library` is mpmath, or what stands for it."""
    count, gives_complex = sides
    if not any(sides):
        return python

    def apply(*args: Any) -> Any:
        pairs = (library.mpc(*args[at : at + 2]) for at in range(0, 2 * count, 2))
        value = python(*(pairs if count else args))
        if not gives_complex:
            return value
        value = library.mpmathify(value)
        return value.real.real, value.imag.real  # A traced part then checks that it is real.

    place = inspect.Parameter.POSITIONAL_ONLY
    parts = [inspect.Parameter(f"part{at}", place) for at in range(2 * count)]
    apply.__doc__ = python.__doc__
    vars(apply)["__signature__"] = inspect.Signature(parts) if count else signature_of(python)
    vars(apply)["ulpcheck_declared"] = declared_of(python)
    return apply
