"""What small runs cost: one command, a gate of 50 checks, and a pytest file of 50 calls.

Needs PyTorch. Each figure is the least CPU time of a few warm runs, workers included. Give the
command of another release as arguments, and its figures stand beside ours.
"""

import sys
from pathlib import Path

from timing import SCRATCH, cost_of, describe_machine, heading, row

REPEATS = 3
NAMES = ("exp", "log", "sin", "cos", "tanh", "sqrt", "log2", "expm1", "log1p", "cbrt")
RANGES = ("0.125:0.25", "0.25:0.5", "0.5:1", "1:2", "2:4")

GATE = "[defaults]\nsamples = 2000\nmax_ulp = 4\n" + "".join(
    f'[[check]]\nname = "{name}{number}"\ntarget = "libm:{name}f"\nrange = ["{span}"]\n'
    for name in NAMES
    for number, span in enumerate(RANGES)
)
TESTS = f"""
import numpy, pytest, ulpcheck

@pytest.mark.parametrize("span", {RANGES})
@pytest.mark.parametrize("name", {NAMES})
def test_error(name, span):
    routine = getattr(numpy, name)
    ulpcheck.assert_ulp(
        lambda x: routine(x), function=name, format="f32", range=span, samples=2000, max_ulp=4
    )
"""


def least(*command):
    cost_of(*command)
    return min(cost_of(*command).cpu for _ in range(REPEATS))


def written(name, text):
    Path(SCRATCH.name, name).write_text(text)
    return str(Path(SCRATCH.name, name))


if __name__ == "__main__":
    describe_machine()
    releases = [[sys.executable, "-m", "ulpcheck"], *filter(None, [sys.argv[1:]])]
    heading("CPU seconds", *("ours", "theirs")[: len(releases)])
    for label, *words in (
        ("a million samples of libm:expf", "run", "libm:expf"),
        ("every bf16 of torch:tanh", "run", "torch:tanh", "--format=bf16"),
        ("a gate of 50 small checks", "gate", written("gate.toml", GATE)),
    ):
        outs = (f"--out={SCRATCH.name}/{number}" for number in range(len(releases)))
        commands = zip(releases, outs, strict=True)
        row(label, *(least(*release, *words, "--no-report", out) for release, out in commands))
    for module in ("numpy", "torch"):
        row(f"import {module}", least(sys.executable, "-c", f"import {module}"))
    pytest = sys.executable, "-m", "pytest", "-pno:cacheprovider", written("test_50.py", TESTS)
    row("each of 50 calls of assert_ulp", least(*pytest) / 50)
