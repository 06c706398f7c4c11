"""Results that were computed elsewhere and saved in the order of the inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ulpcheck.errors import UsageError
from ulpcheck.formats import Bits, Format, row_at, show_decimal
from ulpcheck.inputs.listed import Rows, arguments_beside, content_hash, read_rows
from ulpcheck.storage import fingerprint
from ulpcheck.targets.model import BlockMap, Request, Target
from ulpcheck.targets.naming import Implied, settle

# A larger file is known by its size and time, which saves reading it twice.
MAX_HASHED_BYTES = 256 << 20


@dataclass(frozen=True)
class _Replay:
    path: Path
    rows: Rows
    arguments: Rows | None  # Those that the file lists beside its results.
    formats: Sequence[Format]

    def load(self) -> BlockMap:
        return self.fill

    def fill(self, start: int, args: Sequence[Bits], results: Sequence[Bits]) -> None:
        stop = start + len(results[0])
        if stop > self.rows.count:
            raise UsageError(
                f"{self.path} holds {self.rows.count:,} results, and none for input {stop - 1:,}; "
                "choose the inputs that it was made from"
            )
        if self.arguments:
            self._match(start, args, self.arguments.block(start, stop))
        for result, column in zip(results, self.rows.block(start, stop), strict=True):
            result[:] = column

    def _match(self, start: int, args: Sequence[Bits], listed: Sequence[Bits]) -> None:
        for fmt, ours, theirs in zip(self.formats, args, listed, strict=True):
            for lane in np.flatnonzero(ours != theirs).tolist():
                wanted, found = (
                    show_decimal(row_at([bits], [fmt], lane)[0], fmt) for bits in (ours, theirs)
                )
                if not (wanted.endswith("nan") and found.endswith("nan")):
                    raise UsageError(
                        f"row {start + lane + 1:,} of {self.path} is for the argument {found}, "
                        f"where the inputs have {wanted}; give the inputs that it was made from, "
                        "or remove that column if its values are rounded"
                    )


def resolve(request: Request) -> Target:
    path = Path(request.target)
    function, signature = settle(request, Implied())
    rows = read_rows(path, signature.results, "result")
    status = path.stat()
    if status.st_size <= MAX_HASHED_BYTES:
        identity = fingerprint(content_hash(rows))
    else:
        identity = fingerprint(f"{status.st_size} {status.st_mtime_ns}")
    return Target(
        name=request.target,
        function=function,
        signature=signature,
        backend="capture",
        load=_Replay(path, rows, arguments_beside(path, signature.args), signature.args).load,
        identity=identity,
        captured=rows.count,
    )
