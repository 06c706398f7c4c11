"""Running one check of a gate file, and holding it to its limits and its baseline."""

import dataclasses
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from ulpcheck.errors import (
    EXIT_BROKEN,
    EXIT_GATE_MISSED,
    EXIT_INTERRUPTED,
    EXIT_USAGE,
    UlpcheckError,
)
from ulpcheck.gate.baseline import (
    KEPT_INPUTS,
    Record,
    compare,
    inputs_to_replay,
    on_recorded_inputs,
    record_of,
    sweep_changes,
)
from ulpcheck.gate.entry import Entry
from ulpcheck.gate.profiles import Unbounded
from ulpcheck.gate.run_limits import limits_for
from ulpcheck.gate.verdict import conclude, exit_code, gate_for, obstacles, uncounted_miss
from ulpcheck.options import Flags, Limits
from ulpcheck.phrases import counted
from ulpcheck.result import Result
from ulpcheck.routines import LIBRARIES
from ulpcheck.run.engine import Engine, Harness
from ulpcheck.run.single import faults_among

Word = Literal["PASSED", "WAIVED", "FAILED", "NO LIMIT", "REFUSED", "BROKEN", "INTERRUPTED"]
_WORDS: dict[int, Word] = {
    0: "PASSED",
    EXIT_GATE_MISSED: "FAILED",
    EXIT_USAGE: "REFUSED",
    EXIT_BROKEN: "BROKEN",
    EXIT_INTERRUPTED: "INTERRUPTED",
}


@dataclass
class Outcome:
    """What came of one check."""

    entry: Entry
    result: Result | None = None
    code: int = 0
    reasons: list[str] = field(default_factory=list)  # Why the code is not 0.
    waived: list[str] = field(default_factory=list)  # What the entry's waiver excused.
    remarks: list[str] = field(default_factory=list)  # Improvements, and waivers in use.
    met: bool | None = None  # Whether it met its limits, waiver and baseline aside.
    unlimited: bool = False  # Its profile has no limit, or nothing holds it at all.
    record: Record | None = None  # For `--update`.

    @property
    def word(self) -> Word:
        if self.unlimited and self.code in (0, EXIT_USAGE):
            return "NO LIMIT"
        return "WAIVED" if self.waived and not self.code else _WORDS[self.code]

    def fail(self, code: int, *reasons: str) -> None:
        self.code = max(self.code, code)
        self.reasons += [reason for reason in reasons if reason not in self.reasons]

    def miss(self, code: int, *reasons: str) -> None:
        """Fail, unless the check has a waiver."""
        if self.entry.waiver is None:
            self.fail(code, *reasons)
        else:
            self.waived += reasons


@dataclass(frozen=True)
class Suite:
    """What a file's checks share. Their paths start from the current folder."""

    baseline: Mapping[str, Record] | None
    update: bool = False
    backend: str | None = None

    def run_all(self, engine: Engine, entries: Sequence[Entry]) -> Generator[Outcome, None, None]:
        """Run the checks side by side, and give each outcome as it comes."""
        checks = [(self._narrowed_to(entry), entry) for entry in entries]
        for (_, entry), outcome in engine.each(_run_check, checks):
            if isinstance(outcome, UlpcheckError):
                yield Outcome(entry, code=outcome.exit_code, reasons=[str(outcome)])
            else:
                yield outcome

    def _narrowed_to(self, entry: Entry) -> "Suite":
        """Each check's process gets its own record alone."""
        own = {entry.name: record} if (record := self._record(entry)) else {}
        return dataclasses.replace(self, baseline=None if self.baseline is None else own)

    def run(self, engine: Engine, entry: Entry) -> Outcome:
        """Whatever goes wrong is the outcome of this check alone."""
        outcome = Outcome(entry)
        try:
            execution = replace(engine.execution, timeout=engine.execution.timeout or entry.timeout)
            with engine.harness(self._flags_of(entry), execution) as harness:
                limits = _limits_of(outcome, harness)
                result = outcome.result = conclude(harness.run(limits, self.baseline is not None))
                self._hold_earlier_finds(entry, result, harness)
                _hold_to_limits(outcome, result)
                if result.complete and not result.failure:
                    self._hold_to_baseline(outcome, result, harness)
        except UlpcheckError as error:
            outcome.fail(error.exit_code, str(error))
        except KeyboardInterrupt:
            outcome.fail(EXIT_INTERRUPTED, "interrupted")
        except Exception as error:
            advice = "`ulpcheck run` on this target with ULPCHECK_DEBUG=1 shows where it arose"
            outcome.fail(EXIT_BROKEN, f"internal error: {error!r}; {advice}")
        return outcome

    def _flags_of(self, entry: Entry) -> Flags:
        flags = entry.flags
        library, _, name = flags.target.rpartition(":")
        built_in = library.lower() in ("", *LIBRARIES) and name.isidentifier()
        if self.backend and (built_in or flags.backend):
            flags = replace(flags, backend=self.backend)
        if (record := self._record(entry)) and not self.update:
            flags = on_recorded_inputs(flags, record)
        return flags

    def _record(self, entry: Entry) -> Record | None:
        return (self.baseline or {}).get(entry.name)

    def _hold_earlier_finds(self, entry: Entry, result: Result, harness: Harness) -> None:
        """A search may not find again what an earlier one did, but the limits hold there too."""
        old = self._record(entry)
        if old and result.mode == "search" and result.gate and result.gate.passed:
            cases = harness.replay(inputs_to_replay(old, result))
            faults = faults_among(cases, harness.target, harness.flags, result.limits)
            result.gate = gate_for(result, uncounted_miss(faults, result, "is from the baseline"))

    def _hold_to_baseline(self, outcome: Outcome, result: Result, harness: Harness) -> None:
        old = self._record(outcome.entry)
        # A baseline may be older than the running of what a check's regions leave.
        is_rest = outcome.entry.regions is not None
        if not (old or self.update) and (self.baseline is None or is_rest):
            _require_a_way_to_fail(outcome, result)
            if self.baseline is not None:
                outcome.remarks.append("it is not in the baseline; --update adds it")
            return
        altered = sweep_changes(old, result) if old else []
        inputs = inputs_to_replay(old, result) if old else []
        if self.update:
            inputs += [case.args for case in result.worst[:KEPT_INPUTS] if case.ulp]
        replayed = harness.replay(inputs)
        new = record_of(result, replayed)

        if old is None:
            faults = [] if self.update else ["it is not in the baseline; --update adds it"]
        elif altered:
            faults = [f"the sweep has changed, so no figure compares: {'; '.join(altered)}"]
        else:
            changes = compare(old, new, result, replayed)
            faults = [f"worse than the baseline: {change}" for change in changes.worse]
            outcome.remarks += [f"better than the baseline: {change}" for change in changes.better]
        if self.update:
            outcome.remarks += faults
            outcome.record = new if result.compared and not result.undecided else None
        elif faults:
            outcome.fail(EXIT_GATE_MISSED, *faults)

        if not result.compared:
            outcome.fail(EXIT_GATE_MISSED, "nothing was compared")
        if blocked := obstacles(result):
            outcome.fail(outcome.code or EXIT_BROKEN, *blocked)
        # The result's own page must not pass what the gate fails.
        if result.gate or outcome.reasons or not outcome.unlimited:
            own = result.gate.reasons if result.gate else []
            reasons = list(dict.fromkeys([*own, *outcome.reasons]))
            result.gate = gate_for(result, reasons)


