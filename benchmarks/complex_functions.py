"""How fast the C library's complex functions are measured, on the default kind of sample.

Each figure is millions of inputs a CPU second with one worker, for the whole warm command. Name
some functions to run only those. `hypotf`, with its hand-written screen, is the yardstick.
"""

import sys

from timing import describe_machine, heading, row, run

SAMPLES = 10_000_000
NAMES = "cabs carg csqrt cexp clog csin ccos ctan casin cacos catan cpow"


def rate(target):
    def cost(count):
        return run(target, "--jobs", "1", "--samples", str(count)).cpu

    cost(SAMPLES // 100)
    return SAMPLES / cost(SAMPLES) / 1e6


if __name__ == "__main__":
    describe_machine()
    heading("Routine", "millions a second", "time in yardsticks")
    unit = rate("libm:hypotf")
    for name in sys.argv[1:] or NAMES.split():
        own = rate(f"libm:{name}f")
        row(f"`{name}f`", own, unit / own)
