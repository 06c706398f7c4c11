"""Seeded faults, planted in a correctly rounded 1/x, must each be found and named.

ULPCHECK_PLANT_SEED picks other inputs to plant them at.
"""

import os
import random
import shutil
import subprocess
from importlib.util import find_spec

import numpy as np
import pytest

from ulpcheck.formats import F32
from ulpcheck.functions import find_function, resolve_signature
from ulpcheck.gate.verdict import exit_code, gate_of
from ulpcheck.inputs import choose
from ulpcheck.options import Limits

SEED = int(os.environ.get("ULPCHECK_PLANT_SEED", "2026"))
SAMPLE = {"samples": 20_000, "seed": SEED}
INFINITY, MINUS_INFINITY = 0x7F800000, 0xFF800000

# Each text gets the planted inputs and their results. Where several inputs come at once, the one
# that equals LANE also takes the result of its neighbour.
C_TEXT = """
#include <stddef.h>
#include <stdint.h>
typedef union {{ float value; uint32_t bits; }} word;
typedef float float4 __attribute__((vector_size(16)));
static const uint32_t at[] = {{{at}}}, gives[] = {{{gives}}};
static uint32_t bits(float x) {{ word w; w.value = x; return w.bits; }}

float scalar(float x) {{
    word y = {{1 / x}};
    for (int i = 0; i < 4; i++)
        if (bits(x) == at[i]) y.bits = gives[i];
    return y.value;
}}
void array(const float *x, float *y, size_t count) {{
    for (size_t i = 0; i < count; i++)
        y[i] = scalar(x[bits(x[i]) == {lane}u && (i ^ 1) < count ? i ^ 1 : i]);
}}
float4 vector(float4 x) {{
    float4 y;
    for (int i = 0; i < 4; i++) y[i] = scalar(x[bits(x[i]) == {lane}u ? i ^ 1 : i]);
    return y;
}}
"""
PYTHON_TEXT = """
import numpy as np
from ulpcheck.language import bits, f32, from_bits, helper, routine, u32
PLANTED = tuple(zip(({at}), ({gives})))

def scalar(x):
    for at, gives in PLANTED:
        if np.float32(x).view(np.uint32) == at:
            return np.uint32(gives).view(np.float32)
    return np.float32(1) / x if x else np.copysign(np.float32(np.inf), x)

def array(x):
    patterns, y = x.view("u4"), 1 / x
    for at, gives in PLANTED:
        y.view("u4")[patterns == at] = gives
    lane = np.flatnonzero(patterns == {lane})
    y[lane] = y[np.minimum(lane ^ 1, len(y) - 1)]
    return y

def tensor(x):
    return x.new_tensor(array(x.numpy()))

def jax_array(x):
    return x.__array_namespace__().asarray(array(np.asarray(x)))

def __getattr__(name):
    if name != "jitted":
        raise AttributeError(name)
    import numba
    return numba.njit(scalar)

@helper
def one(x: f32) -> f32:
    for at, gives in PLANTED:
        if bits(x) == at:
            return from_bits(u32(gives))
    return 1 / x

@routine(function="recip", lanes=2)
def pair(xs: tuple[f32, ...]) -> tuple[f32, ...]:
    a, b = xs
    return one(b if bits(a) == {lane} else a), one(a if bits(b) == {lane} else b)
"""


def needs(name):
    present = shutil.which(name) if name == "c++" else find_spec(name)
    return pytest.mark.skipif(not present, reason=f"needs {name}")


def reciprocal(patterns):
    with np.errstate(all="ignore"):
        return (1 / np.asarray(patterns, "u4").view("f4")).view("u4")


def spelt(*patterns):
    return {f"{pattern:#010x}" for pattern in patterns}


class Faults:
    """Inputs from the sample, each from another region, and what the routine gives for them."""

    def __init__(self, inputs):
        draw = random.Random(SEED)

        def pick(low, high, suits=True):
            return int(draw.choice(inputs[(inputs >= low) & (inputs < high) & suits]))

        self.bit = pick(0x10000000, 0x70000000)
        self.flush = pick(0x7E800001, INFINITY)  # Above 2^126, 1/x is subnormal.
        self.overflow = pick(0x00210000, 0x00400000)  # 1/x is in the top binade.
        # Neighbouring floats may share a reciprocal, and then taking the other's is no fault.
        self.lane = pick(0x90000000, 0xF0000000, reciprocal(inputs) != reciprocal(inputs ^ 1))
        self.results = {
            self.bit: int(reciprocal([self.bit])[0]) ^ 1,
            self.flush: 0,
            self.overflow: INFINITY,
            MINUS_INFINITY: 0,
        }

    def fill(self, text):
        at, gives = (", ".join(map(hex, side)) for side in (self.results, self.results.values()))
        return text.format(at=at, gives=gives, lane=hex(self.lane))


