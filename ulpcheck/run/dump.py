"""`--dump`: a row for each input. It is a second pass, so the sweep itself pays nothing for it."""

import math
import os
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ulpcheck.errors import UsageError
from ulpcheck.formats import Bits, FloatFormat, Format, RecodedFormat, Signature
from ulpcheck.judge.arrays import Batch, Judge
from ulpcheck.judge.compiled import Verdicts
from ulpcheck.judge.exact import round_outward
from ulpcheck.judge.verdict import COMPARED, FLUSHED, MISMATCH_OUTCOMES, OUTCOME
from ulpcheck.outputs import reserve_named, writing_named
from ulpcheck.run.failures import Stopped
from ulpcheck.run.identity import files_read_in_calls
from ulpcheck.run.job import Job
from ulpcheck.run.pool import TargetPool
from ulpcheck.run.progress import Progress
from ulpcheck.run.sweeper import sweeper_for

MAX_ROWS = 20_000_000  # About 1 GB for one f32 argument.
MAX_EXACT_ROWS = 10_000  # In a run up to this size, the exact judge gives every row.
_LARGEST_SEARCHED = 1 << 26  # Bytes. A larger file of a program is taken to be data.

Rows = tuple[int, Sequence[Bits]]  # The index of the first input, and the arguments.


def check_path(path: Path, read: Collection[Path]) -> None:
    """Refuse a file that cannot be written, or must not be, as the run reads it."""
    reserve_named(path, "--dump", _is_a_dump, read)


def check_unread(path: Path, job: Job, pool: TargetPool) -> None:
    """Refuse to replace an earlier dump that the routine reads only once it is called."""
    if not path.exists():
        return
    if job.target.is_program:  # What it opens cannot be seen, but what its files name can.
        name = re.compile(rb"(?<![\w.-])%b(?![\w.-])" % re.escape(os.fsencode(path.name)))
        small = (file for file in job.target.files if file.stat().st_size <= _LARGEST_SEARCHED)
        check_path(path, [path] if any(name.search(file.read_bytes()) for file in small) else [])
    else:
        with suppress(Stopped):  # The sweep meets the same failure, and reports it.
            check_path(path, pool.submit_apart(files_read_in_calls, job).result())


def _is_a_dump(path: Path) -> bool:
    """Whether every line is as `write_dump` writes it."""
    with path.open("rb") as file:
        header = file.readline(1000)
        if not re.fullmatch(rb"(arg\d+,)+got,want,ulp(,got\d+,want\d+,ulp\d+)*\n", header):
            return False
        result = rb"0x[0-9a-f]+,(?:0x[0-9a-f]+)?,(?:inf|[\d.e+-]*)"
        cells = [rb"0x[0-9a-f]+"] * header.count(b"arg") + [result] * header.count(b"got")
        return all(map(re.compile(b",".join(cells) + b"\n").fullmatch, file))


def check_size(rows: int) -> None:
    if rows > MAX_ROWS:
        raise UsageError(
            f"--dump would write {rows:,} rows, and the limit is {MAX_ROWS:,}; "
            "narrow --range, ask for fewer inputs, or split the run with --shard"
        )


def blocks_as_rows(job: Job, spans: Iterable[range]) -> Iterator[Rows]:
    for block in (block for span in spans for block in span):
        inputs = job.span(range(block, block + 1))
        yield inputs.start, job.inputs.block(inputs.start, inputs.stop)


def write_dump(
    path: Path, job: Job, rows: Iterable[Rows], count: int, pool: TargetPool, progress: Progress
) -> tuple[int, int]:
    """Write the file whole, or not at all. Returns the digest of what is in it."""
    progress.stage("Dumping", count)
    pending: deque[Future[tuple[bytes, tuple[int, int], int]]] = deque()
    sums = [0, 0]
    with writing_named(path, "--dump", _is_a_dump) as file:

        def write_oldest() -> None:
            text, digest, size = pending.popleft().result()
            file.write(text)
            sums[:] = (ours + theirs for ours, theirs in zip(sums, digest, strict=True))
            progress.advance(size)

        file.write(_header(job.signature).encode())
        for start, args in rows:
            pending.append(pool.submit(_lines, job, start, args))
            if len(pending) > 2 * pool.size:
                write_oldest()
        while pending:
            write_oldest()
    return sums[0] % 2**32, sums[1] % 2**32


def _header(signature: Signature) -> str:
    names = [f"arg{place + 1}" for place in range(len(signature.args))]
    for place in range(len(signature.results)):
        names += [f"{name}{place + 1 if place else ''}" for name in ("got", "want", "ulp")]
    return ",".join(names) + "\n"


