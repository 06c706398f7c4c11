"""`ulpcheck gate`."""

import contextlib
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from ulpcheck.cli import options
from ulpcheck.cli.messages import say
from ulpcheck.errors import EXIT_INTERRUPTED, unknown_name
from ulpcheck.options import OPTIONS

if TYPE_CHECKING:
    from ulpcheck.gate.baseline import Record
    from ulpcheck.gate.file import Entry, GateFile
    from ulpcheck.gate.suite import Outcome


@click.command(
    "gate",
    short_help="Run every check of a gate file.",
    epilog="""\b
Examples:
  ulpcheck gate accuracy.toml
  ulpcheck gate accuracy.toml --only 'exp*' --no-report
  ulpcheck gate accuracy.toml --update""",
)
@click.argument("path", metavar="FILE.toml", type=click.Path(path_type=Path))
@click.option("--update", is_flag=True, help="Record today's figures as the baseline.")
@click.option("--only", metavar="NAME", multiple=True, help="Run this check; * matches anything.")
@click.option(
    "--backend",
    type=click.Choice(OPTIONS["backend"].choices, case_sensitive=False),
    help="For built-in routines, and checks that set a backend.",
)
@options.flags("jobs", "timeout", "scheduler")
@click.option("--out", metavar="DIR", default="reports", help="Where to write.  [default: reports]")
@click.option("--no-report", is_flag=True, help="Skip the HTML pages and the plots.")
@options.json_option
def command(path: Path, out: str, as_json: bool, only: tuple[str, ...], **given: Any) -> None:
    """Run every check of a gate file, and exit with the highest code.

    It prints one table, and writes index.html, junit.xml, summary.md and a folder for each check.
    If FILE.baseline.json exists, anything worse than it records fails too.

    \b
    Keys are the flags of `ulpcheck run`; paths start from the file's folder:
      [[check]]
      target = "src/fast.c:my_expf"
      function = "exp"
      format = "f32"
      range = ["-87:88"]
      max_ulp = 1.5
    """
    from ulpcheck.gate.baseline import read_baseline
    from ulpcheck.gate.file import read_gate_file
    from ulpcheck.report.gate import highest_code, print_gate, to_json, write_gate

    gate = read_gate_file(path)
    entries, folder = _chosen(gate, only), Path(out)
    baseline = None
    if gate.baseline.exists() or (gate.baseline_required and not given["update"]):
        baseline = read_baseline(gate.baseline)
    spared = _reserve(gate, entries, folder, report=not given["no_report"])
    outcomes = _run(gate, entries, baseline, folder.absolute(), spared, given)

    words = ["ulpcheck", "gate", str(path), *(word for name in only for word in ("--only", name))]
    words += ["--backend", given["backend"]] if given["backend"] else []
    try:
        if as_json:
            click.echo(to_json(outcomes))
        else:
            print_gate(outcomes)
    finally:
        page = write_gate(gate, outcomes, folder, shlex.join(words), pages=not given["no_report"])
    say(f"Wrote {click.format_filename(page)}")
    if highest_code(outcomes) != EXIT_INTERRUPTED:
        _tend_baseline(gate, baseline or {}, outcomes, given["update"])
    raise click.exceptions.Exit(highest_code(outcomes))


def _chosen(gate: "GateFile", patterns: tuple[str, ...]) -> "list[Entry]":
    from fnmatch import fnmatchcase

    def matches(name: str, pattern: str) -> bool:
        return name == pattern or fnmatchcase(name, pattern)

    names = [entry.name for entry in gate.entries]
    for pattern in patterns:
        if not any(matches(name, pattern) for name in names):
            raise unknown_name("check", pattern, names, f"{gate.path} has none of that name.")
    return [each for each in gate.entries if any(matches(each.name, p) for p in patterns or "*")]


def _reserve(gate: "GateFile", entries: "list[Entry]", folder: Path, *, report: bool) -> list[Path]:
    """Refuse a folder where a file would be lost. Returns the files that the gate reads."""
    from ulpcheck.outputs import reserve
    from ulpcheck.report.folder import run_files
    from ulpcheck.report.gate import gate_files

    spared = [gate.path.absolute(), gate.baseline.absolute()]
    with contextlib.chdir(gate.path.parent):
        spared += {file for entry in gate.entries for file in entry.flags.files}
    checks = {folder / entry.name: run_files(report=report) for entry in entries}
    reserve({folder: gate_files(pages=report)} | checks, spared)
    return spared


def _run(
    gate: "GateFile",
    entries: "list[Entry]",
    baseline: "dict[str, Record] | None",
    folder: Path,
    spared: list[Path],
    given: dict[str, Any],
) -> "list[Outcome]":
    from ulpcheck.cli.output import watching
    from ulpcheck.gate.suite import Suite
    from ulpcheck.run.runner import Execution, open_pool

    jobs = given["jobs"] or gate.jobs
    shared = Execution(jobs=jobs, timeout=given["timeout"], scheduler=given["scheduler"])
    home, outcomes = gate.path.parent, []
    # Running from the file's folder makes every path in it start there, those in cflags too.
    with contextlib.chdir(home), open_pool(shared) as pool:
        suite = Suite(pool, baseline, given["update"], given["backend"])
        for number, entry in enumerate(entries, 1):
            with watching() as progress:
                timeout = entry.timeout if given["timeout"] is None else given["timeout"]
                execution = replace(shared, timeout=timeout, progress=progress)
                outcomes.append(outcome := suite.run(entry, execution))
            if outcome.result and home != Path():
                outcome.result.command = f"cd {shlex.quote(str(home))} && {outcome.result.command}"
            _save(outcome, folder / entry.name, spared, report=not given["no_report"])
            say(f"[{number}/{len(entries)}] {entry.name}: {outcome.word}")
            if outcome.code == EXIT_INTERRUPTED:
                break
    return outcomes


def _save(outcome: "Outcome", folder: Path, spared: list[Path], *, report: bool) -> None:
    from ulpcheck.errors import RunError
    from ulpcheck.report import write_report
    from ulpcheck.report.folder import save_result, set_aside

    if outcome.result is None:
        set_aside(folder, spared)
        return
    try:
        save_result(outcome.result, folder, spared)
        if report:
            write_report(outcome.result, folder, spared)
    except RunError as error:
        outcome.fail(error.exit_code, str(error))
    except KeyboardInterrupt:
        outcome.fail(EXIT_INTERRUPTED, "interrupted")


def _tend_baseline(
    gate: "GateFile", old: "dict[str, Record]", outcomes: "list[Outcome]", update: bool
) -> None:
    """Record the new figures; a check that did not run to its end keeps its old ones."""
    from ulpcheck.gate.baseline import write_baseline

    names = {entry.name for entry in gate.entries}
    new = {outcome.entry.name: outcome.record for outcome in outcomes if outcome.record}
    if new:
        kept = {name: old[name] for name in names & old.keys()}
        write_baseline(gate.baseline.resolve(), kept | new)  # A link to it stays a link.
        say(f"Recorded {len(new)} of {len(names)} checks in {gate.baseline}")
    elif not update and (gone := sorted(old.keys() - names)):
        listed = ", ".join(gone)
        say(f"ulpcheck: no check is left for {listed}; --update drops them")
