"""The CPU's part of a sweep on the GPU: it judges what the screen left open, and the witnesses."""

import time
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits
from ulpcheck.judge.compiled import Verdicts
from ulpcheck.judge.tallying.tally import Tally, add_sizes
from ulpcheck.judge.verdict import OVER_LIMIT
from ulpcheck.language.cuda_build import DeviceMap, device_errors
from ulpcheck.run.cpu_sweeper import Sweeper
from ulpcheck.run.gpu.counts import add_channel, add_totals, audit_champions, champions
from ulpcheck.run.gpu.device import Device
from ulpcheck.run.job import Doubts
from ulpcheck.run.strided import Runs

# A task ends once it has left so many inputs to other workers. It holds no more than the second.
_MANY_DOUBTS, _MOST_DOUBTS = 1 << 16, 1 << 24


def _size(doubts: Doubts) -> int:
    return sum(len(columns[0]) for columns in doubts)


class GpuSweeper(Sweeper):
    @cached_property
    def device(self) -> Device:
        routine = self.job.target.load()
        assert isinstance(routine, DeviceMap)
        return Device(self.job, self.judge, self.recorder.axes, routine)

    def sweep(self, blocks: range, doubts: Doubts | None = None) -> Tally:
        """Given `doubts`, it may put there what the screen leaves open, and not count that."""
        if self.job.checks or not self.judge.screened:  # The CPU then has to see every result.
            return super().sweep(blocks)
        self.recorder.reset()
        size = self.job.block
        with device_errors():
            for start in range(0, len(blocks), self.device.blocks):
                chunk = blocks[start : start + self.device.blocks]
                self.device.run(span := self.job.span(chunk))
                self._count(len(span), doubts)
                audited = chunk[-chunk.start % self.audit_step :: self.audit_step]
                self._audit(
                    [(b - chunk.start) * size + i for b in audited for i in self.audit_lanes(b)]
                )
                if time.monotonic() > self.deadline or _size(doubts or []) > _MANY_DOUBTS:
                    break
        self.recorder.tally.notes |= self.routine.notes
        return self.recorder.take()

    def sweep_runs(
        self, runs: Runs, floor: float, audits: list[int], doubts: Doubts
    ) -> list[tuple[list[Bits], Verdicts]]:
        """Add these to the recorder's tally. Returns the witnesses, and each run's worst input."""
        found = []
        with device_errors():
            device, step = self.device, self.device.capacity // runs.length
            for first in range(0, len(runs), step):
                part, start = runs[first : first + step], first * runs.length
                count = len(part) * runs.length
                device.run_strided(part, floor)
                named = np.append(self._count(count, doubts), device.worst_of_runs())
                self._audit([lane - start for lane in audits if 0 <= lane - start < count])
                if len(named):
                    args, got = device.fetch(named)
                    found.append((args, self.recorder.counted_verdicts(args, got, weight=0)))
        return found

    def _count(self, count: int, doubts: Doubts | None) -> NDArray[np.uint32]:
        """Tally the chunk that the device holds. Returns the indices of its witnesses."""
        device, recorder = self.device, self.recorder
        tally, over, named = recorder.tally, False, []
        for segment, (low, after) in enumerate(pairwise([0, *recorder.cuts, 1 << 64])):
            totals, sizes = device.tally(count, (low, after - 1))
            add_totals(tally, totals, segment)
            add_sizes(tally.sizes[segment], sizes)
            for indices in device.doubts(int(totals["doubts"])):
                args, got = device.fetch(indices)
                if doubts is None or _size(doubts) > _MOST_DOUBTS:
                    recorder.judge_and_count(args, got)
                else:
                    doubts.append([*args, *got])
            named.append(self._take_witnesses(totals))
            over |= bool(totals["channels"][0]["first_over_limit"])
        if over and tally.failures:
            totals, _ = device.tally(count, (0, (1 << 64) - 1), OVER_LIMIT)
            add_channel(tally.failures, totals, 0)
            self._take_witnesses(totals)
        return np.concatenate(named)

    def _take_witnesses(self, totals: np.void) -> NDArray[np.uint32]:
        if len(named := champions(totals)):
            verdicts = self.recorder.counted_verdicts(*self.device.fetch(named), weight=0)
            audit_champions(totals, named, verdicts)
        return named

    def _audit(self, lanes: list[int]) -> None:
        if lanes:
            args, got = self.device.fetch(np.array(lanes, np.uint32))
            for lane in range(len(lanes)):
                self.recorder.audit(args, got, lane)
