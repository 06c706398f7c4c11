"""Published limits that hold on a range, are absolute, or grow with the argument.

Their origins are those in published.toml. An input that no zone holds has no limit.
"""

import math
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context, Decimal

from msgspec.structs import replace

from ulpcheck.formats import F16, F32, F64, FloatFormat, Signature
from ulpcheck.functions.exactness import float_format
from ulpcheck.functions.model import SHADERS, Dialect
from ulpcheck.judge.inherited import ALLOWANCES, EXPRESSIONS
from ulpcheck.options.zones import ArgumentRange, Zone


@dataclass(frozen=True)
class Clause:
    zones: tuple[Zone, ...]
    text: str  # The limit in words.
    caveat: str = ""  # What a reader of the verdict must also know.
    order: int | None = None  # The only first argument for which there is a limit.


def _power(exponent: str, strict: bool = False) -> str:
    """2^exponent to 40 digits. If `strict`, the decimal just under it, as limits are inclusive."""
    digits = Context(prec=40, rounding=ROUND_FLOOR)
    value = digits.power(2, Decimal(exponent))
    return str(digits.next_minus(value) if strict else value)


def _circle(exponent: str) -> Clause:
    zone = Zone("absolute", _power(exponent), spans=(ArgumentRange(0, -math.pi, math.pi),))
    return Clause((zone,), f"an absolute 2^{exponent} on [-pi, pi]", "no limit outside [-pi, pi]")


def _logarithm(outside: Zone, unit: str, exponent: str, strict: bool = False) -> Clause:
    near_one = Zone("absolute", _power(exponent, strict), spans=(ArgumentRange(0, 0.5, 2),))
    text = f"an absolute 2^{exponent} on [0.5, 2] and {outside.limit} {unit} elsewhere"
    return Clause((near_one, outside), text)


def _second_within(exponent: int) -> ArgumentRange:
    return ArgumentRange(1, 2.0**-exponent, 2.0**exponent, magnitude=True)


def _division(zone: Zone, unit: str, exponent: int, zero: bool = False) -> Clause:
    spans = [_second_within(exponent), *[ArgumentRange(1, 0, 0)] * zero]
    zones = tuple(Zone(zone.measure, zone.limit, spans=(span,)) for span in spans)
    where = f"for a divisor of size 2^-{exponent} to 2^{exponent}"
    return Clause(zones, f"{zone.limit} {unit} {where}", "no limit for other divisors")


def _cuda(fmt: FloatFormat) -> dict[str, Clause]:
    if fmt not in (F32, F64):
        return {}
    steps, absolute = ("9", "2.2e-6") if fmt == F32 else ("7", "5e-12")
    far = Zone("absolute", absolute, spans=(ArgumentRange(0, low=8, magnitude=True),))
    text = f"{steps} steps for |x| < 8 and an absolute {absolute} beyond"
    clauses = dict.fromkeys(("j0", "j1", "y0", "y1"), Clause((far, Zone("steps", steps)), text))

    at_128 = Zone("absolute", absolute, spans=(ArgumentRange(0, 128, 128),))
    clauses["jn"] = Clause((at_128,), f"an absolute {absolute} for n = 128", order=128)

    if fmt == F32:
        far = Zone(
            "absolute", absolute, spans=(ArgumentRange(1, low=1, magnitude=True, relative=True),)
        )
        # For a whole n, the floor of 2.5 + 2.5 n is the ceiling of 2 + 2.5 n.
        text = f"ceil(2 + 2.5 n) steps for |x| < n and an absolute {absolute} beyond"
        clauses["yn"] = Clause((far, Zone("steps", "2.5", "2.5")), text)
    else:
        near = Zone("none", spans=(ArgumentRange(1, high=1.5, magnitude=True, relative=True),))
        text = f"an absolute {absolute} for |x| > 1.5 n"
        clauses["yn"] = Clause((near, Zone("absolute", absolute)), text, "no limit for smaller |x|")

    steps, low, high = ("6", -10.001, -2.264) if fmt == F32 else ("4", -23.0001, -2.2637)
    zones = Zone("none", spans=(ArgumentRange(0, low, high),)), Zone("steps", steps)
    text = f"{steps} steps outside [{low}, {high}]"
    clauses["lgamma"] = Clause(zones, text, f"no limit on [{low}, {high}]")
    return clauses


