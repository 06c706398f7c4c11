"""Flags in CC are for the user's source, and leave the checker's own arithmetic alone."""

import os
import shlex
import subprocess
import sys

import pytest

from ulpcheck.language.compilers import find_compiler

# It runs apart, as a library that turns on flush-to-zero would do so for every later test.
SCRIPT = """
import ctypes, math
from ulpcheck.language.c_build import build_library
from ulpcheck.targets.loops import cached_loop

cached_loop("define void @loop() { ret void }")
text = "double rest(double a, double b) { return a != a ? -1 : b - ((a + b) - a); }"
rest = ctypes.CDLL(str(build_library(text))).rest
rest.argtypes, rest.restype = [ctypes.c_double] * 2, ctypes.c_double
print(rest(math.nan, 1.0), rest(1.0, 1e-30), rest(1.0, 5e-324).hex())
"""


@pytest.mark.parametrize(
    "flags", ["-ffast-math", "-Ofast", "-funsafe-math-optimizations -ffinite-math-only"]
)
def test_kernels_keep_nans_roundings_and_subnormals(flags, tmp_path):
    given = {"CC": f"{shlex.join(find_compiler())} {flags}", "ULPCHECK_CACHE": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=os.environ | given, capture_output=True, text=True
    )
    assert done.stdout.split() == ["-1.0", "1e-30", (5e-324).hex()], done.stderr
    assert len([*tmp_path.rglob("*.so")]) == 2
