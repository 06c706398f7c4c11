"""`--check lanes`: a result that depends on its neighbours, position, array length or stride.

Each input is run again in several placements, and each result is held to the one that it gets among
copies of itself in a long array.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ulpcheck.formats import Bits
from ulpcheck.functions import Function
from ulpcheck.inputs import aligned_empty
from ulpcheck.run.checks.findings import Faults, Mask, shown
from ulpcheck.run.checks.model import BlockCheck
from ulpcheck.run.checks.placements import (
    LONGEST,
    Placement,
    Row,
    among_fillers,
    copies,
    fillers,
)
from ulpcheck.run.checks.replay import replay_placements
from ulpcheck.run.job import Job
from ulpcheck.run.watched import Watched
from ulpcheck.targets.single_calls import convention_of, one_by_one
from ulpcheck.workers.watch import CallRaised

_VECTOR_BITS = 512
_STRIDES = {"numpy": (2, -1), "torch": (2,)}  # By backend: those that its arrays can have.
# Short arrays cost a call from Python each, so a run gets about this many, or some for each block.
_SHORT_CALLS = 1 << 16, 32
_PROGRAM_CALLS = 256, 2  # The same, where each call starts a process.
_SHORT_LENGTHS = (1, 3, 7, 15, 31)  # Each is all tail to a loop with longer steps.


class LanesCheck(BlockCheck):
    def __init__(self, job: Job, function: Function, routine: Watched) -> None:
        super().__init__(job, function, routine)
        self._formats = job.signature.args
        self._fillers = fillers(self._formats)
        self._strides = _STRIDES.get(job.target.backend, ())
        convention = convention_of(routine)
        # A routine that is given one vector of a fixed size never sees an array's length.
        is_fixed = convention is not None and not (convention.array or convention.scalable)
        self._vector = convention.lanes if convention and is_fixed else None
        self._alone = one_by_one(routine, 1) if convention and not is_fixed else None
        narrowest = min(fmt.width for fmt in self._formats)
        self._positions = max(self._vector or max(_VECTOR_BITS // narrowest, 16), 2)

    @staticmethod
    def obstacle(job: Job, function: Function) -> str | None:
        if job.target.captured is not None:
            return f"{job.target.name} holds one result for each input; check the routine itself"
        return None

    def inspect(self, start: int, args: Sequence[Bits], got: Sequence[Bits]) -> Faults:
        count, width = len(args[0]), self._positions
        spread = self._run_long([column.repeat(width) for column in args])
        usual = [np.ascontiguousarray(column[::width]) for column in spread]
        uneven = self._differ(spread, [column.repeat(width) for column in usual])
        position = np.zeros(count, bool)
        position[np.flatnonzero(uneven) // width] = True
        found = {
            "position": position,
            "neighbours": self._beside_fillers(args, usual),
            "length": self._in_short_arrays(args, usual),
            "stride": self._with_strides(args, usual),
        }
        # The first kind that fits stands, since it also shows in the later placements.
        explained = ~self.unambiguous(args)
        checked = count - int(np.count_nonzero(explained))
        for mask in found.values():
            mask &= ~explained
            explained |= mask
        found["neighbours"] |= self._differ(got, usual) & ~explained

        def describe(lane: int) -> tuple[str, str]:
            return self._describe(args, lane, next(k for k, mask in found.items() if mask[lane]))

        return Faults(args, got, checked, found, describe)

    def _differ(self, ours: Sequence[Bits], theirs: Sequence[Bits]) -> Mask:
        first, *others = map(self.differ, ours, theirs, self.job.signature.results)
        for mask in others:
            first |= mask
        return first

    def _run_long(self, args: Sequence[Bits], stride: int = 1) -> list[Bits]:
        """Results from an array that leaves no tail to any loop."""
        count = len(args[0])
        if spare := -count % LONGEST:
            args = [np.pad(column, (0, spare), "edge") for column in args]
        return [result[:count] for result in self._run_with(args, stride)]

    def _run_with(self, args: Sequence[Bits], stride: int) -> list[Bits]:
        views = []
        for column in args:
            if stride != 1 or column.ctypes.data % 64:
                view = aligned_empty(len(column) * abs(stride), column.dtype)
                view[:] = 0
                view[::stride] = column
                column = view[::stride]
            views.append(column)
        return self.run(views)

    def _beside_fillers(self, args: Sequence[Bits], usual: Sequence[Bits]) -> Mask:
        """Inputs alternate with a filler, so that every vector holds some of it."""
        changed = np.zeros(len(args[0]), bool)
        mixed = [aligned_empty(2 * len(column), column.dtype) for column in args]
        for number, filler in enumerate(self._fillers):
            own = number % 2
            for target, column, pattern in zip(mixed, args, filler, strict=True):
                target[own::2] = column
                target[1 - own :: 2] = column if pattern is None else pattern
            changed |= self._differ([result[own::2] for result in self._run_long(mixed)], usual)
        return changed

    def _in_short_arrays(self, args: Sequence[Bits], usual: Sequence[Bits]) -> Mask:
        count = len(args[0])
        if self._vector:
            return np.zeros(count, bool)
        if self._alone:
            with self.routine.calling(0, args):
                alone, _ = self._alone(args)
            return self._differ(alone, usual)
        most, least = _PROGRAM_CALLS if self.job.target.is_program else _SHORT_CALLS
        calls = max(-(-most * count // self.job.inputs.count), least)
        length = next((n for n in _SHORT_LENGTHS if n * calls >= count), _SHORT_LENGTHS[-1])
        step = max(length, count // calls)
        if length > 1:
            share = "each input" if step == length else "only some inputs"
            self.notes.add(
                f"The lanes check ran {share} in a short array, where it may miss a loop's tail; "
                f"in a run of up to {most:,} inputs each is run alone."
            )
        short = [column.copy() for column in usual]
        for first in range(0, count, step):
            part = slice(first, first + length)
            self.routine(0, [column[part] for column in args], [column[part] for column in short])
        return self._differ(short, usual)

    def _with_strides(self, args: Sequence[Bits], usual: Sequence[Bits]) -> Mask:
        changed = np.zeros(len(args[0]), bool)
        for stride in self._strides:
            if results := self._if_it_takes(args, stride):
                changed |= self._differ(results, usual)
        return changed

    def _if_it_takes(self, args: Sequence[Bits], stride: int) -> list[Bits] | None:
        try:
            return self._run_long(args, stride)
        except CallRaised:
            self.notes.add(f"The routine refuses a stride of {stride}, so none was checked.")
            return None

    def _families(self, args: Sequence[Bits], lane: int, kind: str) -> Iterator[list[Placement]]:
        """Lists of placements that differ in one respect, the shortest arrays first."""
        row: Row = tuple(int(column[lane]) for column in args)
        lengths = [max(self._vector, 2)] if self._vector else [2, 4, 8, 16, 32, LONGEST]
        for n in lengths:
            if kind == "position":
                yield [copies(row, n, index) for index in range(n)]
            elif kind == "neighbours":
                for index in (0, 1):
                    yield [*among_fillers(row, self._formats, n, index), copies(row, n, index)]
            elif kind == "length":
                yield [copies(row, length) for length in range(n // 2, n + 1)]
        if kind == "stride":
            yield from ([copies(row, LONGEST, 0, s) for s in (1, own)] for own in self._strides)
        first = lane - lane % LONGEST
        rows = tuple(zip(*(c[first : first + LONGEST].tolist() for c in args), strict=True))
        swept = Placement(rows, lane - first, "inputs of this run")
        yield [copies(row, 1), swept, copies(row, LONGEST, lane - first)]

    def _describe(self, args: Sequence[Bits], lane: int, kind: str) -> tuple[str, str]:
        formats = self.job.signature.results
        for family in self._families(args, lane, kind):
            outcomes = [(placement, self._result_in(placement)) for placement in family]
            for (first, ours), (second, theirs) in pairwise(outcomes):
                if ours and theirs and self._differ(ours, theirs)[0]:
                    a, b = (
                        ", ".join(shown(r[0], fmt) for r, fmt in zip(each, formats, strict=True))
                        for each in (ours, theirs)
                    )
                    detail = f"gives {a} {first}, but {b} {second}"
                    return detail, replay_placements(self.job, first, second)
        return (
            f"gives several results, but just one in arrays of up to {LONGEST}; "
            "the routine may keep state, or treat long arrays apart"
        ), "repeat this run"

    def _result_in(self, placement: Placement) -> list[Bits] | None:
        columns = zip(*placement.rows, strict=True)
        args = [np.array(c, fmt.dtype) for c, fmt in zip(columns, self._formats, strict=True)]
        plain = placement.stride == 1
        results = self._run_with(args, 1) if plain else self._if_it_takes(args, placement.stride)
        return results and [result[placement.index :][:1] for result in results]
