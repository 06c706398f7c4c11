"""The verdicts on an input whose results have been estimated, for the CPU and the GPU alike.

An input has a verdict for each *channel*: the headline, and then each result if it has several.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from types import GenericAlias
from typing import Any, Final, Literal, TypeAlias

from ulpcheck.formats import F32, FloatFormat, Format, IntFormat, Signature
from ulpcheck.judge.kernels.limits import KernelLimits, limit_finder, limits_for
from ulpcheck.judge.kernels.rules import Verdict, float_rule, integer_rule, scaler
from ulpcheck.judge.kernels.scores import score_first
from ulpcheck.judge.verdict import COMPARED, DOUBT, MISROUNDED, OUTCOME, Rules
from ulpcheck.language import Array, Index, bits, f64, from_bits, helper, i64, isfinite, u64
from ulpcheck.screen.estimates import load
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.screen.values import STRIDE

# How an f32 result is judged: by the rules, or by a score if it has one, which suits callers that
# are not vectorised.
Way: TypeAlias = Literal["full", "score first"]

VERDICT_ROWS = 5
CODE: Final = 0
ERROR: Final = 1
STEPS: Final = 2
ABSOLUTE: Final = 3
RELATIVE: Final = 4


def tuple_of(kinds: Iterable[Any]) -> Any:
    """The annotation of a kernel's parameter whose length depends on the signature."""
    return GenericAlias(tuple, tuple(kinds))


@dataclass(frozen=True)
class Setup:
    """All that the compiled rules depend on. The values of plain limits come at run time."""

    signature: Signature
    rules: Rules
    moduli: tuple[int, ...]  # Of each result.
    is_complex: bool

    @property
    def channels(self) -> int:
        return len(self.moduli) + (len(self.moduli) > 1)

    @property
    def limits(self) -> tuple[tuple[Any, ...], ...]:
        return tuple(limits_for(self.rules.thresholds, fmt) for fmt in self.signature.results)

    @property
    def limits_type(self) -> Any:
        return tuple_of(KernelLimits for _ in self.moduli)


@helper
def worst_of(verdicts: tuple[Verdict, ...]) -> Verdict:
    """The highest outcome stands, with the flags of all."""
    code, error, steps, absolute, relative = verdicts[0]
    for other in verdicts[1:]:
        code = max(code & OUTCOME, other[CODE] & OUTCOME) | ((code | other[CODE]) & ~OUTCOME)
        error = other[ERROR] if abs(other[ERROR]) > abs(error) else error
        steps = max(steps, other[STEPS])
        absolute, relative = max(absolute, other[ABSOLUTE]), max(relative, other[RELATIVE])
    code = i64(DOUBT) if (code & OUTCOME) == DOUBT else code
    unmeasured = (code & ~MISROUNDED, f64(0.0), u64(0), i64(0), i64(0))
    return (code, error, steps, absolute, relative) if (code & OUTCOME) == COMPARED else unmeasured


def _result_rule(fmt: Format, rules: Rules, modulus: int, way: Way) -> Kernel:
    if isinstance(fmt, IntFormat):
        return integer_rule(fmt, rules, modulus)
    rule = float_rule(fmt, rules)
    return score_first(rule, rules) if fmt == F32 and way == "score first" else rule


def _complex_rule(fmt: Format, rules: Rules) -> Kernel:
    """The headline of a complex result: each part is measured in ULPs of the larger."""
    assert isinstance(fmt, FloatFormat)
    rule, in_ulps = float_rule(fmt, rules, shared_ulp=True), scaler(fmt)

    @helper
    def rule_complex(got: Any, estimates: Any, limits: Any, own: Verdict) -> Any:
        """`own` is the worst of the parts in their own ULPs."""
        binade = max(in_ulps(each)[3] if isfinite(each[0]) else i64(fmt.emin) for each in estimates)
        shared = worst_of(tuple(rule(got[n], estimates[n], binade, limits[n]) for n in (0, 1)))
        return (own[CODE] if own[CODE] == DOUBT else shared[CODE], *shared[1:3], *own[ABSOLUTE:])

    return rule_complex


