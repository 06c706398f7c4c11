"""The error that Vulkan and WGSL allow a function whose accuracy is *inherited from* an expression.

The expression is run on intervals, in which each operation may use all of its own allowance. The
limit is the distance from the exact value to the farther end, as Vulkan defines it. One text serves
the exact judge and the compiled one.

The ends are doubles, and so is the exact value, which is the expression without its errors. A
double has 29 bits more than an f32, so the limit is known to about 2^-26 of itself.
"""

import ast
import math
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from ulpcheck.formats import F16, F32, FloatFormat
from ulpcheck.language import (
    bits,
    ceil,
    copysign,
    exp64,
    f64,
    floor,
    fma,
    from_bits,
    helper,
    horner,
    log64,
    sqrt,
    trunc,
)
from ulpcheck.screen.formulas.doubledouble import two_sum
from ulpcheck.screen.formulas.model import Kernel

EXPRESSIONS = {
    "acos": "atan2(sqrt(1 - x * x), x)",
    "acosh": "log(x + sqrt(x * x - 1))",
    "asin": "atan2(x, sqrt(1 - x * x))",
    "asinh": "log(x + sqrt(x * x + 1))",
    "atanh": "log((1 + x) / (1 - x)) * 0.5",
    "cosh": "(exp(x) + exp(-x)) * 0.5",
    "fma": "x * y + z",
    "fmod": "x - y * trunc(x / y)",
    "pow": "exp2(y * log2(x))",
    "sinh": "(exp(x) - exp(-x)) * 0.5",
    "sqrt": "1 / inversesqrt(x)",
    "tan": "sin(x) / cos(x)",
    "tanh": "sinh(x) / cosh(x)",
}


class Allowances(NamedTuple):
    """The limits of the operations that others inherit from. Both sources give the same."""

    exp: int  # In ULP, and 2|x| more.
    log_near_one: int  # An absolute 2 to this power, on [0.5, 2].
    circle: int  # The same for sin and cos, on [-pi, pi].
    atan: int  # This and the rest are in ULP.
    log: int = 3
    div: float = 2.5
    rsqrt: int = 2


ALLOWANCES = {F32: Allowances(3, -21, -11, 4096), F16: Allowances(1, -7, -7, 5)}

# The least permitted value, the exact one and the greatest. All are NaN if any result is permitted.
Range: TypeAlias = tuple[f64, f64, f64]

_MARGIN = 1 + 2.0**-24  # So that an end of the range passes, however the doubles were rounded.
_LN2 = math.log(2)
# Taylor's series in the square. On [-pi, pi] and [0, tan(pi/16)], the next term is below 2^-60.
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(15, -1, -1))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(16, -1, -1))
_ARCTANGENT = tuple((-1) ** n / (2 * n + 1) for n in range(12, -1, -1))
_OPERATORS = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide"}


@helper
def _angle(y: f64, x: f64) -> f64:
    """atan2, away from the origin. The tangent is that of an angle up to pi/4, halved twice."""
    tangent = min(abs(x), abs(y)) / max(abs(x), abs(y))
    for _ in range(2):
        tangent = tangent / (1 + sqrt(1 + tangent * tangent))
    angle = 4 * tangent * horner(tangent * tangent, _ARCTANGENT)
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    return copysign(math.pi - angle if x < 0 else angle, y)


@helper
def _negative(a: Range) -> Range:
    return -a[2], -a[1], -a[0]


@helper
def _truncated(a: Range) -> Range:
    return trunc(a[0]), trunc(a[1]), trunc(a[2])


@helper
def _hull(corners: tuple[f64, ...], exact: f64) -> Range:
    return min(corners), exact, max(corners)


