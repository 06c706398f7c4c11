"""A worker's fault as the failure of a run, with the sentence that says so."""

import numpy as np

from ulpcheck.errors import EXIT_INTERRUPTED, RunError
from ulpcheck.formats import Bits, Signature, show_bits, show_decimal
from ulpcheck.result import Failure
from ulpcheck.targets.filters import FilterFailed
from ulpcheck.workers.tasks import Fault


class Stopped(RunError):
    """A run cannot go on. What it has measured so far is still right."""

    def __init__(self, failure: Failure, start: int | None = None) -> None:
        super().__init__(failure.message)
        self.failure = failure
        self.start = start  # The index of the failing call's first input.
        if failure.kind == "interrupt":
            self.exit_code = EXIT_INTERRUPTED

    def __reduce__(self) -> tuple[object, ...]:
        return Stopped, (self.failure, self.start)


def stopped_by(fault: Fault, signature: Signature | None = None) -> Stopped:
    found = []
    if signature and fault.culprit:
        columns = zip(columns_of(fault.culprit, signature), signature.args, strict=True)
        found = [(fmt.unpack(column)[0], fmt) for column, fmt in columns]
    shown = ", ".join(f"{show_decimal(*each)} ({show_bits(*each)})" for each in found)
    args = [show_bits(*each) for each in found]
    return Stopped(Failure(kind=fault.kind, message=_message(fault, shown), args=args), fault.start)


def stopped_by_program(failed: FilterFailed, signature: Signature) -> Stopped:
    kind, what, stderr = failed.fault
    size = len(failed.inputs[0])
    culprit = b"".join(column.tobytes() for column in failed.inputs) if size == 1 else b""
    stopped = stopped_by(Fault(kind, what, "calling", failed.start, size, culprit), signature)
    stopped.failure.message += stderr
    return Stopped(stopped.failure, stopped.start)


def columns_of(content: bytes, signature: Signature) -> list[Bits]:
    """The arguments that a watch holds."""
    count = len(content) // sum(fmt.dtype.itemsize for fmt in signature.args)
    columns, offset = [], 0
    for fmt in signature.args:
        columns.append(np.frombuffer(content, fmt.dtype, count, offset))
        offset += columns[-1].nbytes
    return columns


def _message(fault: Fault, culprit: str) -> str:
    advice = "; if it is only slow, raise --timeout" if fault.kind == "hang" else ""
    if fault.kind in ("interrupt", "error"):
        return fault.what
    if fault.stage == "loading":
        return f"the target {fault.what} while it was being loaded{advice}"
    if fault.stage == "other":
        return (
            f"a worker {fault.what} outside any call of the routine; look for a write out of "
            "bounds in the routine, or a fault in the function's definition"
        )
    if "SIGBUS" in fault.what:  # See targets/fences.py.
        place = f"at input {culprit}" if culprit else f"in a call with {fault.size:,} input(s)"
        return (
            f"the routine {fault.what} {place}. With --abi array, that means that it read or "
            "wrote outside an array; check the bounds of its loop"
        )
    if culprit:
        return f"the routine {fault.what} at input {culprit}{advice}"
    if fault.size > 1:
        return (
            f"the routine {fault.what} in a call with {fault.size:,} inputs, but on none of them "
            f"alone; look for state that it keeps between calls, or an assumed array length{advice}"
        )
    return f"the routine {fault.what}{advice}"
