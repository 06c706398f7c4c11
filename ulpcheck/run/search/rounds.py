"""The course of a search: a survey, then rounds that follow ever fewer leads ever more closely.

A round's draws depend only on the seed, their indices, and the leads of the rounds before. Leads
and tallies merge in any order to the same bits, so no split among workers changes a search.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from itertools import pairwise

from ulpcheck.formats import Bits
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.run.job import USUAL_BLOCK, Job
from ulpcheck.run.pool import TargetPool
from ulpcheck.run.progress import Progress
from ulpcheck.run.search.leads import Leads, Quota
from ulpcheck.run.search.probing import Haul, Round, probe_blocks
from ulpcheck.run.search.space import Space

_ROUNDS = 32
_SURVEY_ROUNDS, _NARROWING_ROUNDS = 6, 18  # The rest wait for luck where it is likeliest.
_LEAST_BLOCKS = 4 * _ROUNDS
_TASK_BLOCKS = 32  # About a second's work.
_DRAWS_A_LEAD = 512  # In a round, at the start. Fewer would rank the leads by luck.
_MOST_LEADS, _FEWEST_LEADS = 8192, 32
_FINER = 6  # Times that the niches are halved by the end.
_MOST_REGIONS, _REGION_BITS = 512, 4


def hunt(
    job: Job,
    pool: TargetPool,
    progress: Progress,
    tally: Tally,
    seen: Callable[[Sequence[Bits]], None] | None = None,
) -> None:
    """Spend the job's budget, and tally every input that is tried. `seen` gets them, in order."""
    space = job.inputs
    assert isinstance(space, Space)
    tally.notes.update(space.notes)
    progress.stage("Searching", space.count)
    size = min(1 << (max(space.count // _LEAST_BLOCKS, 16).bit_length() - 1), USUAL_BLOCK)
    leads = [Leads.none(quota) for quota in _quotas(space, 0)]
    for number, blocks in enumerate(_rounds(space, size)):
        kept = zip(_quotas(space, number), leads, strict=True)
        leads = [Leads.best(quota, own.keys, own.errors) for quota, own in kept]
        follows = number >= _SURVEY_ROUNDS and all(leads)
        plan = Round(size, leads, follows, keeps_inputs=seen is not None)
        for haul in _share_out(job, plan, blocks, pool):
            tally.merge(haul.tally)
            progress.advance(haul.tally.count)
            pairs = zip(leads, haul.leads, strict=True)
            leads = [own.joined(more.keys, more.errors) for own, more in pairs]
            if seen:
                for args in haul.tried:
                    seen(args)


def _rounds(space: Space, size: int) -> Iterator[range]:
    """Each round's blocks. The seeds come on top of the first."""
    total, seeded = -(-space.count // size), space.seed_count // size
    ends = (seeded + -(-(total - seeded) * (number + 1) // _ROUNDS) for number in range(_ROUNDS))
    return (range(start, stop) for start, stop in pairwise((0, *ends)))


def _quotas(space: Space, number: int) -> tuple[Quota, Quota]:
    """For the best leads anywhere, and for the best of each broad region.

    After the survey, the first get fewer by a fixed factor a round, and their niches narrower.
    The second stay, so that a wide plateau cannot crowd out the lower foot of a higher peak.
    """
    done = min(max(number - _SURVEY_ROUNDS, 0) / _NARROWING_ROUNDS, 1)
    most = min(max(space.count // (_ROUNDS * _DRAWS_A_LEAD), _FEWEST_LEADS), _MOST_LEADS)
    # At first, a niche of f64 is an eighth of a binade, or a binade in each of several arguments.
    bits = (15 if len(space.ranges) == 1 else 12) + int(_FINER * done * done)
    best = Quota.of(round(most * (_FEWEST_LEADS / most) ** done), space.ranges, bits)
    return best, Quota.of(min(4 * most, _MOST_REGIONS), space.ranges, _REGION_BITS, space.formats)


def _share_out(job: Job, plan: Round, blocks: range, pool: TargetPool) -> Iterator[Haul]:
    """In the blocks' order. One task waits behind each running one, so that no worker idles."""
    size = min(-(-len(blocks) // pool.size), _TASK_BLOCKS)
    running: deque[Future[Haul]] = deque()
    while blocks or running:
        while blocks and len(running) < 2 * pool.size:
            running.append(pool.submit(probe_blocks, job, plan, blocks[:size]))
            blocks = blocks[size:]
        yield running.popleft().result()
