"""Guided search on the C library's f64 functions, beside the worst inputs that are known.

With no arguments, the cost of `libm:exp --search 2e8` beside that of the bare calls.
Or give a budget, and some functions or none for all. MPFR confirms each worst case.
"""

import ctypes
import json
import math
import sys
import time
from pathlib import Path

import gmpy2
import numpy as np
from timing import SCRATCH, describe_machine, heading, row, run

from ulpcheck.formats import F64, show_hex
from ulpcheck.targets import Request, resolve

# The worst inputs for glibc in Gladman, Innocente, Mather and Zimmermann, "Accuracy of Mathematical
# Functions in Single, Double, Double Extended, and Quadruple Precision", read second-hand. Their
# errors are measured here, so a row stays fair under another version of the library.
KNOWN = {
    "exp": "-0x1.49f33ad2c1c58p+9",
    "log": "0x1.1211bef8f68e9p+0",
    "log10": "0x1.de02157073b31p-1",
    "cbrt": "0x1.7a337e1ba1ec2p-257",
    "pow": "0x1.010e2e7ee71aep+0,0x1.44bf0047427f6p+17",
    "j0": "0x1.33d152e971b4p+1",
    "sin": "-0x1.f8b791cafcdefp+4",
    "tan": "-0x1.317cd745dd37cp+9",
    "exp2": "-0x1.1a4ce073ea908p-5",
    "expm1": "0x1.63e063d87938p-2",
    "log1p": "-0x1.2bf183e0344b2p-2",
    "atan": "0x1.f9004c4fef9eap-4",
    "sinh": "-0x1.633c654fee2bap+9",
    "erf": "0x1.c332bde7ca515p-5",
    "hypot": "0x0.603e52daf0bfdp-1022,-0x0.a622d0a9a433bp-1022",
    "atan2": "0x1.ed6060626eecfp-429,0x1.f42ebb62994dcp-426",
}
# Huge seeds dwarf these known figures, so the functions are also searched without them.
ALSO_WITHIN = {"sin": "-1e6:1e6", "tan": "-1e6:1e6"}


def known_error(name):
    listing = Path(SCRATCH.name, "known.txt")
    listing.write_text(KNOWN[name])
    return json.loads(run(f"libm:{name}", "--inputs", listing).output)["max_ulp"]


def mpfr_error(name, args):
    routine = getattr(ctypes.CDLL("libm.so.6"), name)
    routine.restype, routine.argtypes = ctypes.c_double, [ctypes.c_double] * len(args)
    with gmpy2.context(precision=2000):
        exact = (pow if name == "pow" else getattr(gmpy2, name))(*map(gmpy2.mpfr, args))
        ulp = gmpy2.exp2(max(gmpy2.get_exp(exact) - 53, -1074))
        return float(abs(routine(*args) - exact) / ulp)


def cost_row(budget=200_000_000):
    """The bare calls are on ordinary inputs, from 1/16 to 16."""
    routine = resolve(Request(target="libm:exp")).load()
    given = np.exp2(np.random.default_rng(0).uniform(-4, 4, 1 << 16)).view(np.uint64)
    got, started = np.empty_like(given), time.process_time()
    for _ in range(budget >> 16):
        routine(0, [given], [got])
    bare = time.process_time() - started
    run("libm:exp", "--search", "2e7")  # Fits the screen and compiles every kernel.
    cost = run("libm:exp", "--search", str(budget), "--jobs", "1").cpu
    heading("Command", "CPU seconds", "bare calls", "ratio")
    row("`libm:exp --search 2e8`", cost, bare, cost / bare)


def search_row(name, budget, *flags):
    run(f"libm:{name}", "--search", "2000", *flags)  # Fits the screen and compiles its kernels.
    cost = run(f"libm:{name}", "--search", budget, *flags)
    result, known = json.loads(cost.output), known_error(name)
    found = result["max_ulp"]
    args = [F64.value(int(bits, 16)) for bits in result["worst"][0]["args"]]
    if not math.isclose(mpfr_error(name, args), found, rel_tol=1e-9):
        sys.exit(f"MPFR finds {mpfr_error(name, args)} ULP for {name} at {args}, not {found}")
    where = ", ".join(show_hex(int(bits, 16), F64) for bits in result["worst"][0]["args"])
    excess = f"{(found - 0.5) / (known - 0.5):,.2f}" if known > 0.5 else "-"
    figures = f"{known:.8g}", f"{found:.8g}", f"{found / known:,.3f}", excess
    row(f"`{' '.join((name, *flags))}`", *figures, f"`{where}`", round(cost.cpu))


if __name__ == "__main__":
    describe_machine()
    if not sys.argv[1:]:
        cost_row()
        sys.exit()
    budget, *names = sys.argv[1:]
    if unknown := set(names) - set(KNOWN):
        sys.exit(f"no known figure for {', '.join(sorted(unknown))}; name {', '.join(KNOWN)}")
    ratios = "found / known", "the same for the excess over 0.5"
    heading("Function", "known ULP", "found ULP", *ratios, "at", "CPU seconds")
    for name in names or KNOWN:
        search_row(name, budget)
        if name in ALSO_WITHIN:
            search_row(name, budget, "--range", ALSO_WITHIN[name])