def _inherited(function: str, fmt: FloatFormat, least: str = "0", *spans: ArgumentRange) -> Clause:
    """Outside these spans of x, some part of the expression is sure to have no limit."""
    below_one, finite_exp = 1 - 2.0**-fmt.precision, math.log(fmt.largest)
    domain = {
        **dict.fromkeys(
            ("acos", "asin", "atanh"), ArgumentRange(0, high=below_one, magnitude=True)
        ),
        **dict.fromkeys(
            ("cosh", "sinh", "tanh"), ArgumentRange(0, high=finite_exp, magnitude=True)
        ),
        **dict.fromkeys(("pow", "sqrt"), ArgumentRange(0, low=fmt.least_normal)),
        "acosh": ArgumentRange(0, 1 + 2.0**-fmt.fraction_bits, math.sqrt(fmt.largest)),
        "asinh": ArgumentRange(0, high=math.sqrt(fmt.largest), magnitude=True),
        "fmod": _second_within(-fmt.emin),
        "tan": ArgumentRange(0, -math.pi, math.pi),
    }.get(function, ArgumentRange())
    zone = Zone("absolute", least, spans=(domain, *spans), inherits=function)
    text = f"an absolute {least} or " * (least != "0") + f"the error of {EXPRESSIONS[function]}"
    return Clause((zone,), text, "no limit where a part of that has none, or may overflow")


def _shader(fmt: FloatFormat, strict: bool) -> dict[str, Clause]:
    """What Vulkan and WGSL share. Vulkan's absolute limit on a logarithm is `strict`."""
    allowed = ALLOWANCES[fmt]
    exponential = Clause((Zone("ulp", str(allowed.exp), "2"),), f"{allowed.exp} + 2|x| ULP")
    logarithm = _logarithm(Zone("ulp", str(allowed.log)), "ULP", str(allowed.log_near_one), strict)
    return {
        **{function: _inherited(function, fmt) for function in EXPRESSIONS},
        **dict.fromkeys(("exp", "exp2"), exponential),
        **dict.fromkeys(("log", "log2"), logarithm),
        **dict.fromkeys(("sin", "cos"), _circle(str(allowed.circle))),
        **dict.fromkeys(("atan", "atan2"), _in_ulps(allowed.atan)),
        "rsqrt": _in_ulps(allowed.rsqrt),
    }


def _in_ulps(limit: int) -> Clause:
    return Clause((Zone("ulp", str(limit)),), f"{limit} ULP")


def _vulkan(fmt: FloatFormat) -> dict[str, Clause]:
    if fmt not in (F16, F32):
        return {}
    division = _division(Zone("ulp", str(ALLOWANCES[fmt].div)), "ULP", -fmt.emin, zero=True)
    return _shader(fmt, strict=True) | {"div": division}


def _wgsl(fmt: FloatFormat) -> dict[str, Clause]:
    if fmt not in (F16, F32):
        return {}
    clauses = _shader(fmt, strict=False)
    clauses["div"] = _division(Zone("ulp", str(ALLOWANCES[fmt].div)), "ULP", -fmt.emin)

    normal = ArgumentRange(0, 2.0**fmt.emin, fmt.largest, magnitude=True)
    ulp = str(ALLOWANCES[fmt].atan)
    clauses["atan2"] = Clause(
        (Zone("ulp", ulp, spans=(normal, _second_within(-fmt.emin))),),
        f"{ulp} ULP for a normal y and an x of size 2^{fmt.emin} to 2^{-fmt.emin}",
        "no limit for other arguments",
    )
    clauses["frexp"] = Clause(
        tuple(Zone("neighbour", spans=(span,)) for span in (normal, ArgumentRange(0, 0, 0))),
        "the exact result for a zero or normal x",
        "no limit for other arguments",
    )

    asin, acos = ("6.81e-5", "6.77e-5") if fmt == F32 else ("3.91e-3", "3.91e-3")
    # x is an argument of atan2 in both, and that has a limit only for normal ones.
    clauses["asin"] = _inherited("asin", fmt, asin, normal)
    clauses["acos"] = _inherited("acos", fmt, acos, normal)
    clauses["tanh"] = _inherited("tanh", fmt, "1e-5")
    return clauses


CLAUSES = {"cuda": _cuda, "vulkan": _vulkan, "wgsl": _wgsl}

