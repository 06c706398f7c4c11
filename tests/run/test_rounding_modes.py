"""`--rounding` end to end: the routine runs in the mode, and is judged as MPFR judges it."""

import gmpy2
import numpy as np
import pytest

from ulpcheck.formats import F32, F64
from ulpcheck.targets import Isolated, Request, resolve

MODES = {"up": gmpy2.RoundUp, "down": gmpy2.RoundDown, "zero": gmpy2.RoundToZero}


@pytest.fixture(scope="module")
def sweep(sweep):
    def run(target, fmt, first, count, rounding, **flags):
        """An exhaustive run of `count` patterns, from `first` away from zero."""
        ends = sorted((first, first + count - 1), key=fmt.key)
        span = ":".join(f"0x{end:0{fmt.width // 4}x}" for end in ends)
        return sweep(target, exhaustive=True, range=(span,), rounding=rounding, **flags)

    return run


def pattern(fmt, value):
    return int(fmt.encode(np.array([value]))[0])


def by_mpfr(target, name, fmt, first, count, rounding):
    """The count of misrounded results, the most steps, and the largest error."""
    inputs = np.arange(first, first + count, dtype=fmt.dtype)
    got = np.empty_like(inputs)
    Isolated(resolve(Request(target=target, rounding=rounding)), rounding)(0, [inputs], [got])
    narrow, wide = gmpy2.ieee(fmt.width), gmpy2.context(precision=400)
    narrow.round = MODES[rounding]
    steps, errors = [], []
    for x, bits in zip(fmt.decode(inputs).tolist(), got.tolist(), strict=True):
        want = pattern(fmt, float(getattr(narrow, name)(x)))
        steps.append(abs(fmt.ordinal(bits) - fmt.ordinal(want)))
        exact = getattr(wide, name)(x)
        if gmpy2.get_exp(exact) <= fmt.emax + 1 and fmt.is_finite(bits):
            unit = max(gmpy2.get_exp(exact) - 1, fmt.emin) - fmt.fraction_bits
            errors.append(abs(float(wide.sub(fmt.value(bits), exact) / gmpy2.mpfr(2) ** unit)))
    return np.count_nonzero(steps), max(steps), max(errors)


@pytest.mark.slow
@pytest.mark.parametrize(
    "target, name, fmt, middle, rounding",
    [
        ("libm:sinf", "sin", F32, np.pi / 2, "up"),  # Results reach 1, and some pass it.
        ("libm:sinf", "sin", F32, -(2.0**-30), "up"),  # On the plateau, across a power of two.
        ("libm:expf", "exp", F32, 88.72284, "up"),  # Overflow gives infinity.
        ("libm:expf", "exp", F32, 88.72284, "zero"),  # Overflow gives the largest float.
        ("libm:expf", "exp", F32, -103.2789, "down"),  # The least subnormal, or zero.
        ("libm:tanhf", "tanh", F32, -12.0, "zero"),  # Just above -1.
        ("libm:log", "log", F64, 1.5, "down"),
        ("tanhf", "tanh", F32, 0.75, "down"),
    ],
)
def test_figures_agree_with_mpfr(sweep, target, name, fmt, middle, rounding):
    first, count = pattern(fmt, middle) - 1024, 2048
    result = sweep(target, fmt, first, count, rounding)
    misrounded, steps, error = by_mpfr(target, name, fmt, first, count, rounding)
    assert (result.misrounded, result.max_steps) == (misrounded, steps)
    assert result.max_ulp == pytest.approx(error, abs=2**-16)
    assert (result.compared, result.undecided) == (count, 0)
    assert result.escalated < 20


@pytest.mark.slow
@pytest.mark.parametrize("target, rounding", [("libm:sqrtf", "up"), ("sqrtf", "zero")])
def test_the_routine_runs_in_the_mode(sweep, target, rounding):
    result = sweep(target, F32, pattern(F32, 2.0), 1 << 16, rounding)
    assert (result.misrounded, result.undecided) == (0, 0)
    assert 0.99 < result.max_ulp < 1
    assert result.escalated < 100


@pytest.mark.slow
@pytest.mark.parametrize(
    "start, rounding",
    [(2.0**-130, "down"), (2.0**-30, "down"), (-(2.0**-30), "down"), (2.0**-30, "up")],
)
def test_a_sine_that_returns_its_argument(sweep, tmp_path, start, rounding):
    """sin x lies just inside x, so only rounding away from zero gives x."""
    (tmp_path / "same.c").write_text("float same(float x) { return x; }")
    count, names = 1 << 18, {"function": "sin", "format": "f32"}
    result = sweep(f"{tmp_path}/same.c:same", F32, pattern(F32, start), count, rounding, **names)
    away = rounding == ("up" if start > 0 else "down")
    assert (result.misrounded, result.undecided) == (0 if away else count, 0)
    assert result.escalated < 100


@pytest.mark.parametrize(
    "target", [("numpy:sin", "--format", "f32"), ("sinf", "--backend", "pure")]
)
def test_a_target_that_cannot_switch_is_refused(ulpcheck, target):
    done = ulpcheck("run", *target, "--rounding", "up", "--jobs", "1")
    assert done.returncode == 2
    assert "--rounding up" in done.stderr
