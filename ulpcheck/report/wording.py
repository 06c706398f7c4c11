"""What every kind of report says about a result, in plain text that never flatters."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from ulpcheck.formats import Format, IntFormat, show_decimal, show_hex, show_ulp
from ulpcheck.functions.parameters import join_call
from ulpcheck.gate.verdict import sample_note
from ulpcheck.judge.tallying.checks import Check
from ulpcheck.options import OWN_LIMITS, Limits, words_for
from ulpcheck.phrases import counted
from ulpcheck.result import Case, MismatchKind, Result, Segment

if TYPE_CHECKING:
    from ulpcheck.run.single import Explanation

Tone = Literal["good", "bad", "warn", "plain"]
Measured: TypeAlias = "Result | Explanation"

# The figures beside the max error: each one's name for programs, and its heading.
OTHER_ERRORS = {
    "max_abs_error": "Max absolute",
    "max_rel_error": "Max relative",
    "mean_ulp": "Mean ULP",
    "p50": "50% within",
    "p99": "99% within",
    "p99.9": "99.9% within",
}


@dataclass(frozen=True)
class Verdict:
    """A word or two, how to colour them, and why."""

    word: str
    tone: Tone
    reasons: tuple[str, ...] = ()


class Value(NamedTuple):
    """One named number in its three spellings. An integer has no hex float."""

    name: str
    decimal: str
    hex: str
    bits: str

    @property
    def spellings(self) -> list[str]:
        """What people see. The end of a range has no name, and its decimal says enough."""
        others = [self.hex, self.bits] if self.name else []
        return list(dict.fromkeys(text for text in [self.decimal, *others] if text))


def printable(text: str) -> str:
    """A user's text with control characters and undecodable bytes spelt as escapes."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def share(count: int, total: int) -> str:
    """A percentage that reads 0% only for none and 100% only for all."""
    if count == 0:
        return "0%"
    percent = Context(prec=3).divide(100 * count, total).normalize()
    if percent == 100 and count != total:
        return ">99.9%"
    return f"{percent:f}%" if percent.adjusted() >= -4 else f"{percent:e}%"


def decimal(pattern: str, fmt: Format) -> str:
    """As `show_decimal`, but a NaN keeps its sign, which tells the two ends of an axis apart."""
    bits = int(pattern, 16)
    text = show_decimal(bits, fmt)
    return "-nan" if text == "nan" and bits > fmt.sign_bit > 0 else text


def span(low: str, high: str, fmt: Format) -> str:
    if low == high:
        return decimal(low, fmt)
    return f"{decimal(low, fmt)} to {decimal(high, fmt)}"


def extent(low: str, high: str, fmt: Format) -> str:
    """What follows an argument's name: `= 1` or `from 1 to 2`."""
    return f"{'=' if low == high else 'from'} {span(low, high, fmt)}"


def arg_names(result: Measured) -> list[str]:
    count = len(result.arg_formats)
    return ["x"] if count == 1 else [f"arg{number}" for number in range(1, count + 1)]


def axis_name(result: Result) -> str:
    """The argument that the profile runs along."""
    return arg_names(result)[result.profile.axis]


def numbered(name: str, index: int) -> str:
    """got, got2, got3: the names that `--dump` gives to several results."""
    return f"{name}{index + 1}" if index else name


def value(name: str, pattern: str, fmt: Format) -> Value:
    hex_float = "" if isinstance(fmt, IntFormat) else show_hex(int(pattern, 16), fmt)
    return Value(name, decimal(pattern, fmt), hex_float, pattern)


def arg_values(result: Measured, args: Sequence[str]) -> list[Value]:
    return list(map(value, arg_names(result), args, result.signature.args))


def result_values(result: Measured, case: Case) -> list[Value]:
    """got and want, for each result in turn."""
    return [
        value(numbered(name, index), listed[index], fmt)
        for index, fmt in enumerate(result.signature.results)
        for name, listed in (("got", case.got), ("want", case.want))
        if index < len(listed)
    ]


