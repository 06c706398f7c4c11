"""Calling a routine so that its supervisor knows which inputs it has."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ulpcheck.errors import UlpcheckError
from ulpcheck.formats import Bits, Rounding
from ulpcheck.identity import recording
from ulpcheck.run.failures import stopped_by_program
from ulpcheck.targets import Isolated, Request, Target, offers, resolve
from ulpcheck.targets.filters import FilterFailed
from ulpcheck.targets.offering import Offer
from ulpcheck.workers.watch import WATCH, CallRaised

_CALL_SECONDS = 0.1  # A kind of routine that is known to be slow gets about this much at a time.


def load_target(request: Request) -> Target:
    with WATCH.loading(), recording() as loaded:
        target = resolve(request)
    # A callable's module is hashed with the files that it names, such as the dump of this run.
    return replace(target, files=frozenset(loaded.files)) if request.callable is None else target


def load_offers(request: Request) -> list[Offer]:
    with WATCH.loading():
        return offers(request)


class Watched(Isolated):
    """A loaded target whose every call is marked."""

    def __init__(self, target: Target, rounding: Rounding = "nearest") -> None:
        with WATCH.loading():
            super().__init__(target, rounding)
        self._target, each = target, target.seconds_per_input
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
        with self.calling(start, args, listed):
            super().__call__(start, args, results)

    @contextmanager
    def calling(self, start: int, args: Sequence[Bits], listed: bool = False) -> Iterator[None]:
        """Around any call. A program is not marked, as it is timed and traced where it is run."""
        if not self._target.is_program:
            WATCH.enter(start, args, listed)
        try:
            yield
        except FilterFailed as failed:
            raise stopped_by_program(failed, self._target.signature) from None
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
