"""The course of a search: exploration, then rounds ever closer to ever fewer candidates.

A round's draws depend only on the seed, their indices, and the candidates of the rounds before.
Candidates and tallies merge in any order to the same bits, so neither a split among workers nor a
stop at a checkpoint changes a search. A shard has its own blocks, and so its own draws, rounds and
candidates.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from itertools import pairwise

from ulpcheck.formats import F32, F64, Bits
from ulpcheck.run.doubts import judge_doubts
from ulpcheck.run.failures import Stopped
from ulpcheck.run.job import Job
from ulpcheck.run.pool import TargetPool
from ulpcheck.run.progress import Progress
from ulpcheck.run.search.candidates import Board, Quota
from ulpcheck.run.search.evolution import reach_bits
from ulpcheck.run.search.probing import Haul, Round, probe_blocks
from ulpcheck.run.search.runs import has_plain_keys, run_length
from ulpcheck.run.search.space import Space
from ulpcheck.run.swept_blocks import SweptBlocks
from ulpcheck.screen.values import SCORE_RANGE

_ROUNDS = 32
_EXPLORING_ROUNDS, _NARROWING_ROUNDS = 6, 18  # The rest wait for luck where it is likeliest.
# More draws give a place a larger error, and so more draws. The elite and evolution would settle on
# whichever place is ahead by luck, so they wait until each has had a fair trial.
_FIRST_REFINING = 16
_LEAST_REFINED = 1 << 24
_TASK_INPUTS, _TASK_INPUTS_ON_GPU = 1 << 23, 1 << 31  # About a second's work.
_DRAWS_A_CANDIDATE = 512  # In a round, at the start. Fewer would rank the candidates by luck.
_LEAST_RUNS_A_CANDIDATE = 16  # The same, for where each draw brings a run.
_MOST_CANDIDATES, _FEWEST_CANDIDATES = 8192, 32
_FINER = 6  # Times that the niches are halved by the end.
_MOST_REGIONS, _REGION_BITS = 512, 4
_INPUTS_AN_ELITE, _MOST_ELITE = 1 << 21, 512
_AUDITS = 256  # Inputs of a search at which the screen is held against a ball, at least.


def hunt(
    job: Job,
    blocks: range,
    pool: TargetPool,
    progress: Progress,
    swept: SweptBlocks,
    after_task: Callable[[], None],
    seen: Callable[[Sequence[Bits]], None] | None = None,
) -> None:
    """Try those of these blocks that are not swept yet. `seen` gets every input, in order."""
    space = job.inputs
    assert isinstance(space, Space)
    swept.tally.notes.update(space.notes)
    progress.stage("Searching", sum(len(job.span(span)) for span in swept.missing(blocks)))
    audits = max(len(blocks) // _AUDITS, 1), -(-_AUDITS // max(len(blocks), 1))
    found, saved = Board.none(space.formats, *_quotas(job, blocks, 0)), swept.candidates
    for number, whole in enumerate(_rounds(space.seed_count // job.block, blocks)):
        if not (missing := swept.missing(whole)):
            continue
        begun = found = found.narrowed(*_quotas(job, blocks, number))
        if saved:  # A checkpoint's last task may have ended the round before.
            begun, found = (found.restored(rows) for rows in saved)
            begun, saved = found if missing[0] == whole else begun, []
        follows = number >= _EXPLORING_ROUNDS and bool(begun.best)
        refines = follows and number >= _FIRST_REFINING and _is_worth_refining(job, begun)
        plan = Round(begun, follows, refines, *audits, keeps_inputs=bool(seen), on_host=bool(seen))
        begun_rows = begun.rows()
        for done, haul in _share_out(job, plan, missing[0], pool):
            found = found.merged(haul.board)
            for tally, args, verdicts in judge_doubts(job, haul.doubts, pool):
                haul.tally.merge(tally)
                found = found.joined(args, verdicts)
            swept.add([done], haul.tally)
            swept.candidates = [begun_rows, found.rows()]
            progress.advance(haul.tally.count)
            after_task()
            if seen:
                for args in haul.tried:
                    seen(args)
    swept.candidates = []


def _is_worth_refining(job: Job, board: Board) -> bool:
    """A short search cannot rank places so finely, and a large error is no sum of roundings."""
    is_fine = any(fmt in (F32, F64) for fmt in job.signature.args) and has_plain_keys(job)
    return (
        is_fine and job.inputs.count >= _LEAST_REFINED and bool(board.best.errors[0] < SCORE_RANGE)
    )


def _rounds(seeded: int, blocks: range) -> Iterator[range]:
    """Each round's blocks. Those that hold only seeds come on top of the first."""
    start = min(max(seeded, blocks.start), blocks.stop)
    ends = (start + -(-(blocks.stop - start) * (n + 1) // _ROUNDS) for n in range(_ROUNDS))
    return (range(*ends) for ends in pairwise((blocks.start, *ends)))


def _quotas(job: Job, blocks: range, number: int) -> tuple[Quota, Quota, Quota]:
    """For the best candidates anywhere, for the best of each broad region, and for the elite.

    After the exploration, the first get fewer by a fixed factor a round, and their niches narrower.
    The second stay, so that a wide plateau cannot crowd out the lower foot of a higher peak.
    """
    ranges, done = job.inputs.ranges, min(max(number - _EXPLORING_ROUNDS, 0) / _NARROWING_ROUNDS, 1)
    each = max(_DRAWS_A_CANDIDATE, _LEAST_RUNS_A_CANDIDATE * run_length(job))
    most = min(max(len(job.span(blocks)) // (_ROUNDS * each), _FEWEST_CANDIDATES), _MOST_CANDIDATES)
    # At first, a niche of f64 is an eighth of a binade, or a binade in each of several arguments.
    bits = (15 if len(ranges) == 1 else 12) + int(_FINER * done * done)
    best = Quota.of(round(most * (_FEWEST_CANDIDATES / most) ** done), ranges, bits)
    regions = Quota.of(min(4 * most, _MOST_REGIONS), ranges, _REGION_BITS, job.signature.args)
    elite = min(max(len(job.span(blocks)) // _INPUTS_AN_ELITE, _FEWEST_CANDIDATES), _MOST_ELITE)
    return best, regions, Quota(elite, tuple(map(reach_bits, job.signature.args)))


def _share_out(
    job: Job, plan: Round, blocks: range, pool: TargetPool
) -> Iterator[tuple[range, Haul]]:
    """In the blocks' order. One task waits behind each running one, so that no worker idles."""
    on_gpu = job.target.on_gpu
    workers, most = (1, _TASK_INPUTS_ON_GPU) if on_gpu else (pool.size, _TASK_INPUTS)
    size = min(-(-len(blocks) // workers), most // job.block)
    running: deque[tuple[range, Future[Haul]]] = deque()
    while blocks or running:
        while blocks and len(running) < 2 * workers:
            running.append((blocks[:size], pool.submit(probe_blocks, job, plan, blocks[:size])))
            blocks = blocks[size:]
        task, future = running.popleft()
        try:
            haul = future.result()
        except Stopped as stopped:
            for _, later in running:
                pool.drop(later)
            if on_gpu and run_length(job) and stopped.failure.kind not in ("interrupt", "error"):
                pool.call(probe_blocks, job, replace(plan, on_host=True), task)  # Names the input.
            raise
        yield task, haul
