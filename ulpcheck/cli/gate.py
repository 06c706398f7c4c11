"""`ulpcheck gate`."""

import contextlib
import dataclasses
import re
import shlex
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ulpcheck.cli import options
from ulpcheck.cli.messages import say
from ulpcheck.errors import EXIT_INTERRUPTED, UsageError, unknown_name
from ulpcheck.options import OPTIONS, Flags, take

if TYPE_CHECKING:
    from ulpcheck.formats import Signature
    from ulpcheck.gate.baseline import Record
    from ulpcheck.gate.entry import Entry
    from ulpcheck.gate.file import GateFile
    from ulpcheck.gate.suite import Outcome

_USUAL_FOLDER = "reports"


class _Command(options.Withdrawing):
    def withdraw(self, given: dict[str, Any], args: list[str], error: Exception) -> None:
        if given.get("path"):
            _withdraw(Path(given.get("out") or _USUAL_FOLDER), error, [])


def _settings(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    for text in texts:
        if not re.match(r"\w+=", text):
            raise UsageError(f"--set {text} gives no value; write NAME=VALUE")
    return dict(text.split("=", 1) for text in texts)


@click.command(
    "gate",
    cls=_Command,
    short_help="Run every check of a gate file.",
    epilog="""\b
Examples:
  ulpcheck gate accuracy.toml
  ulpcheck gate accuracy.toml --only 'exp*' --no-report
  ulpcheck gate accuracy.toml --set BUILD=$PWD/build
  ulpcheck gate accuracy.toml --update""",
)
@click.argument("path", metavar="FILE.toml", type=click.Path(path_type=Path))
@click.option("--update", is_flag=True, help="Record today's figures as the baseline.")
@click.option("--only", metavar="NAME", multiple=True, help="Run this check; * matches anything.")
@click.option(
    "--set",
    "settings",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_settings,
    help="Fill ${NAME} in the file; the environment does so otherwise.",
)
@click.option(
    "--backend",
    type=click.Choice(OPTIONS["backend"].choices, case_sensitive=False),
    help="For built-in routines, and checks that set a backend.",
)
@options.flags("jobs", "timeout", "scheduler")
@click.option(
    "--out", metavar="DIR", default=_USUAL_FOLDER, help="Where to write.  [default: reports]"
)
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
    from ulpcheck.gate.baseline import read_baseline, under_todays_names
    from ulpcheck.gate.file import read_gate_file
    from ulpcheck.report.gate import highest_code, print_gate, to_json, withdraw, write_gate

    folder, baseline = Path(out), None
    spared = [path.absolute()]
    try:
        gate = read_gate_file(path, given["settings"])
        spared = gate.files
        if gate.baseline.exists() or (gate.baseline_required and not given["update"]):
            baseline = under_todays_names(read_baseline(gate.baseline), gate.entries)
        gate = _with_rests(gate, given)
        entries = _chosen(gate, only)
        _reserve(entries, folder, spared, report=not given["no_report"])
    except BaseException as error:
        _withdraw(folder, error, spared)
        raise
    # Said first, since a gate that is killed can say nothing.
    names = (entry.name for entry in entries)
    withdraw(folder, names, "Unfinished", "The gate is running, or was stopped.", spared)
    outcomes = _run(gate, entries, baseline, folder.absolute(), spared, given)
    if highest_code(outcomes) != EXIT_INTERRUPTED:
        _tend_baseline(gate, baseline or {}, outcomes, given["update"])

    words = ["ulpcheck", "gate", str(path), *(word for name in only for word in ("--only", name))]
    words += [word for pair in given["settings"].items() for word in ("--set", "=".join(pair))]
    words += ["--backend", given["backend"]] if given["backend"] else []
    try:
        if as_json:
            click.echo(to_json(outcomes))
        else:
            print_gate(outcomes)
    finally:
        page = write_gate(gate, outcomes, folder, shlex.join(words), pages=not given["no_report"])
    say(f"Wrote {click.format_filename(page)}")
    raise click.exceptions.Exit(highest_code(outcomes))


def _withdraw(folder: Path, error: BaseException, spared: list[Path]) -> None:
    from ulpcheck.report.gate import earlier_checks, withdraw

    word = "Refused" if isinstance(error, UsageError | click.UsageError) else "Unfinished"
    withdraw(folder, earlier_checks(folder), word, str(error) or "Interrupted.", spared)


def _is_chosen(name: str, patterns: tuple[str, ...]) -> bool:
    return not patterns or name in patterns or any(fnmatchcase(name, each) for each in patterns)


def _chosen(gate: "GateFile", patterns: tuple[str, ...]) -> "list[Entry]":
    names = [entry.name for entry in gate.entries]
    for pattern in patterns:
        if not any(_is_chosen(name, (pattern,)) for name in names):
            raise unknown_name("check", pattern, names, f"{gate.path} has none of that name.")
    return [entry for entry in gate.entries if _is_chosen(entry.name, patterns)]


def _with_rests(gate: "GateFile", given: dict[str, Any]) -> "GateFile":
    """Which ranges a check's regions leave depends on its formats, which its target may imply."""
    from ulpcheck.gate.regions import with_rests
    from ulpcheck.run.engine import Engine
    from ulpcheck.run.execution import Execution

    def signature_of(flags: Flags) -> "Signature":
        with contextlib.chdir(gate.path.parent), engine.harness(flags) as harness:
            return harness.target.signature

    with Engine(Execution(jobs=1, timeout=given["timeout"])) as engine:
        return dataclasses.replace(gate, entries=with_rests(gate.entries, signature_of))


def _reserve(entries: "list[Entry]", folder: Path, spared: list[Path], *, report: bool) -> None:
    """Refuse a folder where a file would be lost."""
    from ulpcheck.outputs import reserve
    from ulpcheck.report.folder import run_files
    from ulpcheck.report.gate import gate_files

    checks = {folder / entry.name: run_files(report=report) for entry in entries}
    reserve({folder: gate_files(pages=report)} | checks, spared)


def _run(
    gate: "GateFile",
    entries: "list[Entry]",
    baseline: "dict[str, Record] | None",
    folder: Path,
    spared: list[Path],
    given: dict[str, Any],
) -> "list[Outcome]":
    from ulpcheck.cli.output import watching
    from ulpcheck.gate.suite import Outcome, Suite
    from ulpcheck.report.gate import word_for
    from ulpcheck.run.engine import Engine
    from ulpcheck.run.execution import Execution

    suite, home = Suite(baseline, given["update"], given["backend"]), gate.path.parent
    done: dict[str, Outcome] = {}
    # Running from the file's folder makes every path in it start there, those in cflags too.
    with contextlib.chdir(home), watching() as progress:
        execution = take(Execution, given, jobs=given["jobs"] or gate.jobs, progress=progress)
        with Engine(execution) as engine, contextlib.closing(suite.run_all(engine, entries)) as run:
            try:
                for outcome in run:
                    name = outcome.entry.name
                    if outcome.result and home != Path():
                        command = outcome.result.command
                        outcome.result.command = f"cd {shlex.quote(str(home))} && {command}"
                    _save(outcome, folder / name, spared, report=not given["no_report"])
                    done[name] = outcome
                    say(f"[{len(done)}/{len(entries)}] {name}: {word_for(outcome)}")
                    if outcome.code == EXIT_INTERRUPTED:
                        break
            except KeyboardInterrupt:
                cut = next((entry for entry in entries if entry.name not in done), entries[-1])
                done[cut.name] = Outcome(cut, code=EXIT_INTERRUPTED, reasons=["interrupted"])
    return [done[entry.name] for entry in entries if entry.name in done]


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
    # A rest whose target broke has not been cut into its ranges, whose records must stay too.
    uncut = tuple(f"{entry.name}-" for entry in gate.entries if entry.regions)
    gone = sorted(name for name in old.keys() - names if not name.startswith(uncut))
    if new:
        kept = {name: record for name, record in old.items() if name not in gone}
        write_baseline(gate.baseline.resolve(), kept | new)  # A link to it stays a link.
        say(f"Recorded {len(new)} of {len(names)} checks in {gate.baseline}")
    elif gone and not update:
        listed = ", ".join(gone)
        say(f"ulpcheck: no check is left for {listed}; --update drops them")
