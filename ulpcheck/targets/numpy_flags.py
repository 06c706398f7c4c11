"""The floating-point exceptions of a callable on NumPy arrays, as NumPy and SciPy report them.

Both clear the processor's flags around each operation, so those cannot be read afterwards.
"""

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits
from ulpcheck.targets.arrays import ArrayMap
from ulpcheck.targets.native_flags import DIVIDE_BY_ZERO, INVALID, OVERFLOW, UNDERFLOW

# By the words of NumPy's messages, and of scipy.special's.
_FLAGS = {
    "invalid value": INVALID,
    "domain error": INVALID,
    "divide by zero": DIVIDE_BY_ZERO,
    "singularity": DIVIDE_BY_ZERO,
    "overflow": OVERFLOW,
    "underflow": UNDERFLOW,
}


class NumPyOneByOne:
    """As `OneByOne`: each call gets `length` copies of one input."""

    def __init__(self, code: ArrayMap, length: int) -> None:
        self._code, self._length = code, length
        self._raised = 0

    def __call__(self, args: Sequence[Bits]) -> tuple[list[Bits], NDArray[np.uint8]]:
        results, answers = self._arrays(len(args[0])), self._arrays(self._length)
        flags = np.empty(len(args[0]), np.uint8)
        with self._listening():
            for lane in range(len(flags)):
                self._raised = 0
                self._code.apply([np.full(self._length, column[lane]) for column in args], answers)
                flags[lane] = self._raised
                for result, answer in zip(results, answers, strict=True):
                    result[lane] = answer[0]
        return results, flags

    def together(self, args: Sequence[Bits]) -> int:
        self._raised = 0
        with self._listening():
            self._code.apply(args, self._arrays(len(args[0])))
        return self._raised

    def _arrays(self, count: int) -> list[Bits]:
        return [np.empty(count, fmt.dtype) for fmt in self._code.signature.results]

    def _hear(self, message: Any, *_: Any) -> None:
        for words, flag in _FLAGS.items():
            self._raised |= flag * (words in str(message))

    @contextmanager
    def _listening(self) -> Iterator[None]:
        special = sys.modules.get("scipy.special")
        in_scipy = special.errstate(all="warn") if special else nullcontext()
        with np.errstate(all="call", call=self._hear), in_scipy, warnings.catch_warnings():
            warnings.simplefilter("always")
            warnings.showwarning = self._hear  # type: ignore[assignment]
            yield