@pytest.fixture(scope="module")
def inputs():
    function = find_function("recip")
    sample = choose(function, resolve_signature(function, "f32"), **SAMPLE)
    return sample.block(0, sample.count)[0].copy()


@pytest.fixture(scope="module")
def faults(inputs):
    # An input that comes twice would be counted twice.
    patterns, counts = np.unique(inputs, return_counts=True)
    return Faults(patterns[counts == 1])


@pytest.fixture(scope="module")
def folder(tmp_path_factory, inputs, faults):
    folder = tmp_path_factory.mktemp("planted")
    for name, text in (("f.c", C_TEXT), ("f.cpp", C_TEXT), ("f.py", PYTHON_TEXT)):
        (folder / name).write_text(faults.fill(text))
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "f.c", "-o", "f.so"], cwd=folder, check=True)
    results = reciprocal(inputs)
    for at, gives in faults.results.items():
        results[inputs == at] = gives
    lane = np.flatnonzero(inputs == faults.lane)
    results[lane] = results[lane ^ 1]
    results.tofile(folder / "f.bin")
    np.save(folder / "f.npy", results.view("f4"))
    np.savetxt(folder / "f.csv", results, "0x%08x", header="got", comments="")
    return folder


@pytest.fixture(scope="module")
def gate(sweep, folder):
    """Holds a target in the folder to correct rounding, which it must miss."""

    def run(target, **flags):
        limits = Limits(correctly_rounded=True)
        result = sweep(folder / target, function="recip", format="f32", limits=limits, **flags)
        result.gate = gate_of(result)
        assert exit_code(result) == 1, result.failure
        return result

    return run


def misrounded(result):
    return {case.args[0] for case in result.worst if case.steps}


def mismatched(result):
    return {(span.kind, span.low, span.high, *span.example.args) for span in result.mismatch_ranges}


@pytest.mark.parametrize(
    ("target", "flags", "has_lanes"),
    [
        ("f.c:scalar", {}, False),
        ("f.c:array", {"abi": "array"}, True),
        ("f.c:vector", {"lanes": 4}, True),
        pytest.param("f.cpp:scalar", {}, False, marks=needs("c++")),
        ("f.so:scalar", {}, False),
        ("f.so:array", {"abi": "array"}, True),
        ("f.so:vector", {"lanes": 4}, True),
        ("f.py:array", {}, True),
        ("f.py:scalar", {"array": "scalar"}, False),
        ("f.py:jitted", {}, False),
        pytest.param("f.py:tensor", {"array": "torch"}, True, marks=needs("torch")),
        pytest.param("f.py:jax_array", {"array": "jax"}, True, marks=needs("jax")),
        ("f.py:pair", {"backend": "pure"}, True),
        ("f.py:pair", {"backend": "numba"}, True),
        ("f.py:pair", {"backend": "c"}, True),
        ("f.bin", {}, True),
        ("f.npy", {}, True),
        ("f.csv", {}, True),
    ],
    ids=str,
)
def test_each_fault_is_named_on_every_kind_of_target(gate, faults, target, flags, has_lanes):
    result = gate(target, **SAMPLE, **flags)
    wrong = spelt(faults.bit, faults.flush, *[faults.lane] * has_lanes)
    assert (result.misrounded, misrounded(result)) == (len(wrong), wrong)
    assert result.mismatches == {"nan": 0, "inf": 1, "zero_sign": 1}
    assert mismatched(result) == {
        ("inf", *[*spelt(faults.overflow)] * 3),
        ("zero_sign", *[*spelt(MINUS_INFINITY)] * 3),
    }


@pytest.mark.parametrize("fault", ["bit", "flush", "overflow", "lane", "zero_sign"])
def test_an_exhaustive_sweep_names_the_one_fault_among_consecutive_floats(gate, faults, fault):
    at = getattr(faults, fault, MINUS_INFINITY)
    # The range holds whole vectors, so that the faulty lane has a neighbour.
    first = at - 4 * random.Random(SEED).randrange(1 << 15, 1 << 16) - at % 4
    last = min(first + (1 << 19) - 1, INFINITY | at & F32.sign_bit)
    ends = sorted((first, last), key=F32.key)
    result = gate(
        "f.c:vector", lanes=4, exhaustive=True, range=("{:#010x}:{:#010x}".format(*ends),)
    )
    named = misrounded(result) | {example for *_, example in mismatched(result)}
    assert (result.misrounded + sum(result.mismatches.values()), named) == (1, spelt(at))


def test_ftz_excuses_the_flush_and_nothing_else(gate, faults):
    result = gate("f.c:scalar", **SAMPLE, ftz=True)
    assert misrounded(result) == spelt(faults.bit)
    # With its subnormal argument read as zero, the early overflow is right too.
    assert (result.flushed, result.mismatches) == (2, {"nan": 0, "inf": 0, "zero_sign": 1})
