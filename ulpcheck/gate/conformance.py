"""A survey under a profile: each cell is held to its published limit, if it has one."""

from dataclasses import dataclass

from ulpcheck.gate.profiles import Unbounded, profile_named
from ulpcheck.gate.run_limits import limits_for
from ulpcheck.gate.verdict import conclude
from ulpcheck.options import Limits
from ulpcheck.result import Result
from ulpcheck.run.engine import Harness
from ulpcheck.run.survey import Standard


@dataclass(frozen=True)
class _Conformance(Standard):
    def limits(self, harness: Harness) -> Limits:
        try:
            return limits_for(harness.target, harness.flags, Limits(profile=self.profile))
        except Unbounded:
            return Limits()

    def judged(self, result: Result) -> Result:
        return conclude(result)


def standard_of(profile: str | None) -> Standard:
    return _Conformance(profile_named(profile)) if profile else Standard()
