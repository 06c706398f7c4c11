"""One run with its verdict: what the command line, gate files and the Python API all do."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ulpcheck.formats import Signature
from ulpcheck.gate.profiles import Published, Unbounded, published_limit
from ulpcheck.gate.verdict import conclude
from ulpcheck.inputs import blocks, parse_ranges, read_rows
from ulpcheck.judge.piecewise_limits import has_limit
from ulpcheck.options import Flags, Limits
from ulpcheck.result import Result
from ulpcheck.run.runner import Execution, run_on
from ulpcheck.targets import Request
from ulpcheck.workers.pool import Pool


def measure(
    pool: Pool, flags: Flags, limits: Limits, execution: Execution, routine: Any = None
) -> Result:
    """Run and judge. Raises `Unbounded`, before any input is run, if a profile has no limit."""
    if limits.profile:
        target = pool.resolve(Request.of(flags, routine))
        published = published_limit(limits.profile, target.function, target.signature, target.name)
        if flags.inputs is not None and flags.search is None:
            _require_a_limited_row(published, Path(flags.inputs), target.signature)
        elif published.order is not None:
            formats = target.signature.args
            if set(parse_ranges(flags.range, formats)[0]) != {formats[0].key(published.order)}:
                raise Unbounded(
                    f"{limits.profile} gives {target.function} a limit only at order "
                    f"{published.order} (--range {published.order} --range all)"
                )
        limits = msgspec.structs.replace(published.limits, allow=limits.allow)
    return conclude(run_on(pool, flags, limits, execution, routine))


def _require_a_limited_row(published: Published, path: Path, signature: Signature) -> None:
    """A list may straddle the range that has a limit, and yet hold no input within it."""
    if not (zones := published.limits.zones):
        return
    for block in blocks(read_rows(path, signature.args, "argument")):
        with np.errstate(invalid="ignore"):
            columns = zip(signature.args, block, strict=True)
            if has_limit(zones, [f.decode(bits).astype(np.float64) for f, bits in columns]).any():
                return
    raise Unbounded(
        f"no input of {path} lies where {published.limits.profile} gives a limit, "
        f"which is {published.text}"
    )