def input_rule(setup: Setup, way: Way = "full") -> Kernel:
    """A helper that gives each channel's verdict. Doubt about one is doubt about all."""
    (args, formats), rules = (setup.signature.args, setup.signature.results), setup.rules
    finders = tuple(limit_finder(rules.thresholds.zones, args, fmt) for fmt in formats)
    result_rules = tuple(
        enumerate(
            _result_rule(fmt, rules, modulus, way)
            for fmt, modulus in zip(formats, setup.moduli, strict=True)
        )
    )
    rule_complex = _complex_rule(formats[0], rules) if setup.is_complex else None

    @helper
    def rule_input(patterns: Any, got: Any, estimates: Any, given: Any) -> Any:
        limits = tuple(find(patterns, own) for find, own in zip(finders, given, strict=True))
        parts = tuple(rule(got[n], estimates[n], i64(0), limits[n]) for n, rule in result_rules)
        if len(parts) == 1:
            return parts
        own = worst_of(parts)
        headline = own if rule_complex is None else rule_complex(got, estimates, limits, own)
        doubt = headline[CODE] == DOUBT
        return (headline, *((i64(DOUBT) if doubt else part[CODE], *part[1:]) for part in parts))

    return rule_input


@helper
def store_verdict(verdicts: Array[u64], i: Index, verdict: Verdict) -> None:
    verdicts[i] = u64(verdict[CODE])
    verdicts[ERROR * STRIDE + i] = bits(verdict[ERROR])
    for row in (STEPS, ABSOLUTE, RELATIVE):
        verdicts[row * STRIDE + i] = u64(verdict[row])


@helper
def load_verdict(verdicts: Array[u64], i: Index) -> Verdict:
    return (
        i64(verdicts[i]),
        from_bits(verdicts[ERROR * STRIDE + i]),
        verdicts[STEPS * STRIDE + i],
        i64(verdicts[ABSOLUTE * STRIDE + i]),
        i64(verdicts[RELATIVE * STRIDE + i]),
    )


@helper
def _load_integer(estimates: Array[u64], i: Index) -> tuple[u64, i64]:
    return estimates[i], i64(estimates[STRIDE + i])


def estimates_type(signature: Signature) -> Any:
    return tuple_of(
        Array[u64] if isinstance(fmt, IntFormat) else Array[f64] for fmt in signature.results
    )


def batch_judge(setup: Setup) -> Kernel:
    """A loop over `input_rule` that returns how many inputs are in doubt."""
    rule_input, formats = input_rule(setup), setup.signature.results
    loaders = tuple(_load_integer if isinstance(fmt, IntFormat) else load for fmt in formats)
    arity, columns = len(setup.signature.args), len(setup.signature.args) + len(formats)
    arg_rows, result_rows = tuple(range(arity)), tuple(range(arity, columns))
    estimated: Any = estimates_type(setup.signature)
    channels: Any = tuple_of([Array[u64]] * setup.channels)
    given: Any = setup.limits_type

    @helper
    def judge_batch(
        values: Array[u64], count: i64, estimates: estimated, verdicts: channels, limits: given
    ) -> i64:
        doubts = i64(0)
        for i in range(count):
            found = rule_input(
                tuple(values[row * STRIDE + i] for row in arg_rows),
                tuple(values[row * STRIDE + i] for row in result_rows),
                tuple(load_at(own, i) for load_at, own in zip(loaders, estimates, strict=True)),
                limits,
            )
            for channel, verdict in zip(verdicts, found, strict=True):
                store_verdict(channel, i, verdict)
            doubts += i64(found[0][CODE] == DOUBT)
        return doubts

    return judge_batch