def _listed(patterns: Sequence[str], formats: Sequence[Format]) -> str:
    text = ", ".join(map(decimal, patterns, formats))
    return text if len(patterns) == 1 else f"({text})"


def where(result: Result, args: Sequence[str]) -> str:
    """An input, as `x = 1.5` or `(1.5, 2)`."""
    return ("x = " if len(args) == 1 else "") + _listed(args, result.signature.args)


def outcome(result: Result, case: Case) -> str:
    """An input with what it gave, and what it should have."""
    formats = result.signature.results
    want = f", want {_listed(case.want, formats)}" if case.want else ""
    cause = f": {case.cause}" if case.cause else ""
    return f"{where(result, case.args)} gives {_listed(case.got, formats)}{want}{cause}"


def unit(result: Measured, part: int | None = None) -> str:
    """What errors are counted in. An integer's error is a plain difference."""
    formats = result.signature.results
    measured = formats if part is None else [formats[part]]
    return "units" if all(isinstance(fmt, IntFormat) for fmt in measured) else "ULP"


def error(result: Result, size: float | None, part: int | None = None) -> str:
    if size is None:
        return "none compared"
    name = unit(result, part)
    return f"{show_ulp(size)} {name.removesuffix('s') if size == 1 else name}"


def formats(result: Measured) -> str:
    if len({*result.arg_formats, *result.result_formats}) == 1:
        return result.arg_formats[0]
    return f"{','.join(result.arg_formats)} -> {','.join(result.result_formats)}"


def settings(result: Measured) -> list[str]:
    """The flags that change the right answer or the routine, where they are set."""
    flags = result.flags
    named = [
        flags.rounding != "nearest" and f"rounding {flags.rounding}",
        flags.ftz and "ftz",
        flags.overflow != "default" and f"overflow {flags.overflow}",
        flags.hardware != "ideal" and f"hardware {flags.hardware}",
    ]
    return [setting for setting in named if setting]


def subject(result: Measured) -> str:
    function = join_call(result.function, result.params)
    return f"{result.target} against exact {function} in {formats(result)}"


def title(result: Measured) -> str:
    """What was compared with what, and how."""
    backend = [f"backend {result.backend}"] if result.backend else []
    return ", ".join([subject(result), *backend, *settings(result)])


def limits(given: Limits) -> str:
    """The limits, as their flags."""
    names = ("profile", *OWN_LIMITS, "allow")
    return " ".join(words_for({name: getattr(given, name) for name in names}))


def passed_on(result: Result) -> str:
    """The word for a pass, which says so if ulpcheck chose only some of the inputs."""
    return "PASSED" + {"sampled": " on a sample", "search": " on a search"}.get(result.mode, "")


def verdict(result: Result) -> Verdict:
    reasons = tuple(result.gate.reasons) if result.gate else ()
    if failure := result.failure:
        return Verdict("INCOMPLETE", "bad", (failure.message, *reasons))
    if result.shard:
        advice = "`ulpcheck merge` joins the shards, and gives the verdict"
        return Verdict("SHARD {} OF {}".format(*result.shard), "warn", (advice, *reasons))
    if not result.complete:
        return Verdict("INCOMPLETE", "warn", reasons)
    if result.gate is None:
        return Verdict("NO GATE", "plain")
    if result.gate.passed and (note := sample_note(result)):
        return Verdict(passed_on(result), "good", (*reasons, note))
    if result.gate.passed:
        return Verdict("PASSED", "good", reasons)
    return Verdict("FAILED", "bad", reasons)


def is_lower_bound(result: Result) -> bool:
    """Whether an input in range that was not judged could have a larger error."""
    return result.mode != "exhaustive" or not result.complete or result.undecided > 0


def shows_shares(result: Result) -> bool:
    """A search draws where errors are large, so its counts are no share of anything."""
    return result.mode != "search"


def has_histogram(result: Result) -> bool:
    return shows_shares(result) and any(result.histogram.counts)


