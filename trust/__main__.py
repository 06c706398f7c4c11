"""The command: every function, in every format, through each check."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import click

from trust import escalation, extended, radii, verdicts
from trust.subject import Findings, Subject
from ulpcheck.errors import UsageError
from ulpcheck.formats import FORMATS, FloatFormat, RecodedFormat
from ulpcheck.functions import Context, all_functions, resolve_signature
from ulpcheck.language import default_backend

_SHOWN = 4  # Faults of one function in one format.


def formats_of(function):
    for name, fmt in FORMATS.items():
        # The independent judge knows IEEE 754's layout only. The tests hold the others, and casts
        # of integers, to gfloat and ml_dtypes.
        is_cast_of_integers = function.name == "cast" and not isinstance(fmt, FloatFormat)
        if (isinstance(fmt, RecodedFormat) and not fmt.is_extended) or is_cast_of_integers:
            continue
        try:
            function.definitions(Context(resolve_signature(function, name)))
        except UsageError:
            continue
        yield name


def examine(subject, effort):
    if subject.signature.is_extended:
        extended.examine(subject, int(100 * effort) + 4)
        return
    inputs = subject.inputs(int(subject.function.default_samples / 1000 * effort) + 200)
    columns = inputs.block(0, inputs.count)
    radii.check_radii(subject, columns, interior=max(int(2 * effort), 1))
    fmt, *others = subject.signature.args
    runs = []
    if isinstance(fmt, FloatFormat) and not others:
        is_quick = fmt.name == "f32"
        centres = subject.random.choice(columns[0], int((16 if is_quick else 2) * effort) + 2)
        runs = list(verdicts.runs_around(subject, centres.tolist(), 128))
        if is_quick:  # A long run of wild results takes the rough path.
            runs[0] = next(verdicts.runs_around(subject, [int(centres[0])], 2048))
    for rules in verdicts.RULES:
        kept = subject.random.permutation(inputs.count)[: int(2000 * effort) + 20]
        verdicts.check_verdicts(subject, [column[kept] for column in columns], rules)
        verdicts.check_runs(subject, runs, rules)
    escalation.check_escalation(subject, int(effort * (1 << 18)) + 1)


def examine_function(name, format_names, effort, seed, backend):
    findings, started = Findings(), time.process_time()
    for format_name in formats_of(all_functions()[name]):
        if format_name in format_names:
            subject = Subject(name, format_name, backend, seed)
            try:
                examine(subject, effort)
            except Exception as error:  # One crash must not hide what the rest would find.
                subject.findings.faults.append(f"{subject.label}: {error!r}")
            for fault in subject.findings.faults[:_SHOWN]:
                click.echo(f"  FAULT {fault}")
            for note in subject.findings.slow:
                click.echo(f"  slow  {note}")
            findings.merge(subject.findings)
            findings.counts["pairs of a function and a format"] += 1
    seconds = time.process_time() - started
    click.echo(f"{name}: {len(findings.faults):,} faults, {seconds:.0f} s")
    return findings


@click.command()
@click.argument(
    "names", nargs=-1, type=click.Choice(sorted(all_functions())), metavar="[FUNCTION]..."
)
@click.option("--format", "formats", multiple=True, type=click.Choice(list(FORMATS)))
@click.option("--effort", default=1.0, type=click.FloatRange(0), help="Scales every sample.")
@click.option("--seed", default=0, type=click.IntRange(0))
@click.option("--backend", default=default_backend, type=click.Choice(["c", "numba"]))
@click.option("--jobs", type=click.IntRange(1), help="Processes; by default, one for each core.")
def main(names, formats, effort, seed, backend, jobs):
    """Hold the oracle to MPFR and GMP: all functions and formats, or those named."""
    task = partial(
        examine_function, format_names=formats or FORMATS, effort=effort, seed=seed, backend=backend
    )
    total = Findings()
    with ProcessPoolExecutor(jobs) as pool:
        for findings in pool.map(task, names or all_functions()):
            total.merge(findings)
    click.echo()
    for kind, count in total.counts.items():
        click.echo(f"{count:>14,}  {kind}")
    for figure, (value, where) in total.peaks.items():
        click.echo(f"{value:>14.3g}  {figure} ({where})")
    click.echo(f"{len(total.slow):>14,}  slow screens")
    click.echo(f"{len(total.faults):>14,}  faults")
    raise SystemExit(1 if total.faults or not total.counts else 0)


if __name__ == "__main__":
    main()