@cache
def _operations(fmt: FloatFormat) -> dict[str, Kernel]:
    allowed, largest, normal = ALLOWANCES[fmt], fmt.largest, fmt.least_normal
    spacing, nan, zero = 2.0**-fmt.fraction_bits, f64(math.nan), f64(0.0)

    @helper
    def gap(size: f64) -> f64:
        """From one float to the next, in the binade of `size`."""
        return max(from_bits(bits(size) & 0x7FF0000000000000), f64(normal)) * spacing

    @helper
    def ulp(a: Range) -> f64:
        """The largest within a range. At a power of two, it is the gap below."""
        return gap(max(abs(a[0]), abs(a[2])) * (1 - 2.0**-53))

    @helper
    def widened(a: Range, error: f64) -> Range:
        """A subnormal may be flushed to zero, and after an overflow anything goes."""
        low, high = a[0] - error, a[2] + error
        if not (-largest <= low and high <= largest and a[1] == a[1]):
            return nan, nan, nan
        low = f64(0.0) if 0 < low < normal else low
        high = f64(0.0) if -normal < high < 0 else high
        return low, a[1], high

    @helper
    def round_up(value: f64, rest: f64) -> f64:
        """The least float that is not below value + rest, where the rest is far the smaller."""
        value = value + abs(value) * 2.0**-52 if rest > 0 else value
        return ceil(value / gap(value)) * gap(value)

    @helper
    def add(a: Range, b: Range) -> Range:
        (low, low_rest), (high, high_rest) = two_sum(-a[0], -b[0]), two_sum(a[2], b[2])
        return widened((-round_up(low, low_rest), a[1] + b[1], round_up(high, high_rest)), zero)

    @helper
    def subtract(a: Range, b: Range) -> Range:
        return add(a, _negative(b))

    @helper
    def multiply(a: Range, b: Range) -> Range:
        corners = tuple(a[i] * b[j] for i, j in ((0, 0), (0, 2), (2, 0), (2, 2)))
        low, exact, high = _hull(corners, a[1] * b[1])
        return widened((floor(low / gap(low)) * gap(low), exact, round_up(high, zero)), zero)

    @helper
    def divide(a: Range, b: Range) -> Range:
        least, most = (b[0], b[2]) if b[0] > 0 else (-b[2], -b[0])
        corners = tuple(a[i] / b[j] for i, j in ((0, 0), (0, 2), (2, 0), (2, 2)))
        quotient = _hull(corners, a[1] / b[1])
        has_limit = normal <= least and most <= 1 / normal
        return widened(quotient, allowed.div * ulp(quotient) if has_limit else nan)

    @helper
    def inversesqrt(a: Range) -> Range:
        """A subnormal may be read as zero, which is a pole here and for the logarithm."""
        root = 1 / sqrt(a[2]), 1 / sqrt(a[1]), 1 / sqrt(a[0])
        return widened(root, allowed.rsqrt * ulp(root) if a[0] >= normal else nan)

    def exponential(ln_base: float) -> Kernel:
        @helper
        def power(a: Range) -> Range:
            value = exp64(a[0] * ln_base), exp64(a[1] * ln_base), exp64(a[2] * ln_base)
            return widened(value, (allowed.exp + 2 * max(abs(a[0]), abs(a[2]))) * ulp(value))

        return power

    def logarithm(ln_base: float) -> Kernel:
        @helper
        def log(a: Range) -> Range:
            value = log64(a[0]) / ln_base, log64(a[1]) / ln_base, log64(a[2]) / ln_base
            near = f64(2.0**allowed.log_near_one) if a[0] <= 2 and a[2] >= 0.5 else f64(0.0)
            far = allowed.log * ulp(value) if a[0] < 0.5 or a[2] > 2 else f64(0.0)
            return widened(value, max(near, far) if a[0] >= normal else nan)

        return log

    def circular(series: tuple[float, ...], is_odd: bool) -> Kernel:
        @helper
        def wave(a: Range) -> Range:
            """Of an argument, whose range is a point."""
            value = horner(a[1] * a[1], series) * (a[1] if is_odd else f64(1.0))
            error = f64(2.0**allowed.circle) if abs(a[1]) <= math.pi else nan
            return widened((value, value, value), error)

        return wave

    @helper
    def atan2(a: Range, b: Range) -> Range:
        """One of the ranges is positive, so the angle is monotonic along each side of the box."""
        corners = tuple(_angle(a[i], b[j]) for i, j in ((0, 0), (0, 2), (2, 0), (2, 2)))
        angle = _hull(corners, _angle(a[1], b[1]))
        return widened(angle, allowed.atan * ulp(angle) + 0 * (a[1] + b[1]))

    return {
        "add": add,
        "subtract": subtract,
        "multiply": multiply,
        "divide": divide,
        "negative": _negative,
        "trunc": _truncated,
        "inversesqrt": inversesqrt,
        "exp": exponential(1.0),
        "exp2": exponential(_LN2),
        "log": logarithm(1.0),
        "log2": logarithm(_LN2),
        "sin": circular(_SINE, True),
        "cos": circular(_COSINE, False),
        "atan2": atan2,
    }


def _evaluator(node: ast.expr, fmt: FloatFormat) -> Kernel:
    """A helper that gives an expression's range, from those of x, y and z."""
    match node:
        case ast.Constant(int() | float() as number):

            @helper
            def constant(args: Any) -> Range:
                return f64(number), f64(number), f64(number)

            return constant
        case ast.Name(letter):
            place = "xyz".index(letter)

            @helper
            def argument(args: Any) -> Any:
                return args[place]

            return argument
        case ast.UnaryOp(ast.USub(), operand):
            name, operands = "negative", [operand]
        case ast.BinOp(left, operator, right):
            name, operands = _OPERATORS[type(operator)], [left, right]
        case _:
            assert isinstance(node, ast.Call)
            name, operands = ast.unparse(node.func), node.args
    parts, is_inherited = tuple(_evaluator(each, fmt) for each in operands), name in EXPRESSIONS
    operation = _range_of(name, fmt) if is_inherited else _operations(fmt)[name]

    @helper
    def apply(args: Any) -> Any:
        ranges = tuple(part(args) for part in parts)
        return operation(ranges) if is_inherited else operation(*ranges)

    return apply


def _range_of(function: str, fmt: FloatFormat) -> Kernel:
    return _evaluator(ast.parse(EXPRESSIONS[function], mode="eval").body, fmt)


@cache
def inherited_error(function: str, fmt: FloatFormat) -> Kernel:
    """A helper that gives the absolute limit at an input, or NaN where any result is permitted."""
    evaluate, is_remainder = _range_of(function, fmt), function == "fmod"

    @helper
    def error_at(args: tuple[f64, ...]) -> f64:
        low, exact, high = evaluate(tuple((x, x, x) for x in args))
        if is_remainder:  # A quotient in doubles may round up to a whole number.
            exact = fma(-args[1], trunc(args[0] / args[1]), args[0])
            exact = exact + copysign(args[1], args[0]) if exact * args[0] < 0 else exact
        return f64(max(exact - low, high - exact) * _MARGIN + abs(exact) * 2.0**-50)

    return error_at
