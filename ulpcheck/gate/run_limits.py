"""The limits that a run is held to, which for a profile depend on the target."""

from pathlib import Path

import msgspec
import numpy as np

from ulpcheck.functions import lookup_function
from ulpcheck.gate.profiles import Published, Unbounded, published_limit
from ulpcheck.inputs import parse_ranges
from ulpcheck.judge.piecewise_limits import has_limit
from ulpcheck.options import Flags, Limits
from ulpcheck.targets import Target


def limits_for(target: Target, flags: Flags, limits: Limits) -> Limits:
    """A profile's, if one is named. Raises `Unbounded` if it has none for this run."""
    if not limits.profile:
        return limits
    published = published_limit(limits.profile, target.function, target.signature, target.name)
    if flags.inputs is not None and flags.search is None:
        _require_a_limited_row(published, Path(flags.inputs), target)
    elif published.order is not None:
        formats = target.signature.args
        if set(parse_ranges(flags.range, formats)[0]) != {formats[0].key(published.order)}:
            raise Unbounded(
                f"{limits.profile} gives {target.function} a limit only at order "
                f"{published.order} (--range {published.order} --range all)"
            )
    return msgspec.structs.replace(published.limits, allow=limits.allow)


def _require_a_limited_row(published: Published, path: Path, target: Target) -> None:
    """A list may straddle the range that has a limit, and yet hold no input within it."""
    if not (zones := published.limits.zones):
        return
    from ulpcheck.inputs.listed import blocks, read_rows

    signature, function = target.signature, lookup_function(target.function)
    for block in blocks(read_rows(path, signature.args, "argument", function)):
        with np.errstate(invalid="ignore"):
            columns = zip(signature.args, block, strict=True)
            if has_limit(zones, [f.decode(bits).astype(np.float64) for f, bits in columns]).any():
                return
    raise Unbounded(
        f"no input of {path} lies where {published.limits.profile} gives a limit, "
        f"which is {published.text}"
    )
