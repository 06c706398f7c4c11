"""A function's sampler as CUDA text. Its NumPy code runs once, on arrays that note each operation.

NumPy itself says what type each result has. Samplers use only correctly rounded operations, so
without contraction the text gives the same bits.
"""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from ulpcheck.formats import F32, F64, FloatFormat, Format, IntFormat, Signature
from ulpcheck.functions.model import Sampler

_WHOLE = {1: "char", 2: "short", 4: "int", 8: "long long"}
_COMPARISONS = {
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
}
_OF_FLOATS = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "negative": "-{0}",
    "absolute": "fabs({0})",
    "floor": "floor({0})",
    "rint": "rint({0})",
    "copysign": "copysign({0}, {1})",
    "sign": "{0} > 0 ? 1 : {0} < 0 ? -1 : fabs({0})",
    "minimum": "{0} < {1} || {0} != {0} ? {0} : {1}",
    "maximum": "{0} > {1} || {0} != {0} ? {0} : {1}",
}
# Integers wrap, division rounds down, and a long shift leaves only the sign.
_OF_INTEGERS = {
    "add": "u64({0}) + u64({1})",
    "subtract": "u64({0}) - u64({1})",
    "multiply": "u64({0}) * u64({1})",
    "negative": "0 - u64({0})",
    "floor_divide": "!{1} ? 0 : {1} < 1 && {1} + 1 == 0 ? 0 - u64({0}) "
    ": {0} / {1} - ({0} % {1} && ({0} < 0) != ({1} < 0))",
    "remainder": "!{1} || ({1} < 1 && {1} + 1 == 0) ? 0 "
    ": {0} % {1} + ({0} % {1} && ({0} < 0) != ({1} < 0) ? {1} : 0)",
    "left_shift": "u64({1}) < 8 * sizeof {0} ? u64({0}) << {1} : 0",
    "right_shift": "u64({1}) < 8 * sizeof {0} ? {0} >> {1} : 0 - ({0} < 0)",
    "bitwise_and": "{0} & {1}",
    "bitwise_or": "{0} | {1}",
    "bitwise_xor": "{0} ^ {1}",
    "invert": "~{0}",
    "minimum": "{0} < {1} ? {0} : {1}",
    "maximum": "{0} > {1} ? {0} : {1}",
}


def c_type(dtype: np.dtype[Any]) -> str:
    if dtype.kind in "iu":
        return f"{'signed' if dtype.kind == 'i' else 'unsigned'} {_WHOLE[dtype.itemsize]}"
    return {"bool": "bool", "float32": "float", "float64": "double"}[dtype.name]


class _Traced(NDArrayOperatorsMixin):
    """One variable of the text, which stands for an array with an item for each draw."""

    def __init__(self, lines: list[str], dtype: DTypeLike, text: str) -> None:
        self.lines, self.dtype, self.name = lines, np.dtype(dtype), f"v{len(lines)}"
        lines.append(f"const {c_type(self.dtype)} {self.name} = {text};")

    def __bool__(self) -> bool:
        raise TypeError("a sampler may not branch on its draws")

    def _as(self, value: Any, dtype: DTypeLike) -> str:
        """The name of a variable or a constant, converted to this type."""
        if isinstance(value, _Traced):
            return value.name if value.dtype == dtype else value.astype(dtype).name
        constant = np.array(value, dtype)
        word = constant.view(f"u{constant.itemsize}")
        return _Traced(self.lines, word.dtype, f"{word.item()}ull").view(dtype).name

    def astype(self, dtype: DTypeLike, copy: bool = True) -> "_Traced":
        return _Traced(self.lines, dtype, self.name)

    def view(self, dtype: DTypeLike) -> "_Traced":
        return _Traced(self.lines, dtype, f"same_bits<{c_type(np.dtype(dtype))}>({self.name})")

    def clip(self: Any, low: Any, high: Any) -> Any:
        return np.minimum(np.maximum(self, low), high)

    def round(self) -> Any:
        return np.rint(self)

    def __setitem__(self: Any, chosen: Any, values: Any) -> None:
        self.name = np.where(chosen, values.astype(self.dtype), self).name

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        name, stand_ins = ufunc.__name__, list(map(_stand_in, args))
        if method != "__call__" or options:
            return NotImplemented
        if name == "frexp":
            exponent: Any = _Traced(self.lines, np.int32, f"exponent_of({self.name})")
            return np.ldexp(args[0], -exponent), exponent
        dtype = ufunc(*stand_ins).dtype
        if name == "power" and args[1] in range(2, 3):
            return self * self
        if name == "floor_divide" and dtype.kind == "f" and args[1] in range(1, 2):
            return np.floor(self)
        if name == "ldexp":
            text = f"ldexp({self._as(args[0], dtype)}, {self._as(args[1], np.int32)})"
        elif name in _COMPARISONS:
            common = np.result_type(*stand_ins)
            text = f" {_COMPARISONS[name]} ".join(self._as(arg, common) for arg in args)
        else:
            template = (_OF_FLOATS if dtype.kind == "f" else _OF_INTEGERS)[name]
            template = "!{0}" if (name, dtype.kind) == ("invert", "b") else template
            text = template.format(*(self._as(arg, dtype) for arg in args))
        return _Traced(self.lines, dtype, text)

    def __array_function__(
        self, function: Callable[..., Any], types: Any, args: Any, _: Any
    ) -> Any:
        # Every recipe runs on every draw, and the mask of those that it makes picks its results.
        if function in (np.flatnonzero, np.take):
            return args[0]
        if function is np.where:
            dtype = np.where(*map(_stand_in, args)).dtype
            names = self._as(args[0], bool), self._as(args[1], dtype), self._as(args[2], dtype)
            return _Traced(self.lines, dtype, "{} ? {} : {}".format(*names))
        return NotImplemented


def _stand_in(value: Any) -> Any:
    return np.ones(1, value.dtype) if isinstance(value, _Traced) else value


class _TracedFloat(FloatFormat):
    def encode(self, values: Any) -> Any:
        return values.astype(np.float64).astype(self.native).view(self.dtype)


def _for_tracing(fmt: Format) -> Format:
    if isinstance(fmt, IntFormat):
        return fmt
    if fmt not in (F32, F64):
        raise TypeError(f"C has no type for {fmt.name}")
    return _TracedFloat(**{field.name: getattr(fmt, field.name) for field in fields(fmt)})


def traced(sampler: Sampler, signature: Signature, words: Sequence[str]) -> str | None:
    """Statements that set column0[i], column1[i], ..., given the text of each random word.

    None if the sampler needs an operation or a format that has no text here.
    """
    lines: list[str] = []
    rows: Any = np.empty(len(words), object)
    for row, text in enumerate(words):
        rows[row] = _Traced(lines, np.uint64, text)
    try:
        formats = tuple(map(_for_tracing, signature.args))
        columns: Sequence[Any] = sampler(Signature(formats, signature.results), rows)
        lines += [f"column{place}[i] = {own.name};" for place, own in enumerate(columns)]
    except (TypeError, KeyError, AttributeError):
        return None
    return "\n".join(lines)