# CUDA's fast intrinsics have limits of their own. None stands for one that cannot be held.
CUDA_INTRINSICS: dict[str, Clause | None] = {
    "__fdividef": _division(Zone("steps", "2"), "steps", 126),
    "htanh_approx": Clause((Zone("steps", "1"),), "1 step"),
    "__frsqrt_rn": Clause((Zone("steps", "0"),), "correct rounding"),
    "__expf": Clause((Zone("steps", "2", "1.173"),), "2 + floor(1.173|x|) steps"),
    "__exp10f": Clause((Zone("steps", "2", "2.97"),), "2 + floor(2.97|x|) steps"),
    "__logf": _logarithm(Zone("steps", "3"), "steps", "-21.41"),
    "__log2f": _logarithm(Zone("steps", "2"), "steps", "-22"),
    "__log10f": _logarithm(Zone("steps", "3"), "steps", "-24"),
    "__sinf": _circle("-21.41"),
    # Editions of the guide give the cosine 2^-21.19 or 2^-21.41; this is the wider.
    "__cosf": _circle("-21.19"),
    **dict.fromkeys(("__sincosf", "__tanf", "__powf", "__tanhf")),
}

_HALF_CIRCLE = Zone("ulp", "8192", spans=(ArgumentRange(0, high=2.0**16, magnitude=True),))
_HALF_FLUSHES = "it may flush subnormals, so give --ftz"


def opencl_half(function: str) -> Clause:
    """The limit of OpenCL's half_ forms, which take and give f32."""
    if function in ("sin", "cos", "tan"):
        return Clause((_HALF_CIRCLE,), "8192 ULP up to 2^16", f"no limit beyond; {_HALF_FLUSHES}")
    return Clause(_in_ulps(8192).zones, "8192 ULP", _HALF_FLUSHES)


_ZERO, _ONE = ArgumentRange(0, 0, 0), ArgumentRange(0, 1, 1)
# Where OpenCL, or C99's F.9 on which it rests, prescribes a result that is a number: the spans of
# an input, and the functions. An infinite argument has one unless the function is listed below.
_PRESCRIBED = {
    _ZERO: """asin asinh asinpi atan atan2 atanh atanpi cbrt cos cosh cospi erf exp exp2 expm1 hypot
        log1p pow sin sincos sinh sqrt tan tanh""",
    _ONE: "acos acosh acospi log log10 log2 pow",
    ArgumentRange(1, 0, 0): "atan2 hypot pow",
    ArgumentRange(0, fraction=0.0): "sinpi tanpi",
    ArgumentRange(0, fraction=0.5): "cospi",
}
_FREE_AT_INFINITY = ("div", "recip", "rsqrt")


def _finite(signature: Signature) -> tuple[ArgumentRange, ...]:
    return tuple(
        ArgumentRange(place, high=fmt.largest, magnitude=True)
        for place, fmt in enumerate(signature.args)
        if isinstance(fmt, FloatFormat)
    )


def _within(spans: tuple[ArgumentRange, ...], zones: tuple[Zone, ...]) -> tuple[Zone, ...]:
    return tuple(replace(zone, spans=zone.spans + spans) for zone in zones)


def with_special_inputs(
    dialect: Dialect, function: str, signature: Signature, zones: tuple[Zone, ...]
) -> tuple[Zone, ...]:
    """A limit's zones, and those of the inputs for which its source makes an exception."""
    if dialect == "opencl" and function not in _FREE_AT_INFINITY:
        # No allowance: the result itself if it is a float, and for pi / 2, either neighbour.
        points = (span for span, names in _PRESCRIBED.items() if function in names.split())
        prescribed = tuple(Zone("neighbour", spans=(span,)) for span in points)
        finite = _within(_finite(signature), (*zones, *[Zone("none")] * bool(zones[-1].spans)))
        return (*prescribed, *finite, Zone("neighbour"))
    if dialect not in SHADERS:
        return zones
    undefined = []
    if function == "atan2":
        undefined.append(Zone("any", spans=(_ZERO, ArgumentRange(1, 0, 0))))
    if function == "ldexp":
        undefined.append(
            Zone("any", spans=(ArgumentRange(1, low=float_format(signature).emax + 2),))
        )
    # A shader may assume that no argument is infinite or NaN, and promises nothing outside a range.
    return (*undefined, *_within(_finite(signature), zones), Zone("any"))
