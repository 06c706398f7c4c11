"""Jobs of every shape whose results are wrong in every way, for holding the GPU to the CPU."""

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


def faulty_results(function, signature, args):
    """They depend on the input alone. In alternate stretches of inputs they are left unspoilt."""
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
            results.append(
                np.where(args[0] >> 3 & 0x1F < 8, patterns, spoilt(patterns, fmt, dice >> 20))
            )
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

    def __str__(self):
        return "-".join([self.function, self.format, *self.ranges])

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
                made = faulty_results(self.function, signature, args)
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
