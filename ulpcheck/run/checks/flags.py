"""`--check flags`: spurious and missing floating-point exceptions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import F16, Bits
from ulpcheck.functions import Function
from ulpcheck.run.checks.annex_f import ALL, ALLOWED_SHIFT, CONVERSIONS, AnnexF, Demands
from ulpcheck.run.checks.findings import Faults, shown
from ulpcheck.run.checks.model import BlockCheck, float_results, flushed, is_plain
from ulpcheck.run.checks.replay import replay_check
from ulpcheck.run.job import Job
from ulpcheck.run.watched import Watched
from ulpcheck.targets.native_flags import (
    DIVIDE_BY_ZERO,
    INVALID,
    OVERFLOW,
    ROW,
    UNDERFLOW,
    OneByOne,
    compile_with_flags,
)
from ulpcheck.targets.single_calls import SingleCalls, one_by_one

_NAMES = {
    INVALID: "invalid",
    DIVIDE_BY_ZERO: "divide-by-zero",
    OVERFLOW: "overflow",
    UNDERFLOW: "underflow",
}
_REASONS = {
    INVALID: "the function has no value here",
    DIVIDE_BY_ZERO: "finite arguments give an exact infinity",
    OVERFLOW: "the exact value is too large",
    UNDERFLOW: "the result is tiny and inexact",
}


class FlagsCheck(BlockCheck):
    def __init__(self, job: Job, function: Function, routine: Watched) -> None:
        super().__init__(job, function, routine)
        target = job.target
        if target.routine and target.request:
            own = target.routine()
            code = compile_with_flags(own, target.signature, target.request.hardware)
            self._calls: SingleCalls = OneByOne(code, routine, own.lanes)
        else:
            self._calls = one_by_one(routine, ROW)
        self._annex = AnnexF(job, function)

    @staticmethod
    def obstacle(job: Job, function: Function) -> str | None:
        target = job.target
        if not (target.native or target.backend == "numpy"):
            return (
                f"the exceptions of {target.name} cannot be seen on the {target.backend} backend; "
                "those of compiled code for a CPU, and of callables on NumPy arrays, can"
            )
        if target.routine and F16 in target.signature.results:
            return (
                f"{target.name} emulates f16 in wider formats, whose exceptions differ; "
                "leave this check out"
            )
        if not all(map(is_plain, (*target.signature.args, *target.signature.results))):
            return f"Annex F does not govern {target.signature}; leave this check out"
        if function.is_complex:
            return "Annex F does not govern complex arithmetic; leave this check out"
        if not float_results(job, function) and function.name not in CONVERSIONS:
            return f"{function.name} has no floating-point exceptions; leave this check out"
        return None

    def inspect(self, start: int, args: Sequence[Bits], got: Sequence[Bits]) -> Faults:
        demands = self._annex.demands(args, got)
        checked = int(np.count_nonzero(demands >= 0))
        with self.routine.calling(start, args):
            raised = self._raised(args, demands)
        missing, spurious = _faults(raised, demands)
        if self.job.rules.ftz:
            self._excuse_flushed(args, got, raised, missing, spurious)
        kinds = {
            f"{how}_{name.replace('-', '_')}": flags & flag != 0
            for how, flags in (("missing", missing), ("spurious", spurious))
            if flags.any()
            for flag, name in _NAMES.items()
        }

        def describe(lane: int) -> tuple[str, str]:
            formats = self.job.signature.results
            results = ", ".join(shown(g[lane], f) for g, f in zip(got, formats, strict=True))
            clauses = [
                f"without raising {name}, though {_REASONS[flag]}"
                for flag, name in _NAMES.items()
                if missing[lane] & flag
            ]
            if needless := [name for flag, name in _NAMES.items() if spurious[lane] & flag]:
                clauses.append(f"with a spurious {' and '.join(needless)}")
            row = tuple(int(column[lane]) for column in args)
            detail = f"returns {results} {', and '.join(clauses)}"
            return detail, replay_check(self.job, "flags", row)

        return Faults(args, got, checked, kinds, describe)

    def _raised(self, args: Sequence[Bits], demands: Demands) -> NDArray[np.uint8]:
        """Each input's flags; but 0 for those that need none, if together they raise no wrong one.

        Reading the flags after every call costs more than most routines do.
        """
        needy = (demands & ALL) != 0
        if not needy.all():
            rest = slice(None) if not needy.any() else np.flatnonzero(~needy)
            allowed = int(np.bitwise_and.reduce(demands[rest])) >> ALLOWED_SHIFT
            if self._calls.together([column[rest] for column in args]) & ~allowed:
                needy[:] = True
        if needy.all():
            return self._calls(args)[1]
        raised = np.zeros(len(demands), np.uint8)
        raised[needy] = self._calls([column[needy] for column in args])[1]
        return raised

    def _excuse_flushed(
        self,
        args: Sequence[Bits],
        got: Sequence[Bits],
        raised: NDArray[np.uint8],
        missing: NDArray[np.uint8],
        spurious: NDArray[np.uint8],
    ) -> None:
        """Accept the flags that suit the arguments with their subnormals read as zero."""
        zeroed = list(map(flushed, args, self.job.signature.args))
        changed = np.any([a != b for a, b in zip(args, zeroed, strict=True)], axis=0)
        if (lanes := np.flatnonzero(changed & ((missing | spurious) != 0))).size:
            demands = self._annex.demands([a[lanes] for a in zeroed], [g[lanes] for g in got])
            excused = lanes[np.bitwise_or(*_faults(raised[lanes], demands)) == 0]
            missing[excused] = spurious[excused] = 0


def _faults(
    raised: NDArray[np.uint8], demands: Demands
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The missing flags, and the spurious ones."""
    packed = demands.astype(np.uint8)
    return packed & np.uint8(ALL) & ~raised, raised & ~(packed >> np.uint8(ALLOWED_SHIFT))
