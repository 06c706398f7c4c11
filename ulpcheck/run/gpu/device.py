"""The GPU's part of a sweep: its memory, and the kernels that work through one chunk of inputs."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ulpcheck.errors import UlpcheckError
from ulpcheck.formats import Bits
from ulpcheck.judge.arrays import Judge
from ulpcheck.judge.tallying.counting import SEGMENTS
from ulpcheck.judge.tallying.tally import SIZES, Grid, Keys
from ulpcheck.language.cuda_build import (
    THREADS,
    DeviceArray,
    DeviceMap,
    blocks_for,
    compile_cubin,
    gpu,
    load_kernel,
)
from ulpcheck.run.gpu.counts import totals_type
from ulpcheck.run.gpu.inputs import counted_runs, expand, input_maker, is_counted
from ulpcheck.run.gpu.program import tally_source
from ulpcheck.run.job import USUAL_BLOCK, Job
from ulpcheck.run.strided import Runs
from ulpcheck.run.watched import raised_by_routine
from ulpcheck.workers.watch import WATCH

_MAX_CHUNK = 1 << 27  # Inputs. Some milliseconds of work, beside which the CPU's turn is short.
_IN_PLACE_GAIN = 4  # Where inputs are never stored the work is less, so chunks are longer.
_MEMORY_SHARE = 8  # A chunk takes this part of the free memory at most; the routine may need more.
# Inputs for one block of threads. The shares of half of them fit 32 bits, and the count of
# scattered ones fits 16.
_MAX_TILE, _MAX_SCATTERED_TILE = 1 << 16, 1 << 15
_LEAST_TILE = 4 * THREADS
_LEAST_TILES = 2048  # So that a small chunk still fills the GPU.


def _struct(words: Sequence[int]) -> NDArray[np.void]:
    """CuPy passes an array of one record by value."""
    return np.array(words, np.uint64).view([("words", np.uint64, len(words))])


class Device:
    """Holds the last chunk's inputs and results until the next `run`."""

    def __init__(
        self, job: Job, judge: Judge, axes: NDArray[np.uint64], routine: DeviceMap
    ) -> None:
        cupy, signature = gpu(), job.signature
        grid = Grid.over(signature, job.inputs.ranges)
        cubin = compile_cubin(tally_source(judge, job.inputs))
        self._tally, self._gather = load_kernel(cubin, "tally"), load_kernel(cubin, "gather")
        self._make, self._routine = input_maker(job.inputs), routine
        self._formats, self._arity = signature.args, len(signature.args)
        self._counted = job.inputs if is_counted(job.inputs) else None
        self._max_tile = _MAX_TILE if self._counted else _MAX_SCATTERED_TILE
        self._in_place = bool(self._counted and routine.count_up)

        formats = (*signature.args, *signature.results)
        channels = len(signature.results) + (len(signature.results) > 1)
        bytes_each = sum(fmt.width // 8 for fmt in formats) + 4 + 8 * channels
        room = cupy.cuda.Device().mem_info[0] // (_MEMORY_SHARE * bytes_each)
        most = _MAX_CHUNK * (_IN_PLACE_GAIN if self._in_place else 1)
        self.blocks = max(min(room, most) // job.block, 1)  # Of the job, in a chunk.
        self.capacity = length = min(self.blocks * job.block, job.inputs.count)
        if job.inputs.mode == "search":  # Its blocks are large, and may be cut anywhere.
            self.capacity = length = min(max(room, USUAL_BLOCK), job.block)
        lengths = [0 if self._in_place else length, *[length] * (len(formats) - 1)]
        self._columns = [cupy.empty(n, fmt.dtype) for n, fmt in zip(lengths, formats, strict=True)]
        self._doubts = cupy.empty(length, np.uint32)
        self._sizes = cupy.empty(length * channels, np.float64)
        self._totals_type = totals_type(channels, grid.cells)
        # A row of sizes, and then the totals: they are cleared and fetched together.
        self._counts = cupy.empty(SIZES + self._totals_type.itemsize // 8, np.int64)
        self._totals = self._counts[SIZES:]

        words = [*(column.data.ptr for column in self._columns), 0, 0, 0]
        self._tables = []
        for table in (screen.table for screen in judge.screens):
            if table is None:
                words += [0, 0, 0]
            else:
                starts, rows = cupy.asarray(table.starts), cupy.asarray(table.rows)
                self._tables += [starts, rows]
                words += [starts.data.ptr, len(starts), rows.data.ptr]
        words += axes[:SEGMENTS].tolist()
        self._job = _struct(words)
        self._worst_of_runs, self._worst = cupy.zeros(0, np.uint64), _struct([0, 0, 0])

    def run(self, span: range) -> None:
        """Make these inputs, and run the routine on them."""
        columns = [column[: len(span)] for column in self._columns]
        runs = counted_runs(self._counted, span) if self._counted else []
        if runs:
            gap, at = len(runs[0]), len(columns)
            self._job["words"][0, at : at + 3] = gap, runs[0].start, (runs[-1].start - gap) % 2**64
        if not self._in_place:
            self._make(span.start, columns[: self._arity])
        WATCH.enter(span.start, [span], listed=True)
        self._run(columns, runs if self._in_place else [])

    def run_strided(self, runs: Runs, floor: float) -> None:
        """As `run`. From then on, `tally` also finds each run's worst error from `floor` up."""
        columns = [column[: len(runs) * runs.length] for column in self._columns]
        expand(runs, self._formats, columns[: self._arity])
        self._worst_of_runs = gpu().zeros(len(runs), np.uint64)
        shift, bits = runs.length.bit_length() - 1, int(np.float64(floor).view(np.uint64))
        self._worst = _struct([self._worst_of_runs.data.ptr, shift, bits])
        WATCH.enter(0, [()], listed=True)  # The watch could not make these inputs again.
        self._run(columns)

    def worst_of_runs(self) -> NDArray[np.uint32]:
        """Their indices."""
        words: NDArray[np.uint64] = self._worst_of_runs.get()
        inverted: NDArray[np.uint32] = words[words != 0].astype(np.uint32)
        return ~inverted

    def tally(self, count: int, keys: Keys, flag: int = 0) -> tuple[np.void, NDArray[np.int64]]:
        """Judge and count the inputs that pass a `struct Filter`.

        Returns a record of `totals_type`, and a row of a tally's sizes.
        """
        self._counts.data.memset_async(0, self._counts.nbytes)
        # A power of two, so that tiles start where pieces do.
        tile = min(1 << (max(count // _LEAST_TILES, _LEAST_TILE).bit_length() - 1), self._max_tile)
        head = self._job, _struct([*keys, flag]), self._worst, np.uint32(count), np.uint32(tile)
        self._tally(-(-count // tile), *head, self._totals, self._counts, self._doubts, self._sizes)
        counts = self._counts.get()
        return counts[SIZES:].view(self._totals_type)[0], counts[:SIZES]

    def _run(self, columns: list[DeviceArray], runs: Sequence[range] = ()) -> None:
        """The routine's turn. Waiting for its end lays a fault or a hang at its door."""
        try:
            args, results = columns[: self._arity], columns[self._arity :]
            if runs and self._routine.count_up:
                for run in runs:
                    self._routine.count_up(run.start, [result[: len(run)] for result in results])
                    results = [result[len(run) :] for result in results]
            else:
                self._routine.fill(args, results)
            gpu().cuda.Device().synchronize()
        except UlpcheckError:
            raise
        except BaseException as error:
            raise raised_by_routine(error) from error
        finally:
            WATCH.leave()

    def doubts(self, count: int) -> Iterator[NDArray[np.uint32]]:
        """The indices of the inputs that the screen left open, a block at a time."""
        for begin in range(0, count, USUAL_BLOCK):
            yield self._doubts[begin : min(begin + USUAL_BLOCK, count)].get()

    def fetch(self, indices: NDArray[np.uint32]) -> tuple[list[Bits], list[Bits]]:
        """The arguments and the results at these indices of the chunk."""
        cupy, count = gpu(), len(indices)
        rows = cupy.empty((len(self._columns), count), np.uint64)
        self._gather(blocks_for(count), self._job, cupy.asarray(indices), np.uint32(count), rows)
        pairs = zip(rows.get(), self._columns, strict=True)
        columns = [row.astype(column.dtype) for row, column in pairs]
        return columns[: self._arity], columns[self._arity :]
