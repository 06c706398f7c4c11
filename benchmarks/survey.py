"""The cost of a survey's cell: every one-argument function of PyTorch in f16 and bf16, warm."""

import json

from timing import SCRATCH, run, ulpcheck

from ulpcheck.functions import find_function

offered = json.loads(ulpcheck("list", "torch", "--json").output)
functions = {row["function"] for row in offered if row["function"]}
unary = sorted(name for name in functions if find_function(name).shape.startswith("f:"))
words = ["survey", "torch", "--format", "f16", "--format", "bf16", "--jobs", "2", "--json"]
words += [word for name in unary for word in ("--function", name)]

ulpcheck(*words, "--no-report", "--out", f"{SCRATCH.name}/warming")
alone = run("torch:exp", "--format", "f16")
print("| Survey | Cells | CPU s a cell | Wall s a cell | CPU, against one `run` |")
print("|---|--:|--:|--:|--:|")
for label, flags in (("results only", ["--no-report"]), ("with reports", [])):
    cost = ulpcheck(*words, *flags, "--out", f"{SCRATCH.name}/{len(flags)}")
    cells = sum(cell["status"] == "measured" for cell in json.loads(cost.output)["cells"])
    cpu, wall = cost.cpu / cells, cost.wall / cells
    print(f"| {label} | {cells} | {cpu:.3f} | {wall:.3f} | {cpu / alone.cpu:.2f} |")
