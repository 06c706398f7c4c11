"""A result as Python users get it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Self

import msgspec

from ulpcheck.errors import UsageError
from ulpcheck.float_environment import called_from_python
from ulpcheck.outputs import reserve
from ulpcheck.report import headline, notebook_html, wording, write_report
from ulpcheck.report.folder import run_files, save_result
from ulpcheck.report.result_tables import frames
from ulpcheck.result import Result

if TYPE_CHECKING:
    import pandas as pd

_SHOWN_CASES = 5


class Measurement(Result):
    """What a run measured. Its attributes are the keys of result.json, such as `max_ulp`."""

    @classmethod
    def of(cls, result: Result, listed_in_python: bool = False) -> Self:
        if listed_in_python:  # Their file is gone.
            result.flags = msgspec.structs.replace(result.flags, inputs=None)
        return cls(**msgspec.structs.asdict(result))

    @property
    def passed(self) -> bool:
        """Whether it met its limits. Without any, there is no answer, and this raises."""
        if self.gate is None:
            raise UsageError("this run had no limit to pass; give one, such as max_ulp=1")
        return self.gate.passed

    def __bool__(self) -> bool:
        """False if it missed its limits, so that `assert check(...)` can fail."""
        return self.gate is None or self.gate.passed

    @property
    @called_from_python()
    def frames(self) -> "dict[str, pd.DataFrame]":
        """The report's tables, by name: worst, ranges, histogram, mismatches and more."""
        return frames(self)

    @called_from_python()
    def report(self, folder: str | os.PathLike[str]) -> Path:
        """Write result.json, the HTML page, its plots and its tables. Returns the page's path."""
        reserve({Path(folder): run_files(report=True)}, self.flags.files)
        save_result(self, Path(folder))
        return write_report(self, Path(folder))

    @called_from_python()
    def __repr__(self) -> str:
        verdict = wording.verdict(self)
        lines = [f"{verdict.word}: {wording.title(self)}", *verdict.reasons]
        lines += [f"{label}: {text}" for label, text in headline.facts(self)]
        lines += [f"Check {name}: {wording.check(found)}" for name, found in self.checks.items()]
        lines += [f"Why: {name}. {text}" for name, text in headline.diagnoses(self)]
        lines += [f"Note: {note}" for note in self.notes]
        cases = [case for case in self.cases_to_show if case.ulp][:_SHOWN_CASES]
        cases += [found.example for found in self.mismatch_ranges[:_SHOWN_CASES]]
        lines += (
            [f"Worst inputs{' over the limit' * bool(self.worst_over_limit)}:"] if cases else []
        )
        for case in cases:
            error = f"{case.mismatch} mismatch" if case.mismatch else wording.error(self, case.ulp)
            lines.append(f"  {error}: {wording.outcome(self, case)} [{', '.join(case.args)}]")
        lines += [f"Repeat with: {self.command}"] if self.command else []
        return "\n  ".join(lines)

    @called_from_python()
    def _repr_html_(self) -> str:
        return notebook_html(self)
