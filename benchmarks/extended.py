"""How fast f80 and f128 are judged, in thousands of inputs a CPU second with one worker.

Each figure is the difference between two sizes of the whole command, so start-up is not in it.
"""

from timing import describe_machine, heading, row, run

FEW, MANY = 10_000, 110_000
FUNCTIONS = ("exp", "log", "sin")


def rate(target):
    few, many = (run(target, "--jobs", "1", "--samples", str(count)).cpu for count in (FEW, MANY))
    return (MANY - FEW) / (many - few) / 1e3


if __name__ == "__main__":
    describe_machine()
    heading("Function", "long double", "f128")
    for name in FUNCTIONS:
        row(f"`{name}`", rate(f"libm:{name}l"), rate(f"libm:{name}f128"))