def method(result: Result) -> str:
    """How the inputs were chosen."""
    seed = f"seed {result.flags.seed}"
    return {
        "exhaustive": "exhaustive" if result.complete else "from an exhaustive sweep",
        "sampled": f"sampled ({'linear, ' * (result.flags.spacing == 'linear')}{seed})",
        "listed": f"listed in {result.flags.inputs}" if result.flags.inputs else "listed",
        "search": f"guided search ({seed})",
    }[result.mode]


def scope(result: Result) -> str:
    """A sentence on how far the largest error can be trusted."""
    if result.max_ulp is None:
        return "No error was measured."
    if is_lower_bound(result):
        return "The max error is a lower bound: an input that was not judged may be worse."
    apart = ", mismatches aside" if any(result.mismatches.values()) else ""
    but = f" but the {result.skipped:,} skipped" if result.skipped else ""
    proved = " This is proved." if result.unproved == 0 else ""
    return f"Every input in range{but} was judged, so none exceeds the max error{apart}.{proved}"


def narrowed_ranges(result: Result) -> list[str]:
    """The range of each argument that does not span its whole format."""
    named = zip(arg_names(result), result.ranges, result.signature.args, strict=False)
    return [
        f"{name} {extent(low, high, fmt)}"
        for name, (low, high), fmt in named
        if fmt.key(int(high, 16)) - fmt.key(int(low, 16)) < fmt.mask
    ]


def coverage(result: Result) -> str:
    """How many inputs, how they were chosen, and from what range."""
    planned = f" of {result.planned:,}" if result.planned > result.count else ""
    # The ranges of a list are only its extremes, which nobody chose.
    ranges = [] if result.mode == "listed" else narrowed_ranges(result)
    return ", ".join([f"{result.count:,}{planned}", method(result), *ranges])


def largest(result: Result) -> str:
    """The largest error, where it is, and whether a larger one may exist."""
    if result.max_ulp is None:
        return "none: no input could be compared"
    at = f" at {where(result, result.worst[0].args)}" if result.worst and result.max_ulp else ""
    bound = " (a lower bound)" if is_lower_bound(result) else " (proved)" * (result.unproved == 0)
    return f"{error(result, result.max_ulp)}{at}{bound}"


def part_error(result: Result, index: int) -> str:
    """The largest error of one result of several, and where it is."""
    part = result.parts[index]
    at = f" at {where(result, part.worst.args)}" if part.worst and part.max_ulp else ""
    return error(result, part.max_ulp, index) + at


def furthest(steps: int | None) -> str:
    return f", up to {counted(steps, 'step')} off" if steps else ""


def mismatches(counts: dict[MismatchKind, int], waived: Sequence[str] = ()) -> str:
    kinds = [
        f"{count:,} {kind}{' (allowed)' * (kind in waived)}"
        for kind, count in counts.items()
        if count
    ]
    return ", ".join(kinds) or "none"


def fault_kinds(found: Check) -> str:
    return ", ".join(f"{kind}: {count:,}" for kind, count in found.kinds.items() if count)


def check(found: Check) -> str:
    faults = counted(found.faults, "fault") if found.faults else "no fault"
    kinds = fault_kinds(found)
    return f"{faults} in {found.checked:,} checked" + (f" ({kinds})" if kinds else "")


def other_errors(figures: Result | Segment) -> dict[str, float | None]:
    """The figures beside the max error, under the keys of OTHER_ERRORS."""
    return {
        "max_abs_error": figures.max_abs_error,
        "max_rel_error": figures.max_rel_error,
        "mean_ulp": figures.mean_ulp,
        **{name: (figures.percentiles or {}).get(name[1:]) for name in ("p50", "p99", "p99.9")},
    }


def three_digits(size: float) -> str:
    """One of OTHER_ERRORS, rounded up to the three digits that it holds to."""
    return show_ulp(size, 3)


def cases_heading(result: Result) -> str:
    return "Worst cases over the limit" if result.worst_over_limit else "Worst cases"
