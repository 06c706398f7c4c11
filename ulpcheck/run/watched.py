"""Calling a routine so that its supervisor knows which inputs it has."""

import traceback
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ulpcheck.errors import UlpcheckError
from ulpcheck.formats import Bits, Rounding, Signature
from ulpcheck.targets import Isolated, Request, Target, offers, resolve
from ulpcheck.targets.offering import Offer
from ulpcheck.workers.watch import WATCH, CallRaised

_CALL_SECONDS = 0.1  # A kind of routine that is known to be slow gets about this much at a time.


def load_target(request: Request) -> Target:
    with WATCH.loading():
        return resolve(request)


def load_offers(request: Request) -> list[Offer]:
    with WATCH.loading():
        return offers(request)


class Watched(Isolated):
    """A loaded target whose every call is marked."""

    def __init__(self, target: Target, rounding: Rounding = "nearest") -> None:
        with WATCH.loading():
            super().__init__(target, rounding)
        each = target.seconds_per_input
        self._most = max(int(_CALL_SECONDS / each), 1) if each else 1 << 62

    def __call__(
        self, start: int, args: Sequence[Bits], results: Sequence[Bits], listed: bool = False
    ) -> None:
        """With `listed`, the arguments are the job's inputs from `start` on."""
        if len(args[0]) > self._most:
            for first in range(0, len(args[0]), self._most):
                part = slice(first, first + self._most)
                self(start + first, [a[part] for a in args], [r[part] for r in results], listed)
            return
        WATCH.enter(start, args, listed)
        try:
            super().__call__(start, args, results)
        except UlpcheckError:
            raise
        except BaseException as error:  # Also sys.exit().
            raise raised_by_routine(error) from error
        finally:
            WATCH.leave()


def raised_by_routine(error: BaseException) -> CallRaised:
    frames = traceback.extract_tb(error.__traceback__)
    ours = Path(__file__).parents[1]
    theirs = [frame for frame in frames if not Path(frame.filename).is_relative_to(ours)]
    place = f", {Path(theirs[-1].filename).name} line {theirs[-1].lineno}" if theirs else ""
    return CallRaised(f"raised {type(error).__name__} ({str(error)[:500]}{place})")


def columns_of(content: bytes, signature: Signature) -> list[Bits]:
    """The arguments that a watch holds."""
    count = len(content) // sum(fmt.dtype.itemsize for fmt in signature.args)
    columns, offset = [], 0
    for fmt in signature.args:
        columns.append(np.frombuffer(content, fmt.dtype, count, offset))
        offset += columns[-1].nbytes
    return columns
