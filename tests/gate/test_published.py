"""Published limits, held to a plain restatement of each source's words in MPFR."""

import math
from functools import partial

import gmpy2
import numpy as np
import pytest

from ulpcheck.formats import F16, F32, Signature
from ulpcheck.functions import Context, all_functions, find_function, resolve_signature
from ulpcheck.gate.clauses import CLAUSES
from ulpcheck.gate.profiles import Unbounded, _profiles, published_limit
from ulpcheck.inputs import parse_ranges
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.verdict import COMPARED, OUTCOME, OVER_LIMIT, Rules
from ulpcheck.language import default_backend
from ulpcheck.run.planning import thresholds_of
from ulpcheck.screen.tables import prepare_screens


def around(y, dtype):
    """The floats next below and next above y; both are y if it is a float."""
    near = dtype(float(y))
    low = near if float(near) <= y else np.nextafter(near, dtype(-math.inf))
    high = near if float(near) >= y else np.nextafter(near, dtype(math.inf))
    return low, high


def ulps(g, y, dtype):
    """Khronos's measure: the ULP is the least distance between two floats that enclose y."""
    low, high = around(y, dtype)
    sides = [np.nextafter(low, dtype(end)) for end in (-math.inf, math.inf)]
    gap = high - low if low != high else min(abs(side - low) for side in sides)
    return abs(g - y) / float(gap)


def steps(g, y, dtype):
    low, high = around(y, dtype)
    want = low if y - float(low) < float(high) - y else high
    words = [int(abs(dtype(v)).view(f"u{np.dtype(dtype).itemsize}")) for v in (g, want)]
    return abs(math.copysign(words[0], g) - math.copysign(words[1], want))


H, S = np.float16, np.float32
EXACT = {
    "exp": gmpy2.exp,
    "log": gmpy2.log,
    "sin": gmpy2.sin,
    "sqrt": gmpy2.sqrt,
    "j0": gmpy2.j0,
    "mul": gmpy2.mul,
    "div": gmpy2.div,
}
# Each source's words: whether g is within the limit, given the exact y and the arguments.
CASES = [
    ("opencl", "sqrt", F16, ["0.25:16"], lambda g, y, x: ulps(g, y, H) <= 1.5),
    ("opencl", "div", F16, ["1:4", "1:2"], lambda g, y, a, b: ulps(g, y, H) <= 1),
    ("vulkan", "exp", F16, ["-4:-0.01"], lambda g, y, x: ulps(g, y, H) <= 1 + 2 * abs(x)),
    (
        "vulkan",
        "log",
        F16,
        ["0.25:4"],
        lambda g, y, x: abs(g - y) < 2**-7 if 0.5 <= x <= 2 else ulps(g, y, H) <= 3,
    ),
    ("wgsl", "sin", F16, ["1:8"], lambda g, y, x: x > math.pi or abs(g - y) <= 2**-7),
    ("vulkan", "mul", F16, ["1:2", "1:2"], lambda g, y, a, b: g in map(float, around(y, H))),
    (
        "wgsl",
        "div",
        F16,
        ["100:200", "8000:30000"],
        lambda g, y, a, b: b > 2**14 or ulps(g, y, H) <= 2.5,
    ),
    (
        "cuda",
        "j0",
        F32,
        ["7:9"],
        lambda g, y, x: steps(g, y, S) <= 9 if x < 8 else abs(g - y) <= gmpy2.mpfr("2.2e-6"),
    ),
]


