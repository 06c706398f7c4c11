"""The CPU's part of a sweep on the GPU: it judges what the screen left open, and the witnesses."""

import time
from functools import cached_property
from itertools import pairwise

import numpy as np

from ulpcheck.judge.tallying.tally import Tally, add_sizes
from ulpcheck.judge.verdict import OVER_LIMIT
from ulpcheck.language.cuda_build import DeviceMap, device_errors
from ulpcheck.run.cpu_sweeper import Sweeper
from ulpcheck.run.gpu.counts import add_channel, add_totals, audit_champions, champions
from ulpcheck.run.gpu.device import Device


class GpuSweeper(Sweeper):
    @cached_property
    def device(self) -> Device:
        routine = self.job.target.load()
        assert isinstance(routine, DeviceMap)
        return Device(self.job, self.judge, self.recorder.axes, routine)

    def sweep(self, blocks: range) -> Tally:
        if self.job.checks or not self.judge.screened:  # The CPU then has to see every result.
            return super().sweep(blocks)
        self.recorder.reset()
        with device_errors():
            for start in range(0, len(blocks), self.device.blocks):
                self._sweep_chunk(blocks[start : start + self.device.blocks])
                if time.monotonic() > self.deadline:
                    break
        self.recorder.tally.notes |= self.routine.notes
        return self.recorder.take()

    def _sweep_chunk(self, blocks: range) -> None:
        device, recorder = self.device, self.recorder
        span, tally, over = self.job.span(blocks), recorder.tally, False
        device.run(span)
        for segment, (low, after) in enumerate(pairwise([0, *recorder.cuts, 1 << 64])):
            totals, sizes = device.tally(len(span), (low, after - 1))
            add_totals(tally, totals, segment)
            add_sizes(tally.sizes[segment], sizes)
            for indices in device.doubts(int(totals["doubts"])):
                recorder.judge_and_count(*device.fetch(indices))
            self._take_witnesses(totals)
            over |= bool(totals["channels"][0]["first_over_limit"])
        if over and tally.failures:
            totals, _ = device.tally(len(span), (0, (1 << 64) - 1), OVER_LIMIT)
            add_channel(tally.failures, totals, 0)
            self._take_witnesses(totals)
        self._audit(blocks)

    def _take_witnesses(self, totals: np.void) -> None:
        if len(named := champions(totals)):
            args, got = self.device.fetch(named)
            self.recorder.judge_and_count(args, got, weight=0)
            with self.judge.uncounted():
                audit_champions(totals, named, self.judge.verdicts(args, got))

    def _audit(self, blocks: range) -> None:
        size = self.job.block
        lanes = [n * size + lane for n, b in enumerate(blocks) for lane in self.audit_lanes(b)]
        if lanes:
            args, got = self.device.fetch(np.array(lanes, np.uint32))
            for lane in range(len(lanes)):
                self.recorder.audit(args, got, lane)
