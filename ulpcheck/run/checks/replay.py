"""Shell commands that show a finding again. They leave the run's own report alone."""

from collections.abc import Sequence
from itertools import groupby

from ulpcheck.options import Limits, command_for
from ulpcheck.run.cases import hexes
from ulpcheck.run.checks.placements import Placement, Row
from ulpcheck.run.job import Job


def _listing(job: Job, rows: Sequence[Row], file: str) -> str:
    words = []
    for row, run in groupby(rows):
        text, count = ",".join(hexes(row, job.signature.args)), len(list(run))
        words += [f"$(yes {text} | head -n {count})"] if count > 3 else [text] * count
    return f"printf '%s\\n' {' '.join(words)} > {file}"


def _command(job: Job) -> str | None:
    """`ulpcheck run` with the flags that name the routine; None if only Python can name it."""
    request = job.target.request
    if request is None or request.callable is not None:
        return None
    return f"{command_for(request, Limits())} --no-report"


def replay_check(job: Job, name: str, row: Row) -> str:
    """Run one check on one input."""
    if (command := _command(job)) is None:
        return ""
    listing = _listing(job, [row], "replay.txt")
    return f"{listing}; {command} --inputs replay.txt --check {name} --out replay"


def replay_placements(job: Job, first: Placement, second: Placement) -> str:
    """Run two arrays, with no check, and print the input's row of each dump."""
    if (command := _command(job)) is None:
        a, b = (
            " ".join(",".join(hexes(row, job.signature.args)) for row in placement.rows)
            for placement in (first, second)
        )
        return f"call it on the patterns [{a}], then on [{b}]"
    if second.stride != 1:  # A list of inputs has no stride, but the check gives it one.
        return replay_check(job, "lanes", second.rows[second.index])
    return (
        f"{_listing(job, first.rows, 'replay-a.txt')}; "
        f"{_listing(job, second.rows, 'replay-b.txt')}; "
        f"for c in a b; do {command} --inputs replay-$c.txt --dump replay-$c.csv --out replay "
        f"> /dev/null; done; "
        f"sed -n {first.index + 2}p replay-a.csv; sed -n {second.index + 2}p replay-b.csv"
    )