def _lines(job: Job, start: int, args: Sequence[Bits]) -> tuple[bytes, tuple[int, int], int]:
    """Runs in a worker."""
    from ulpcheck.judge.tallying.digest import Digester

    sweeper = sweeper_for(job)
    args = [np.ascontiguousarray(column) for column in args]
    got = sweeper.run(args, start)
    exact = job.inputs.count <= MAX_EXACT_ROWS or not sweeper.judge.screened
    formats = (*job.signature.args, *job.signature.results)
    cells: list[list[str]] = []
    if exact or job.signature.is_extended:
        rows = zip(*(f.unpack(c) for f, c in zip(formats, (*args, *got), strict=True)), strict=True)
        cells = [_exact_cells(sweeper.judge, row) for row in rows]
    else:
        for batch in sweeper.judge.batches(args, got):
            cells += _screened_cells(sweeper.judge, batch)
    given = zip(*map(_hexes, args, job.signature.args), strict=True)
    text = "".join(f"{','.join((*a, *rest))}\n" for a, rest in zip(given, cells, strict=True))
    return text.encode(), Digester(job.signature, sweeper.backend)([*args, *got]), len(cells)


def _hexes(patterns: Bits | Sequence[int], fmt: Format) -> list[str]:
    spelling = f"0x%0{fmt.width // 4}x"
    words = fmt.unpack(patterns) if isinstance(patterns, np.ndarray) else patterns
    return [spelling % bits for bits in words]


def _exact_cells(judge: Judge, row: Sequence[int]) -> list[str]:
    """got, want and ulp for each result of one input, by the exact judge."""
    arity, cells = len(judge.signature.args), []
    rulings = judge.exact.judge(row[:arity], row[arity:]).parts
    for ruling, got, fmt in zip(rulings, row[arity:], judge.signature.results, strict=True):
        error = math.inf if ruling.outcome in MISMATCH_OUTCOMES.values() else None
        error = abs(round_outward(ruling.error)) if ruling.outcome == COMPARED else error
        want = "" if ruling.want is None else _hexes([ruling.want], fmt)[0]
        cells += [*_hexes([got], fmt), want, "" if error is None else repr(error)]
    return cells


def _screened_cells(judge: Judge, batch: Batch) -> list[list[str]]:
    """The same from a batch's verdicts. Only lanes where they do not tell go to the exact judge."""
    signature, values = judge.signature, batch.values[:, : batch.size]
    columns: list[list[str]] = []
    unclear = (batch.channels[0].codes[: batch.size] & FLUSHED) != 0
    results = values[len(signature.args) :], signature.results
    for got, fmt, verdicts in zip(*results, batch.channels[-len(signature.results) :], strict=True):
        want, known = _wanted(got.astype(fmt.dtype), fmt, verdicts)
        errors = np.abs(verdicts.errors[: batch.size]).tolist()
        columns += [_hexes(got, fmt), _hexes(want, fmt), list(map(repr, errors))]
        unclear |= ~known
    cells = list(map(list, zip(*columns, strict=True)))
    for lane in np.flatnonzero(unclear).tolist():
        cells[lane] = _exact_cells(judge, values[:, lane].tolist())
    return cells


def _wanted(got: Bits, fmt: Format, verdicts: Verdicts) -> tuple[Bits, NDArray[np.bool_]]:
    """The right results, as so many steps from those that came; and where that is sure."""
    if isinstance(fmt, RecodedFormat):
        plain, is_sure = _wanted(fmt.to_plain(got), fmt.twin, verdicts)
        return fmt.from_plain(plain), is_sure
    size = len(got)
    codes, errors, steps = verdicts.codes[:size], verdicts.errors[:size], verdicts.steps[:size]
    keys, distance = fmt.keys(got), steps.astype(fmt.dtype)
    want = fmt.from_keys(np.where(errors > 0, keys - distance, keys + distance))
    known = ((codes & (OUTCOME | FLUSHED)) == COMPARED) & ((steps == 0) | (errors != 0))
    if isinstance(fmt, FloatFormat):
        # Steps count the two zeros as one, so they say nothing at zero or across it.
        known &= ((got ^ want) & fmt.sign_bit) == 0
        known &= (steps == 0) | ((want & (fmt.sign_bit - 1)) != 0)
        want[(got & (fmt.sign_bit - 1)) >= fmt.first_nan_bits] = fmt.nan_bits
    return want, known
