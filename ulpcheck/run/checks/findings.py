"""From a block's faults to counts and examples in a tally."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits, FloatFormat, Format, Signature, show_bits, show_decimal
from ulpcheck.judge.tallying.checks import Check, Finding
from ulpcheck.judge.tallying.tally import MAX_CHECK_EXAMPLES, Tally
from ulpcheck.run.cases import hexes

Mask: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True)
class Faults:
    """What a check found among some inputs. One input may be at fault in several kinds."""

    args: Sequence[Bits]
    got: Sequence[Bits]
    checked: int
    kinds: Mapping[str, Mask]
    describe: Callable[[int], tuple[str, str]]  # A faulty lane's `detail` and `replay`.


def shown(bits: int | np.integer, fmt: Format) -> str:
    """A value for a sentence; a float's pattern too, since neighbours look alike."""
    decimal = show_decimal(int(bits), fmt)
    return f"{decimal} ({show_bits(int(bits), fmt)})" if isinstance(fmt, FloatFormat) else decimal


def which_result(place: int, signature: Signature) -> str:
    return f"result {place + 1}" if len(signature.results) > 1 else "the result"


def record(name: str, faults: Faults, signature: Signature, tally: Tally) -> None:
    counts = {kind: int(np.count_nonzero(mask)) for kind, mask in faults.kinds.items()}
    kinds = {kind: count for kind, count in counts.items() if count}
    if not kinds:
        tally.add_check(name, Check(checked=faults.checked, faults=0))
        return
    known = tally.checks[name].examples if name in tally.checks else []
    examples, faulty = [], np.zeros(len(faults.args[0]), bool)
    for kind in kinds:
        lanes = _lowest(faults.args, np.flatnonzero(faults.kinds[kind] & ~faulty), kind, known)
        examples += [_finding(faults, lane, kind, signature) for lane in lanes]
        faulty |= faults.kinds[kind]
    count = int(np.count_nonzero(faulty))
    tally.add_check(
        name, Check(checked=faults.checked, faults=count, kinds=kinds, examples=examples)
    )


def _lowest(
    args: Sequence[Bits], lanes: NDArray[np.intp], kind: str, known: Sequence[Finding]
) -> list[int]:
    """The lanes of one kind that could be among the examples; describing one takes many calls."""
    if len(known) == MAX_CHECK_EXAMPLES and any(example.kind == kind for example in known):
        lanes = lanes[args[0][lanes] <= max(int(example.args[0], 16) for example in known)]
    lanes = lanes[np.lexsort([column[lanes] for column in reversed(args)])]
    is_new = np.arange(len(lanes)) == 0
    for column in args:
        is_new[1:] |= column[lanes[1:]] != column[lanes[:-1]]
    return [int(lane) for lane in lanes[is_new][:MAX_CHECK_EXAMPLES]]


def _finding(faults: Faults, lane: int, kind: str, signature: Signature) -> Finding:
    detail, replay = faults.describe(lane)
    return Finding(
        args=hexes([int(column[lane]) for column in faults.args], signature.args),
        got=hexes([int(column[lane]) for column in faults.got], signature.results),
        kind=kind,
        detail=detail,
        replay=replay,
    )
