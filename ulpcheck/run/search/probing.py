"""What a worker does in a search: draw a block, run it, judge it, and keep its leads."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ulpcheck.formats import Bits
from ulpcheck.inputs.draws import Words
from ulpcheck.judge.tallying.digest import Digester
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.judge.verdict import COMPARED, MISROUNDED, OUTCOME
from ulpcheck.run.job import Job
from ulpcheck.run.search.leads import Leads
from ulpcheck.run.search.space import Space, keys_of
from ulpcheck.run.sweeper import sweeper_for

# Shares of a block, near the anchors or else near each set of leads. The rest is more survey.
_ANCHORED, _LED = 1 / 8, (3 / 4, 1 / 8)
_AUDITS = 256  # Inputs of a search at which the screen is held against mpmath, at least.
# Next to a root, mpmath may have to judge nearly every draw, at a thousand times the cost. So a
# block's guided draws come in growing steps, and stop before one that would likely send it more.
_MOST_ESCALATED = 48
_FIRST_STEP, _GROWTH = 16, 16

_digester = cache(Digester)


@dataclass(frozen=True)
class Round:
    """With the job and a block's number, this settles every draw of the block."""

    block: int  # Inputs in a block.
    leads: Sequence[Leads]  # The best anywhere, and each region's best, as the round began.
    follows: bool  # Whether it draws near them, or else near the anchors.
    keeps_inputs: bool  # Whether the caller wants to see them all.


@dataclass(frozen=True)
class Haul:
    tally: Tally
    leads: Sequence[Leads]
    tried: list[Sequence[Bits]]  # Argument columns, if the round keeps them.


def probe_blocks(job: Job, plan: Round, blocks: range) -> Haul:
    probe = _Probe(job, plan)
    for block in blocks:
        probe.try_block(block)
    return probe.finish()


class _Probe:
    def __init__(self, job: Job, plan: Round) -> None:
        assert isinstance(job.inputs, Space)
        self.space, self.plan, self.found = job.inputs, plan, plan.leads
        self.sweeper = sweeper_for(job)
        self.sweeper.recorder.reset()
        self.digest = _digester(job.signature, self.sweeper.backend)
        self.tried: list[Sequence[Bits]] = []
        self.audits: list[int] = []  # The indices to audit in the current block.

    def finish(self) -> Haul:
        self.sweeper.recorder.tally.notes |= self.sweeper.routine.notes
        return Haul(self.sweeper.recorder.take(), self.found, self.tried)

    def try_block(self, block: int) -> None:
        space, plan = self.space, self.plan
        start, stop = block * plan.block, min((block + 1) * plan.block, space.count)
        blocks, length = -(-space.count // plan.block), stop - start
        audits = -(-_AUDITS // blocks) if block % max(blocks // _AUDITS, 1) == 0 else 0
        self.audits = random.Random(block).choices(range(start, stop), k=audits)
        if start >= space.seed_count and plan.follows:
            for leads, share, favour in zip(plan.leads, _LED, (3, 1), strict=True):
                start = self._try_near(leads.keys, start, int(length * share), favour)
        elif start >= space.seed_count:
            start = self._try_near(space.anchors, start, int(length * _ANCHORED), favour=1)
        self._try(start, space.block(start, stop))

    def _try_near(self, centres: Words, start: int, most: int, favour: int) -> int:
        """Returns the next index. A `favour` above 1 picks the first centres more often."""
        judge, stop = self.sweeper.judge, start + most
        step, rate = min(_FIRST_STEP, most), 0.0
        while step and rate * step <= _MOST_ESCALATED:
            indices, before = np.arange(start, start + step, dtype=np.uint64), judge.escalated
            shares = (self.space.words("centre", indices) >> np.uint64(40)).view(np.int64)
            places = ((shares * 2.0**-24) ** favour * centres.shape[1]).astype(np.intp)
            self._try(start, self.space.near(centres.take(places, axis=1), indices))
            rate = (judge.escalated - before) / step if judge.screened else 0.0
            start += step
            step = min(step * _GROWTH, stop - start)
        return start

    def _try(self, start: int, args: Sequence[Bits]) -> None:
        recorder, got = self.sweeper.recorder, self.sweeper.run(args, start)
        errors = np.zeros(len(got[0]))
        recorder.tally.add_digest(self.digest([*args, *got]))
        if self.plan.keeps_inputs:
            self.tried.append(args)
        for batch in self.sweeper.judge.batches(args, got):
            recorder.count(batch)
            verdicts, size = batch.channels[0], batch.size
            wrong = (verdicts.codes[:size] & (OUTCOME | MISROUNDED)) == (COMPARED | MISROUNDED)
            np.abs(verdicts.errors[:size], out=errors[batch.start :][:size], where=wrong)
        for index in self.audits:
            if 0 <= index - start < len(errors):
                recorder.audit(args, got, index - start)
        lanes = np.flatnonzero(errors >= min(leads.floor for leads in self.found))
        keys = keys_of(self.space.formats, [column[lanes] for column in args])
        self.found = [leads.joined(keys, errors[lanes]) for leads in self.found]
