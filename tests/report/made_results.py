"""Results built by hand, so that reports are tested apart from the sweep, at every extreme."""

import bisect
import sys

import msgspec
import numpy as np

from ulpcheck.formats import find_format, parse_number, show_bits
from ulpcheck.judge.tallying.checks import Check, Finding
from ulpcheck.options import Flags, Limits
from ulpcheck.result import (
    Case,
    CloseUp,
    Diagnosis,
    Failure,
    Gate,
    HeatMap,
    Histogram,
    Machine,
    MismatchRange,
    Part,
    Profile,
    Result,
    Segment,
)

LARGEST = sys.float_info.max
EDGES = [
    *(i / 8 for i in range(8)),
    *(1 + i / 4 for i in range(4)),
    *(2 + i / 2 for i in range(4)),
    *(2.0**i for i in range(2, 1024)),
    LARGEST,
]
HOSTILE = "=[bold]<script>alert(1)</script>|$\\x$ \N{GREEK SMALL LETTER PI}\x1b[31m"
replace = msgspec.structs.replace


def bits(text, name="f32"):
    fmt = find_format(name)
    return show_bits(parse_number(text, fmt), fmt)


def make(peak=0.56, args=("f32",), results=("f32",), at="1.5", bins=64, **changes):
    """A whole sweep with errors of up to 0.5, but for one of `peak` at the input `at`."""
    first = find_format(args[0])
    width = (first.mask + 1) // bins
    floor = min(peak, 0.5)

    def pattern(key):
        return show_bits(first.from_key(key), first)

    worst_key = first.key(int(bits(at, args[0]), 16))
    greatest = [peak if index == worst_key // width else floor for index in range(bins)]
    counts = [0] * max(bisect.bisect_left(EDGES, peak), 1)
    counts[-1] += 1
    counts[0] += bins * 1000 - 1
    worst = Case(
        args=[bits(at, name) for name in args],
        got=[bits("3", name) for name in results],
        want=[bits("2", name) for name in results],
        ulp=peak,
        steps=1,
        errors=[peak] * len(results),
        exact=["2.000000104904174804687500"] * len(results),
    )
    near = [pattern(min(worst_key + step, first.mask)) for step in range(-50, 50)]
    ripple = (floor * np.sin(np.arange(100.0))).tolist()
    ripple[50] = peak
    result = Result(
        target="demo:sinf",
        function="sin",
        arg_formats=list(args),
        result_formats=list(results),
        backend="c",
        mode="exhaustive",
        count=bins * 1000,
        planned=bins * 1000,
        compared=bins * 1000,
        complete=True,
        max_ulp=peak,
        max_steps=int(peak > 0.5),
        max_abs_error=peak * 2.0**-22,
        max_rel_error=peak * 2.0**-23,
        mean_ulp=floor / 8,
        percentiles={"50": floor / 4, "99": floor / 4, "99.9": floor / 4},
        misrounded=int(peak > 0.5),
        mismatches={"nan": 0, "inf": 0, "zero_sign": 0},
        skipped=0,
        undecided=0,
        worst=[worst],
        digest=f"digest of {peak} at {at}",
        flags=Flags(target="demo:sinf", exhaustive=True),
        command="ulpcheck run demo:sinf --exhaustive",
        ranges=[
            (show_bits(fmt.from_key(0), fmt), show_bits(fmt.from_key(fmt.mask), fmt))
            for fmt in map(find_format, args)
        ],
        histogram=Histogram(edges=EDGES[: len(counts) + 1], counts=counts),
        profile=Profile(
            low=[pattern(index * width) for index in range(bins)],
            high=[pattern((index + 1) * width - 1) for index in range(bins)],
            compared=[1000] * bins,
            misrounded=[int(size > 0.5) for size in greatest],
            mismatches=[0] * bins,
            least=[-floor] * bins,
            greatest=greatest,
        ),
        close_ups=[CloseUp(inputs=near, errors=ripple)],
        machine=Machine(ulpcheck="1.0", cpu="A processor", libraries={"mpmath": "1.3.0"}),
    )
    if len(args) > 1:
        second = find_format(args[1])
        starts = range(0, second.mask, (second.mask + 1) // 8)
        result.heat_map = HeatMap(
            row_starts=result.profile.low,
            column_starts=[show_bits(second.from_key(key), second) for key in starts],
            max_ulp=[[None, *[floor] * 6, size] for size in greatest],
            mismatches=[[0] * 8 for _ in greatest],
        )
    return replace(result, **changes)


def with_mismatches(result):
    """Adds 7 inf mismatches from 1e30 to 2e30, in the first argument's format."""
    name = result.arg_formats[0]
    example = replace(
        result.worst[0],
        args=[bits("1e30", arg) for arg in result.arg_formats],
        got=[bits("inf", out) for out in result.result_formats],
        ulp=None,
        steps=None,
        errors=[],
        mismatch="inf",
    )
    found = MismatchRange(
        kind="inf", low=bits("1e30", name), high=bits("2e30", name), count=7, example=example
    )
    fmt = find_format(name)
    key = fmt.key(int(found.low, 16))
    counts = [
        7 * (fmt.key(int(low, 16)) <= key <= fmt.key(int(high, 16)))
        for low, high in zip(result.profile.low, result.profile.high, strict=True)
    ]
    return replace(
        result,
        mismatches={"nan": 0, "inf": 7, "zero_sign": 0},
        mismatch_ranges=[found],
        profile=replace(result.profile, mismatches=counts),
    )


def widest():
    """Five f64 arguments and two results, with the longest numbers and every optional section."""
    longest = "-2.2250738585072009e-308"
    result = with_mismatches(make(LARGEST, ("f64",) * 5, ("f64",) * 2, at=longest))
    case = replace(result.worst[0], got=[bits(longest, "f64")] * 2)
    part = Part(max_ulp=LARGEST, max_steps=2**63, misrounded=1, mismatches={"inf": 7}, worst=case)
    finding = Finding(args=case.args, got=case.got, detail="above 1", replay="ulpcheck run again")
    return replace(
        result,
        worst=[case, replace(case, ulp=1e40)],
        max_steps=2**63,
        parts=[part, part],
        checks={
            "range": Check(checked=64000, faults=3, kinds={"above": 3}, examples=[finding]),
            "symmetry": Check(checked=64000, faults=0),
        },
        limits=Limits(max_ulp="1.5"),
        gate=Gate(passed=False, reasons=["1 input is over the limit of 1.5 ULP"]),
        over_limit=1,
        first_over_limit=case,
        skipped=2,
        flushed=4,
        undecided=1,
        undecided_examples=[replace(case, want=[], ulp=None, errors=[], exact=[])],
        notes=["A note."],
    )


def nothing_compared():
    """A run that crashed on its first input."""
    failure = Failure(
        kind="crash", message="the routine died of SIGSEGV at 1 (0x3f800000)", args=[bits("1")]
    )
    return make(
        count=0,
        compared=0,
        complete=False,
        failure=failure,
        max_ulp=None,
        max_steps=None,
        **dict.fromkeys(("max_abs_error", "max_rel_error", "mean_ulp", "percentiles")),
        misrounded=0,
        worst=[],
        histogram=Histogram(),
        profile=Profile(),
        close_ups=[],
    )


def hostile():
    """Markup, a formula and an escape sequence wherever a user's text can reach."""
    finding = Finding(args=[bits("1")], got=[bits("1")], detail=HOSTILE, replay=HOSTILE)
    return make(
        target=HOSTILE,
        function=HOSTILE,
        command=HOSTILE,
        notes=[HOSTILE],
        gate=Gate(passed=False, reasons=[HOSTILE]),
        checks={"lanes": Check(checked=1, faults=1, examples=[finding])},
        machine=Machine(cpu=HOSTILE),
    )


def segmented():
    result = make(3.0)
    shared = {name: getattr(result, name, None) for name in Segment.__struct_fields__}
    ends = [("-inf", "0.99999994"), ("1", "inf")]
    segments = [
        Segment(**shared | {"low": bits(a), "high": bits(b), "worst": result.worst[0]})
        for a, b in ends
    ]
    seam = Diagnosis(kind="seam", low=bits("1.4999999"), high=bits("1.5"), text="It jumps.")
    return replace(result, segments=segments, diagnoses=[seam])


def search():
    return make(0.8, ("f64",), ("f64",), mode="search", mean_ulp=None, percentiles=None)


EXAMPLES = {
    "sound": make,
    "exact": lambda: make(0.0),
    "terrible": lambda: make(1e40),
    "mismatches": lambda: with_mismatches(make(3.0)),
    "integers": lambda: make(1.0, ("u64", "u64"), ("u64",), at="18446744073709551615"),
    "small": lambda: make(0.9, ("e4m3",), ("e4m3",), bins=256),
    "widest": widest,
    "nothing": nothing_compared,
    "hostile": hostile,
    "search": search,
    "segmented": segmented,
}
