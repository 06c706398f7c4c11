"""Jobs of every shape whose results are wrong in every way, for holding the GPU to the CPU."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial

import numpy as np
import scipy.special

from ulpcheck.float_environment import restoring_defaults
from ulpcheck.formats import FloatFormat
from ulpcheck.functions import Context, find_function, resolve_signature
from ulpcheck.inputs import choose
from ulpcheck.judge.piecewise_limits import floor_of
from ulpcheck.judge.verdict import Rules, Thresholds
from ulpcheck.options.zones import ArgumentRange, Zone
from ulpcheck.run.job import Job
from ulpcheck.run.segments import cuts_of
from ulpcheck.screen.tables import prepare_screens
from ulpcheck.targets import Target


def complex_product(a, b, c, d):
    return a * c - b * d, a * d + b * c


NEAR_ENOUGH = {
    "atan2": np.arctan2,
    "cast": np.positive,
    "cmul": complex_product,
    "exp": np.exp,
    "floor": np.floor,
    "frexp": np.frexp,
    "hypot": np.hypot,
    "iabs": np.abs,
    "idiv": lambda a, b: a // b,
    "j0": scipy.special.j0,
    "ldexp": np.ldexp,
    "log": np.log,
    "lrint": np.rint,
    "sin": np.sin,
    "sincos": lambda x: (np.sin(x), np.cos(x)),
    "sqrt": np.sqrt,
    "tanh": np.tanh,
}


def spoilt(patterns, fmt, dice):
    """Mostly as they were or a few steps off; sometimes far off, negated, zero or special."""
    kind, steps = dice % 64, ((dice >> 8) % 9 - 4).astype(fmt.dtype)
    choices = {0: patterns ^ fmt.sign_bit, 1: patterns & fmt.sign_bit, 2: patterns + steps * 29}
    choices[3] = (dice * 0x9E3779B97F4A7C15 >> (64 - fmt.width)).astype(fmt.dtype)
    if isinstance(fmt, FloatFormat):
        choices |= {4: fmt.nan_bits, 5: patterns & fmt.sign_bit | fmt.overflow_bits}
    spoiling = np.where(kind < 24, patterns + steps, patterns)
    for number, choice in choices.items():
        spoiling[kind == number] = np.broadcast_to(choice, kind.shape)[kind == number]
    return spoiling


def often(first, patterns, fmt, dice):
    """In alternate stretches of inputs they are left unspoilt."""
    return np.where(first >> 3 & 0x1F < 8, patterns, spoilt(patterns, fmt, dice))


def seldom(first, patterns, fmt, dice):
    """Of a GPU's threads, most meet no fault, many meet one, and a few meet several."""
    return np.where(dice >> 24 & 0xFF, patterns, spoilt(patterns, fmt, dice))


def steadily(first, patterns, fmt, dice):
    """Whole tiles are all a step off, all far off, or all mismatched."""
    choices = np.stack([patterns ^ 1, patterns ^ 0x1234, patterns ^ fmt.sign_bit, ~(patterns & 0)])
    return seldom(first, np.choose(first >> 16 & 3, choices), fmt, dice)


def widely(first, patterns, fmt, dice):
    """By errors of every size, with few mismatches."""
    noise = (dice >> 8 & (1 << dice % 25) - 1).astype(fmt.dtype)
    return seldom(first, patterns ^ noise, fmt, dice)


def evenly(first, patterns, fmt, dice):
    """Every result is 64 steps too large."""
    return patterns + 64


def negating(first, patterns, fmt, dice):
    return patterns ^ fmt.sign_bit


def flushing(first, patterns, fmt, dice):
    """Every subnormal result is a zero."""
    return np.where(patterns & fmt.overflow_bits, patterns, patterns & fmt.sign_bit)


def faulty_results(function, signature, args, spoil=often):
    """They depend on the input alone."""
    dice = np.zeros(len(args[0]), np.uint64)
    for column in args:
        dice = (dice ^ column) * 0xBF58476D1CE4E5B9
    with np.errstate(all="ignore"):
        values = NEAR_ENOUGH[function](*map(lambda f, c: f.decode(c), signature.args, args))
        results = []
        for fmt, value in zip(
            signature.results, values if type(values) is tuple else [values], strict=True
        ):
            is_float = isinstance(fmt, FloatFormat)
            patterns = fmt.encode(value) if is_float else value.astype(fmt.native).view(fmt.dtype)
            dice = (dice ^ dice >> 29) * 0x94D049BB133111EB
            results.append(spoil(args[0], patterns, fmt, dice >> 20))
    return results


