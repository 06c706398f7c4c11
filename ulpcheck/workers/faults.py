"""Why a task ended without an answer, and the sentence that says so."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from ulpcheck.errors import EXIT_INTERRUPTED, RunError

if TYPE_CHECKING:
    from ulpcheck.formats import Signature
    from ulpcheck.result import Failure


@dataclass(frozen=True)
class Fault:
    """What a supervisor saw. It holds plain values only, so it can cross a cluster."""

    kind: Literal["crash", "hang", "exception", "interrupt", "error"]
    what: str  # The rest of a sentence: "aborted (SIGABRT)".
    stage: Literal["loading", "calling", "other"] = "other"
    start: int | None = None  # The index of the failing call's first input.
    size: int = 0  # How many inputs that call had.
    culprit: bytes = b""  # Each argument's column, in a call that failed on one input alone.

    def stopped(self, signature: "Signature | None") -> "Stopped":
        from ulpcheck.formats import show_bits, show_decimal
        from ulpcheck.result import Failure

        found = (
            list(zip(self._patterns(signature), signature.args, strict=False)) if signature else []
        )
        shown = ", ".join(f"{show_decimal(*each)} ({show_bits(*each)})" for each in found)
        args = [show_bits(*each) for each in found]
        return Stopped(Failure(kind=self.kind, message=self._message(shown), args=args), self.start)

    def _patterns(self, signature: "Signature") -> list[int]:
        from ulpcheck.workers.locating import columns_of

        return [int(c[0]) for c in columns_of(self.culprit, signature)] if self.culprit else []

    def _message(self, culprit: str) -> str:
        advice = "; if it is only slow, raise --timeout" if self.kind == "hang" else ""
        if self.kind in ("interrupt", "error"):
            return self.what
        if self.stage == "loading":
            return f"the target {self.what} while it was being loaded{advice}"
        if self.stage == "other":
            return (
                f"a worker {self.what} outside any call of the routine; look for a write out of "
                "bounds in the routine, or a fault in the function's definition"
            )
        if culprit:
            return f"the routine {self.what} at input {culprit}{advice}"
        if self.size > 1:
            return (
                f"the routine {self.what} in a call with {self.size:,} inputs, but on none of them "
                "alone; look for state that it keeps between calls, or an assumed array length"
                + advice
            )
        return f"the routine {self.what}{advice}"


INTERRUPT = Fault("interrupt", "interrupted")


class Stopped(RunError):
    """A run cannot go on. What it has measured so far is still right."""

    def __init__(self, failure: "Failure", start: int | None = None) -> None:
        super().__init__(failure.message)
        self.failure = failure
        self.start = start
        if failure.kind == "interrupt":
            self.exit_code = EXIT_INTERRUPTED