def _run_check(engine: Engine, check: tuple[Suite, Entry]) -> Outcome:
    suite, entry = check
    return suite.run(engine, entry)


def _limits_of(outcome: Outcome, harness: Harness) -> Limits:
    try:
        return limits_for(harness.target, harness.flags, outcome.entry.limits)
    except Unbounded as error:
        outcome.unlimited = True
        advice = "; give the check its own limit, or a waiver and a baseline"
        outcome.miss(EXIT_USAGE, f"{error}{'' if outcome.entry.waiver else advice}")
        return Limits(allow=outcome.entry.limits.allow)


def _require_a_way_to_fail(outcome: Outcome, result: Result) -> None:
    """For a check that no baseline holds."""
    is_excused = not result.limits.is_gate and {*result.checks} <= {*result.limits.allow}
    if outcome.code or not (result.gate is None or outcome.entry.waiver or is_excused):
        return
    outcome.unlimited = True
    cause = "its limits are waived" if outcome.entry.waiver and result.gate else "it has no limit"
    outcome.fail(
        EXIT_USAGE,
        f"nothing can fail this check, as {cause} and no baseline holds it; "
        "restore the baseline, record one with --update, or give it a limit that it must meet",
    )
    if result.gate:
        result.gate = gate_for(result, [*result.gate.reasons, *outcome.reasons])


def _hold_to_limits(outcome: Outcome, result: Result) -> None:
    code, reasons = exit_code(result), result.gate.reasons if result.gate else []
    if result.gate and result.limits.is_gate and code in (0, EXIT_GATE_MISSED):
        outcome.met = result.gate.passed
    if result.failure:
        outcome.fail(code, result.failure.message)
    elif code == EXIT_GATE_MISSED and result.compared:
        blocked = obstacles(result)
        outcome.miss(code, *(reason for reason in reasons if reason not in blocked))
        if blocked:  # No waiver covers a run that cannot vouch for its figures.
            outcome.fail(outcome.code or EXIT_BROKEN, *blocked)
    elif code:
        outcome.fail(code, *(reasons or obstacles(result)))

    if outcome.met and outcome.entry.waiver and not outcome.entry.shares_waiver:
        outcome.remarks.append("it meets its limits, so its waiver can go")
    found = {name: check.faults for name, check in result.checks.items()}
    for check in result.checks.values():
        found |= check.kinds
    found |= {str(kind): count for kind, count in result.mismatches.items()}
    for kind, reason in outcome.entry.excuses.items():
        count = found.get(kind.strip().lower().replace("-", "_"), 0)
        state = f"waived at {counted(count, 'input')}" if count else "waived, but not seen"
        outcome.remarks.append(f"{kind} {state}: {reason}")