@dataclass(frozen=True)
class Case:
    function: str
    format: str
    ranges: tuple[str, ...] = ()
    samples: int | None = None
    rules: Rules = field(default_factory=Rules)
    spacing: str = "bits"
    segments: tuple[str, ...] = ()
    spoil: Callable = often

    def __str__(self):
        return "-".join([self.function, self.format, *self.ranges, self.spoil.__name__])

    def job(self):
        function = find_function(self.function)
        signature = resolve_signature(function, self.format)
        inputs = choose(
            function,
            signature,
            exhaustive=self.samples is None,
            samples=self.samples,
            ranges=self.ranges,
            spacing=self.spacing,
        )

        def run(start, args, results):
            with restoring_defaults():  # So that the rounding mode cannot change a result.
                made = faulty_results(self.function, signature, args, self.spoil)
            for result, faulty in zip(results, made, strict=True):
                result[:] = faulty

        target = Target(
            name=str(self),
            function=self.function,
            signature=signature,
            backend="numpy",
            load=lambda: run,
            identity="",
        )
        context = Context(signature, self.rules.rounding)
        screens = prepare_screens(partial(find_function, self.function), context, inputs.ranges[0])
        cuts = cuts_of(self.segments, signature.args[0], inputs.ranges[0])
        return Job(target, inputs, self.rules, screens, cuts=cuts)


ZONES = (
    Zone("steps", "1", "0.5", (ArgumentRange(low=1, high=1.5, magnitude=True),)),
    Zone("ulp", "2.5", spans=(ArgumentRange(low=1.5, high=2.25),)),
    Zone("neighbour", spans=(ArgumentRange(low=2.25, high=3),)),
    Zone("absolute", "2e-7", spans=(ArgumentRange(low=3, high=3.5),)),
)
FAR_ZONES = (
    Zone("steps", "0", spans=(ArgumentRange(low=30.01, high=30.0101),)),
    Zone("steps", "1"),
)
GROWING = (Zone("steps", "0", "0.0333"),)  # It reaches 1 just above 30.
GATED = Thresholds(ulp=Fraction("1.7"), steps=2)
RELATIVE = Thresholds(relative=Fraction("2e-7"))

# These fit few binades, so they are cheap with a cold cache.
FEW_CASES = (
    Case("exp", "f32", ("-127:-64",), 30_000, Rules(ftz=True, thresholds=GATED)),
    Case("exp", "f32", ("0x1.ffcp127:inf",)),
    Case("sqrt", "f32", ("-1e-41:1e-41",), rules=Rules(ftz=True)),
    Case(
        "sincos",
        "f32",
        ("1:3.9",),
        30_000,
        Rules(thresholds=floor_of(ZONES)),
        segments=("2", "3.1"),
    ),
    Case("frexp", "f32", ("0.999:1.001",)),
    Case("hypot", "e4m3", rules=Rules(rounding="up", overflow="saturate")),
    Case("cmul", "f32", (), 10_000, Rules(thresholds=GATED)),
    Case("idiv", "i64", (), 10_000, Rules(thresholds=GATED)),
)
TINY, FAR = "0x1.fep-40:0x1.02p-39", "30:34"
# Faults within each shortcut: on each kind of piece, and where they begin and end.
FEW_SHORTCUTS = {
    "constant": Case("exp", "f32", ("0x1.fcp-60:0x1.04p-59",), spoil=steadily),
    "plateau": Case("exp", "f32", ("0x1.fep-25:0x1.02p-24",), spoil=seldom),
    "polynomial": Case("exp", "f32", ("0x1.fcp-1:0x1.04p0",), spoil=widely),
    "overflow": Case("exp", "f32", ("0x1.fcp127:inf",), spoil=steadily),
    "line and constant": Case("sincos", "f32", (TINY,), segments=("0x1.0123p-39",), spoil=seldom),
    "two formulas": Case("sincos", "f32", ("-516:-510",), segments=("-515",), spoil=widely),
    "integer": Case("lrint", "f32", ("0x1.fep62:0x1.02p63",), spoil=seldom),
}


