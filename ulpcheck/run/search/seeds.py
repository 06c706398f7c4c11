"""From the flags of a search to its space, with the inputs that it tries first."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ulpcheck.errors import UsageError
from ulpcheck.formats import Bits, FloatFormat, Format, IntFormat, show_decimal
from ulpcheck.functions import Function
from ulpcheck.functions.trigonometric import near_multiples_of_half_pi
from ulpcheck.inputs import MAX_INPUTS, KeyRange, edge_values, parse_ranges, whole_range
from ulpcheck.inputs.draws import Words
from ulpcheck.inputs.edges import MODEST_INTEGER, landmarks, needs_modest_integers, values_near
from ulpcheck.inputs.exhaustive import Exhaustive
from ulpcheck.inputs.listed import Listed, Rows, blocks, read_inputs
from ulpcheck.inputs.model import RowsInMemory
from ulpcheck.inputs.modes import check_linear
from ulpcheck.inputs.sampled import Sampled
from ulpcheck.options import Flags
from ulpcheck.run.search.moves import Moves
from ulpcheck.run.search.space import Space, keys_of, patterns_of
from ulpcheck.storage import fingerprint
from ulpcheck.targets import Target

LEAST_BUDGET = 100
_ANCHORS = 2048  # Of each kind, so that a few landmarks weigh as much as many edge values.
_CAVEAT = "A search gives a lower bound. Its counts are of biased draws, which may repeat."


def plan_search(flags: Flags, target: Target, function: Function) -> Space:
    budget, signature = _budget(flags, target), target.signature
    formats = signature.args
    ranges = parse_ranges(flags.range, formats)
    if flags.spacing == "linear":
        check_linear(flags.range, formats, ranges)
    sample = Sampled(
        signature=signature,
        ranges=ranges,
        edges=edge_values(function, signature, ranges),
        draws=budget,
        seed=flags.seed,
        linear=flags.spacing == "linear",
        sampler=function.sampler,
    )
    modest = needs_modest_integers(function, signature)
    moves = tuple(
        Moves(fmt, _modest(fmt, keys) if modest else keys)
        for fmt, keys in zip(formats, ranges, strict=True)
    )
    marks = keys_of(formats, values_near(landmarks(function, signature), formats, ranges))
    edges = keys_of(formats, sample.edges)
    listed = [] if flags.inputs is None else [_listed(Path(flags.inputs), function, sample, budget)]
    room = budget - sum(rows.count for rows in listed)
    own, notes = _own_seeds(sample, moves, edges, room)
    anchors = [marks, edges, *(_some_keys(rows, formats) for rows in listed)]
    return Space(
        count=budget,
        identity=fingerprint(Space.mode, sample.identity, *(rows.identity for rows in listed)),
        sample=sample,
        moves=moves,
        seeds=(*listed, own),
        anchors=np.hstack([_spread(keys, _ANCHORS) for keys in anchors if keys.size]),
        notes=notes,
    )


def _budget(flags: Flags, target: Target) -> int:
    """The budget, once nothing in the flags stands against a search."""
    rivals = {"--exhaustive": flags.exhaustive, "--samples": flags.samples is not None}
    for flag in (flag for flag, given in rivals.items() if given):
        raise UsageError(f"--search and {flag} each choose the inputs; give only one of them")
    if flags.check:
        raise UsageError(
            f"--check {flags.check[0]} does not go with --search, which follows the error alone; "
            "run the check with --samples or --exhaustive"
        )
    if target.captured is not None:
        raise UsageError(
            f"{flags.target} holds captured results, and --search has to run the routine on "
            "inputs of its own; give the --inputs, or the flags, that it was captured with"
        )
    if flags.search is None or not LEAST_BUDGET <= flags.search <= MAX_INPUTS:
        raise UsageError(
            f"--search {flags.search} is out of range; give a count from {LEAST_BUDGET} to 2^40, "
            "such as 1e7"
        )
    return flags.search


def _modest(fmt: Format, keys: KeyRange) -> KeyRange:
    if not isinstance(fmt, IntFormat) or keys != whole_range(fmt):
        return keys
    return KeyRange(max(fmt.key(0) - MODEST_INTEGER, 0), fmt.key(0) + MODEST_INTEGER)


def _listed(path: Path, function: Function, sample: Sampled, budget: int) -> Listed:
    formats = sample.signature.args
    listed = read_inputs(path, formats, function)
    if listed.count > budget:
        raise UsageError(
            f"{path} has {listed.count:,} inputs, more than --search {budget} may try; "
            "raise --search, or drop it to run the file alone"
        )
    for fmt, held, allowed in zip(formats, listed.ranges, sample.ranges, strict=True):
        for key in (key for key in held if not allowed.low <= key <= allowed.high):
            raise UsageError(
                f"{path} holds {show_decimal(fmt.from_key(key), fmt)}, which is outside --range; "
                "widen the range or trim the file"
            )
    return listed


def _own_seeds(
    sample: Sampled, moves: Sequence[Moves], edges: Words, room: int
) -> tuple[Rows, tuple[str, ...]]:
    """The seeds that fit into this much of the budget, and what the user should know of them."""
    formats = sample.signature.args
    everything = Exhaustive(formats, sample.ranges)
    if everything.count <= room:
        return everything, (
            f"The budget holds all {everything.count:,} inputs in range, so a complete search "
            "finds the largest error there. --exhaustive is quicker, and counts each input once.",
        )
    turns = keys_of(formats, _quarter_turns(sample))
    keys = np.hstack([edges, turns, _binades(sample, moves)])
    distinct = dict.fromkeys(zip(*keys.tolist(), strict=True))
    keys = np.array(list(distinct), keys.dtype).reshape(-1, len(formats)).T
    wanted, kept = keys.shape[1], min(keys.shape[1], room // 2)
    thinned = (
        f"The budget left room for {kept:,} of the {wanted:,} binades, edge values and landmarks "
        "that a search starts from; raise --search to try them all."
    )
    notes = (_CAVEAT, thinned) if kept < wanted else (_CAVEAT,)
    return RowsInMemory(patterns_of(formats, _spread(keys, kept))), notes


def _quarter_turns(sample: Sampled) -> tuple[Bits, ...]:
    """Hard for any routine that reduces an angle, whatever its function declares."""
    fmt, *others = formats = sample.signature.args
    sizes = near_multiples_of_half_pi(fmt) if isinstance(fmt, FloatFormat) and not others else []
    points = [(sign * size,) for size in sizes for sign in (1, -1)]
    return values_near(points, formats, sample.ranges)


def _binades(sample: Sampled, moves: Sequence[Moves]) -> Words:
    """For each argument, a value in each of its binades, with the others as a sample has them."""
    rows = []
    for place, own in enumerate(moves):
        spans = list(_binades_in(own.format, own.keys))
        keys = keys_of(sample.signature.args, sample.draw(np.arange(len(spans), dtype=np.uint64)))
        # A golden section of the binade has no run of zero bits, as its ends and middle have.
        keys[place] = [span.low + (span.size * 0x9E3779B97F4A7C15 >> 64) for span in spans]
        rows.append(keys)
    return np.hstack(rows)


def _binades_in(fmt: Format, keys: KeyRange) -> list[KeyRange]:
    """Runs of keys from one power of two to the next, subnormals and integers too."""
    if isinstance(fmt, FloatFormat):
        sizes = [1 << power for power in range(fmt.fraction_bits)]
        # f80 and f128 have 16 times the binades of f64, and so many count as one.
        stride = 1 << fmt.fraction_bits + 4 * fmt.is_extended
        sizes += range(1 << fmt.fraction_bits, fmt.mask + 1, stride)
    else:
        sizes = [1 << power for power in range(fmt.width)]
    cuts = {fmt.key(0) + sign * size for size in (0, *sizes) for sign in (1, -1)}
    starts = sorted({keys.low, *(cut for cut in cuts if keys.low < cut <= keys.high)})
    ends = [*starts[1:], keys.high + 1]
    return [KeyRange(start, end - 1) for start, end in zip(starts, ends, strict=True)]


def _some_keys(rows: Rows, formats: Sequence[Format]) -> Words:
    stride = -(-rows.count // _ANCHORS)
    return np.hstack([keys_of(formats, [c[::stride] for c in block]) for block in blocks(rows)])


def _spread(keys: Words, count: int) -> Words:
    """This many rows, taken evenly: some are left out, or some repeat."""
    return keys[:, np.arange(count) * keys.shape[1] // max(count, 1)]
