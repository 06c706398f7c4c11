"""What runs in a worker process: the routine, and the judging of its results."""

import math
import random
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TypeAlias

from ulpcheck.formats import Bits
from ulpcheck.inputs import aligned_empty
from ulpcheck.inputs.exhaustive import Exhaustive
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.extended import ExtendedJudge
from ulpcheck.judge.tallying.extended import ExtendedRecorder
from ulpcheck.judge.tallying.recorder import Recorder
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.language import default_backend
from ulpcheck.run.job import MAX_BLOCK, Job
from ulpcheck.run.watched import Watched
from ulpcheck.targets import function_named
from ulpcheck.targets.filters import BATCH

_Answer: TypeAlias = tuple[int, Sequence[Bits], Sequence[Bits]]

_LONG_RUN = 1 << 22
_AUDITS = 256  # Random inputs of a run at which the screen is held against mpmath.


class Sweeper:
    """A job's routine and kernels, loaded once for all of a worker's tasks."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.function = function_named(job.target.function)
        self.backend = default_backend()
        self.routine = Watched(job.target, job.rules.rounding)
        subject, is_extended = (self.function, job.signature, job.rules), job.signature.is_extended
        self.judge = (
            ExtendedJudge(*subject, self.backend)
            if is_extended
            else Judge(*subject, job.screens, self.backend)
        )
        self._is_run = isinstance(job.inputs, Exhaustive) and len(job.signature.args) == 1
        is_long = job.inputs.count > _LONG_RUN and not self._is_run
        recorder = ExtendedRecorder if is_extended else Recorder
        self.recorder = recorder(self.judge, job.inputs.ranges, self.backend, job.cuts, is_long)
        most = BATCH if job.target.is_program else MAX_BLOCK
        self._outputs = [aligned_empty(most, fmt.dtype) for fmt in job.signature.results]
        self.deadline = math.inf  # On the monotonic clock. After it, `sweep` starts no more blocks.
        self._is_run &= not is_extended
        self.audit_step = max(job.blocks // _AUDITS, 1)  # One block in so many is audited.
        self._checks = None
        if job.checks:
            from ulpcheck.run.checks import Checks

            self._checks = Checks(job, self.function, self.routine)

    def run(self, args: Sequence[Bits], start: int = 0) -> list[Bits]:
        """The routine's results for up to MAX_BLOCK inputs, in arrays that the next call reuses."""
        got = [output[: len(args[0])] for output in self._outputs]
        self.routine(start, args, got)
        return got

    def audit_lanes(self, block: int) -> list[int]:
        """The lanes of a block that are held against mpmath. They depend on the block alone."""
        blocks = self.job.blocks
        if block % self.audit_step:
            return []
        lanes = range(len(self.job.span(range(block, block + 1))))
        return random.Random(block).choices(lanes, k=max(_AUDITS // blocks, 1))

    def _run_answers(self, blocks: range) -> Iterator[_Answer]:
        """The quickest sweeps wait on memory and on Python, so this makes no new array."""
        inputs, size = self.job.inputs, self.job.block
        assert isinstance(inputs, Exhaustive)
        args, got = [self._patterns], [output[:size] for output in self._outputs]
        for block in blocks:
            if (left := inputs.count - block * size) < size:
                args, got = [args[0][:left]], [output[:left] for output in got]
            inputs.fill(block * size, args[0])
            self.routine(block * size, args, got, listed=True)
            yield block, args, got

    @cached_property
    def _patterns(self) -> Bits:
        return aligned_empty(self.job.block, self.job.signature.args[0].dtype)

    def _answers(self, blocks: range) -> Iterator[_Answer]:
        """Each block with its arguments and results. A program gets many blocks in one call."""
        job, size = self.job, self.job.block
        if self._is_run and not job.target.is_program:
            yield from self._run_answers(blocks)
            return
        step = BATCH // size if job.target.is_program else 1
        for first in range(0, len(blocks), step):
            together = blocks[first : first + step]
            span = job.span(together)
            args = job.inputs.block(span.start, span.stop)
            got = [output[: len(span)] for output in self._outputs]
            self.routine(span.start, args, got, listed=True)
            for number, block in enumerate(together):
                part = slice(number * size, (number + 1) * size)
                yield block, [a[part] for a in args], [g[part] for g in got]

    def sweep(self, blocks: range) -> Tally:
        """The tally of these blocks, or of the first few if the deadline passes."""
        job, recorder = self.job, self.recorder
        recorder.reset()
        for block, args, got in self._answers(blocks):
            start, length = block * job.block, len(args[0])
            recorder.add(
                args, got, self._is_run and args[0].item(-1) - args[0].item(0) == length - 1
            )
            if block % self.audit_step == 0:
                for lane in self.audit_lanes(block):
                    recorder.audit(args, got, lane)
            if self._checks:
                self._checks.inspect(start, args, got, recorder.tally)
            if time.monotonic() > self.deadline:
                break
        recorder.tally.notes |= self.routine.notes
        return recorder.take()