def _ruled(function, span, spoil, **rules):
    return Case(function, "f32", (span,), rules=Rules(**rules), spoil=spoil)


SHORTCUTS = FEW_SHORTCUTS | {
    "flushed results": _ruled("exp", "-106:-102", seldom, ftz=True, thresholds=GATED),
    "flushed arguments": _ruled("sin", "-1e-39:1.3e-38", seldom, ftz=True),
    "wrongly flushed": _ruled("exp", "-89:-86", flushing),
    "negated overflow": _ruled("exp", "0x1.fcp127:inf", negating),
    "underflow": _ruled("exp", "-260:-250", steadily, thresholds=GATED),
    "relative limit": _ruled("exp", "1:1.1", widely, thresholds=RELATIVE),
    "directed constant": _ruled("tanh", FAR, steadily, rounding="down"),
    "narrow zone": _ruled("tanh", FAR, steadily, thresholds=floor_of(FAR_ZONES)),
    "growing limit": _ruled("tanh", FAR, steadily, thresholds=floor_of(GROWING)),
    "end of a zone": _ruled("exp", "1.49:1.52", seldom, thresholds=floor_of(ZONES[1:])),
    "many zones": _ruled("sin", "2.2:3.2", seldom, thresholds=floor_of(ZONES)),
    "line": _ruled("sin", TINY, seldom),
    "directed line": _ruled("sin", TINY, seldom, rounding="zero"),
    "formula": Case("sin", "f32", ("-520:-508",), segments=("-513",), spoil=widely),
    "float and integer": _ruled("frexp", "0.99:1.01", seldom),
    "directed root": _ruled("log", "0.98:1.02", widely, rounding="up"),
    "bessel": _ruled("j0", "31:33", widely),
    "far bessel": _ruled("j0", "0x1.fep27:0x1.02p28", seldom),
    "exact": _ruled("floor", "-1.02:-0.98", seldom),
    "fullest sums": _ruled("floor", "1.25:1.375", evenly),
    "wrong integers": _ruled("lrint", "1000:1050", steadily, thresholds=GATED),
    "shader": _ruled("exp", "88.5:89", seldom, ftz=True, thresholds=GATED, dialect="vulkan"),
}
CASES = (
    *FEW_CASES,
    Case("exp", "f32", ("87:90",), rules=Rules(thresholds=GATED)),
    Case("exp", "f32", ("-1.1:-1",), rules=Rules(thresholds=RELATIVE), segments=("-1.03",)),
    Case("exp", "f32", (), 1_000_000, segments=("-1", "0", "1")),
    Case("exp", "f16", rules=Rules(rounding="zero")),
    Case("exp", "f64", ("1:700",), 300_000, Rules(thresholds=GATED)),
    Case("log", "bf16", rules=Rules(ftz=True)),
    Case("log", "f32", ("0.9:1.1",), 300_000, spacing="linear"),
    Case("log", "f64", ("0x1.ffffffffcp-1:0x1.000000002p0",)),
    Case("sin", "f32", (), 1_000_000, Rules(thresholds=Thresholds(absolute=Fraction("1e-7")))),
    Case("tanh", "f32", ("8:10",), rules=Rules(rounding="down", thresholds=GATED)),
    Case("j0", "f32", ("1:1e6",), 300_000),
    Case("atan2", "f32", (), 300_000, Rules(ftz=True)),
    Case("atan2", "f16", ("-1e-5:1e-5", "-0.001:0.001")),
    Case("cast", "f32:e2m1", (), 100_000, Rules(rounding="up", thresholds=GATED)),
    Case("cast", "f64:e8m0", (), 100_000),
    Case("hypot", "e4m3fnuz", rules=Rules(ftz=True)),
    Case("sqrt", "tf32"),
    Case("tanh", "q3.12:q15", rules=Rules(thresholds=GATED)),
    Case("exp", "f32", ("88:89",), rules=Rules(ftz=True, thresholds=GATED, dialect="vulkan")),
    Case("iabs", "i64", (), 10_000),
    Case("iabs", "i32", (), 10_000),
    Case("ldexp", "f32", ("1e-30:1e30", "-300:300"), 300_000),
    Case("lrint", "f32", ("-1e20:1e20",), 300_000),
)
