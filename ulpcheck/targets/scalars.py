"""Python callables that take one input at a time: plain functions, `math`'s and numba's."""

import ctypes
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ulpcheck.errors import RunError
from ulpcheck.float_environment import LIBM
from ulpcheck.formats import F64, Bits, Format, IntFormat, Signature
from ulpcheck.targets.arrays import split_results, wrong_type
from ulpcheck.targets.model import BlockMap


def scalar_map(call: Callable[..., Any], signature: Signature) -> BlockMap:
    """f64 and integers are passed as Python's numbers, and narrower floats as NumPy's."""

    def run(start: int, args: Sequence[Bits], results: Sequence[Bits]) -> None:
        columns = list(map(_numbers, args, signature.args))
        with np.errstate(all="ignore"):
            returned = list(map(call, *columns))
            if len(results) == 1:
                parts: Any = [returned]
            else:
                parts = zip(*(split_results(row, len(results)) for row in returned), strict=True)
            for part, fmt, result in zip(parts, signature.results, results, strict=True):
                result[:] = _patterns(part, fmt)

    return run


def _numbers(bits: Bits, fmt: Format) -> list[Any]:
    values = bits.view(fmt.native)
    numbers: list[Any] = values.tolist() if fmt == F64 or fmt.native.kind in "iu" else [*values]
    return numbers


def _patterns(numbers: Sequence[Any], fmt: Format) -> Bits:
    """Python's own numbers have no width, so one is taken if the format holds it exactly."""
    is_whole = fmt.native.kind in "iu"  # Fixed point and bare patterns too.
    plain = {int, bool, np.bool_} if is_whole else {float}
    kinds = set(map(type, numbers)) - {fmt.native.type}
    if stray := kinds - plain:
        raise wrong_type(min(kind.__name__ for kind in stray), fmt)
    if kinds and is_whole:
        held = np.iinfo(fmt.native)
        for number in map(int, numbers):
            if not held.min <= number <= held.max:
                raise wrong_type(f"the int {number}", fmt)
    values = np.array(numbers, fmt.native)
    if kinds and not is_whole and fmt != F64:
        exact = np.array(numbers, np.float64)
        kept = values.astype(np.float64)
        changed = (kept != exact) & ~(np.isnan(exact) & np.isnan(kept))
        if changed.any():
            raise wrong_type(f"the float64 {float(exact[changed][0])!r}", fmt)
    return values.view(fmt.dtype)


def without_math_errors(call: Callable[..., Any]) -> Callable[..., Any]:
    """A function of `math`, giving the NaN or infinity that its exception stands for.

    An exception does not say which infinity, nor tell a pole from a domain error. The C function
    of the same name does.
    """
    in_c = getattr(LIBM, "tgamma" if call.__name__ == "gamma" else call.__name__, None)
    if in_c is None:
        return call
    special = ctypes.cast(in_c, ctypes.CFUNCTYPE(ctypes.c_double))

    def total(*args: Any) -> Any:
        try:
            return call(*args)
        except (ValueError, OverflowError) as error:
            value = special(*(ctypes.c_double(x) if isinstance(x, float) else x for x in args))
            if math.isfinite(value):
                return math.nan if isinstance(error, ValueError) else math.copysign(math.inf, value)
            return value

    return total


def numba_map(function: Any, signature: Signature, *, required: bool) -> BlockMap | None:
    """A compiled loop over a numba function; None if it takes no scalars, unless `required`."""
    import numba
    from numba.core.errors import NumbaError, NumbaNotImplementedError

    ins = [f"arg{n}" for n in range(len(signature.args))]
    outs = [f"result{n}" for n in range(len(signature.results))]
    scope: dict[str, Any] = {"function": function}
    exec(
        f"def one({', '.join(ins)}):\n"
        f"    return function({', '.join(ins)})\n"
        f"def loop({', '.join(ins + outs)}):\n"
        f"    for i in range(len(arg0)):\n"
        f"        {'[i], '.join(outs)}[i] = function({'[i], '.join(ins)}[i])\n",
        scope,
    )
    try:
        kinds = tuple(numba.from_dtype(fmt.native) for fmt in signature.args)
        returned = numba.njit(kinds)(scope["one"]).nopython_signatures[0].return_type
    except (NumbaError, NumbaNotImplementedError, NotImplementedError) as error:
        if required:
            raise RunError(f"numba cannot compile the routine for {signature}:\n{error}") from None
        return None
    several = isinstance(returned, numba.types.BaseTuple) and len(outs) > 1
    parts = split_results(tuple(returned) if several else returned, len(outs))
    for part, fmt in zip(parts, signature.results, strict=True):
        is_truth = part == numba.types.boolean and isinstance(fmt, IntFormat)
        if str(numba.types.unliteral(part)) != fmt.native.name and not is_truth:
            raise wrong_type(str(part), fmt)
    loop = numba.njit(scope["loop"])
    formats = (*signature.args, *signature.results)

    def run(start: int, args: Sequence[Bits], results: Sequence[Bits]) -> None:
        arrays = zip((*args, *results), formats, strict=True)
        loop(*(array.view(fmt.native) for array, fmt in arrays))

    return run