def planted(name, fmt, texts, count):
    """Arguments with the ends and short numbers among them, and results some steps off."""
    random = np.random.default_rng(1)
    signature = resolve_signature(find_function(name), fmt.name)
    ranges = parse_ranges(texts, signature.args)
    args = []
    for low, high in ranges:
        keys = random.integers(low, high + 1, count)
        keys[: count // 3] &= -1 << (fmt.fraction_bits - 2)
        args.append(fmt.from_keys(keys.clip(low, high).astype(fmt.dtype)))
    rows = list(zip(*(fmt.decode(column).tolist() for column in args), strict=True))
    exact = [EXACT[name](*map(gmpy2.mpfr, row)) for row in rows]
    spread = np.rint(random.normal(size=count) * random.choice([1, 3, 10, 100], count))
    keys = fmt.keys(fmt.encode(np.array(exact, float))).astype(np.int64) + spread.astype(np.int64)
    return signature, ranges, args, rows, exact, fmt.from_keys(keys.astype(fmt.dtype))


@pytest.mark.slow
@pytest.mark.parametrize("screened", [False, True], ids=["mpmath", "screen"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0]}-{case[1]}")
def test_each_input_is_held_to_the_words_of_the_source(case, screened):
    profile, name, fmt, texts, is_within = case
    with gmpy2.context(precision=200):
        signature, ranges, args, rows, exact, got = planted(name, fmt, texts, 300 + 1700 * screened)
        results = zip(fmt.decode(got).tolist(), exact, rows, strict=True)
        over = np.array([not is_within(g, y, *row) for g, y, row in results])
    rules = Rules(thresholds=thresholds_of(published_limit(profile, name, signature).limits))
    load = partial(find_function, name)
    screens = prepare_screens(load, Context(signature), ranges[0], map) if screened else None
    judge = Judge(load(), signature, rules, screens, default_backend())
    codes = judge.verdicts(args, [got]).codes
    compared = codes & OUTCOME == COMPARED
    assert judge.screened == screened
    assert compared.mean() > 0.95 and 0.02 < over.mean() < 0.98
    assert ((codes & OVER_LIMIT != 0) == over)[compared].all()
    assert not screened or judge.escalated < 0.4 * len(got)


def is_over(profile, name, args, got, target=""):
    signature = resolve_signature(find_function(name), "f32")
    limits = published_limit(profile, name, signature, target).limits
    judge = Judge(
        find_function(name), signature, Rules(thresholds=thresholds_of(limits)), None, "c"
    )
    patterns = [
        int(fmt.encode(np.array([x]))[0]) for fmt, x in zip(signature.args, args, strict=True)
    ]
    return bool(
        judge.exact.judge(patterns, [int(S(got).view(np.uint32))]).headline.code & OVER_LIMIT
    )


def moved(value, count):
    return (S(value).view(np.int32) + np.int32(count)).view(S)


@pytest.mark.parametrize(
    "profile, name, args, last_within, first_over, target",
    [
        # exp2(1) = 2: OpenCL's 3 ULP are gaps below 2, so 3 floats down but only 1 up.
        ("opencl", "exp2", [1.0], moved(2, 1), moved(2, 2), ""),
        ("opencl", "exp2", [1.0], moved(2, -3), moved(2, -4), ""),
        # e rounds down by 0.35 ULP, so CUDA's 2 steps down are a true 2.35 ULP.
        ("cuda", "exp", [1.0], moved(math.e, -2), moved(math.e, -3), ""),
        ("cuda", "exp", [1.0], moved(math.e, 3), moved(math.e, 4), "cuda:__expf"),
        # The float below 1 is under 1 ULP from this sum, but is no neighbour of it.
        ("vulkan", "add", [1.0, 2.0**-30], moved(1, 1), moved(1, -1), ""),
        ("vulkan", "add", [1.0, 1.0], 2, moved(2, -1), ""),
        # Vulkan's limit on a logarithm is strict, and WGSL's is not.
        ("vulkan", "log", [1.0], moved(2.0**-21, -1), 2.0**-21, ""),
        ("wgsl", "log", [1.0], 2.0**-21, moved(2.0**-21, 1), ""),
        # Y3(1) = -5.8215176..., and ceil(2 + 2.5 * 3) is 10.
        ("cuda", "yn", [3, 1.0], moved(-5.821517605964729, 10), moved(-5.821517605964729, 11), ""),
        # Y3(3) = -0.5385416...: from |x| = n on, the limit is absolute.
        ("cuda", "yn", [3, 3.0], -0.5385416161 + 2.1e-6, -0.5385416161 + 2.3e-6, ""),
    ],
)
def test_the_edge_of_a_limit(profile, name, args, last_within, first_over, target):
    assert not is_over(profile, name, args, last_within, target)
    assert is_over(profile, name, args, first_over, target)


@pytest.mark.parametrize(
    "profile, name, fmt, text",
    [
        ("cuda", "pow", "f32", "4 steps"),
        ("cuda", "exp", "bf16", "correct rounding"),
        ("cuda", "lgamma", "f64", "4 steps outside [-23.0001, -2.2637]"),
        ("opencl", "div", "f32", "2.5 ULP"),
        ("OpenCL_Embedded", "exp", "f16", "3 ULP"),
        ("vulkan", "exp2", "f32", "3 + 2|x| ULP"),
    ],
)
def test_look_up(profile, name, fmt, text):
    assert published_limit(profile, name, resolve_signature(find_function(name), fmt)).text == text


@pytest.mark.parametrize(
    "profile, name, fmt",
    [
        ("cuda", "gelu", "f32"),
        ("cuda", "imul", "i64"),
        ("cuda", "exp", "f16:f32"),
        ("opencl", "lgamma", "f32"),
        ("vulkan", "erf", "f32"),
        ("wgsl", "exp", "f64"),
    ],
)
def test_no_limit_is_said(profile, name, fmt):
    with pytest.raises(Unbounded, match=f"{profile} gives no limit .*{name}"):
        published_limit(profile, name, resolve_signature(find_function(name), fmt))


def test_each_name_is_a_function_with_one_limit():
    for profile, source in _profiles().items():
        for fmt, rows in source.limits.items():
            names = " ".join(rows.values()).split()
            if profile in CLAUSES:
                names += CLAUSES[profile](Signature.named((fmt,), (fmt,)).args[0])
            assert len(set(names)) == len(names)
            assert set(names) <= set(all_functions())


@pytest.mark.slow
def test_a_capture_gets_one_result_with_exact_counts(measure, tmp_path):
    """4 floats off is within Vulkan's absolute limit up to 2, and over its 3 ULP beyond."""
    x = moved(2, 0).view(np.int32) + np.arange(-3000, 3001, dtype=np.int32)
    offsets = np.arange(len(x), dtype=np.int32) % 3 * 2
    (np.log(x.view(S).astype(float)).astype(S).view(np.int32) + offsets).tofile(tmp_path / "y.bin")
    span = f"{x[0]:#x}:{x[-1]:#x}"
    flags = f"--function log --format f32 --range {span} --exhaustive --jobs 1 --profile vulkan"
    result = measure("y.bin", *flags.split(), exit_code=1)
    over = x[(x.view(S) > 2) & (offsets == 4)]
    assert result["over_limit"] == len(over) == 1000
    assert result["first_over_limit"]["args"] == [hex(over[0])]
    assert result["command"].endswith(f"--range {span} --profile vulkan")
    assert "Vulkan 1.4" in result["notes"][-1]


@pytest.mark.parametrize(
    "args, code, words",
    [
        ("libm:erff --profile vulkan", 2, "gives no limit for erf"),
        ("jnf --profile cuda", 2, "--range 128 --range all"),
        ("libm:sinf --profile cdua", 2, "Did you mean cuda"),
        ("libm:sinf --profile cuda --max-ulp 1", 2, "sets the limits"),
        ("libm:sinf --profile wgsl --range 4:4.00001", 1, "no input lies where wgsl gives a limit"),
    ],
)
def test_run_never_passes_what_a_profile_does_not_bound(ulpcheck, args, code, words):
    done = ulpcheck("run", *args.split(), "--jobs", 1, "--no-report")
    assert done.returncode == code
    assert words in " ".join((done.stdout + done.stderr).split())


@pytest.mark.slow
@pytest.mark.parametrize(
    "target, profile, outside, inside",
    [
        ("libm:sinf", "vulkan", "-100\n100\nnan", "3"),
        ("libm:jnf", "cuda", "2 1\n200 1", "128 1"),
        ("libm:lgammaf", "cuda", "-3.5\n-4.5", "0.5"),
    ],
)
def test_a_list_needs_an_input_with_a_limit(ulpcheck, tmp_path, target, profile, outside, inside):
    for rows, code in ((outside, 2), (f"{outside}\n{inside}", 0)):
        (tmp_path / "in.txt").write_text(rows)
        flags = "--profile", profile, "--inputs", "in.txt", "--jobs", 1, "--no-report"
        done = ulpcheck("run", target, *flags)
        assert (done.returncode, "no input of in.txt" in done.stderr) == (code, code == 2)
