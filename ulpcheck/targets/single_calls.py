"""Calling any routine once for each input, and seeing which exception flags each call raises."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ulpcheck.formats import Bits
from ulpcheck.targets.arrays import ArrayMap
from ulpcheck.targets.calling import Convention, MachineCode
from ulpcheck.targets.fenv import Isolated
from ulpcheck.targets.native_flags import OneByOne
from ulpcheck.targets.numpy_flags import NumPyOneByOne
from ulpcheck.targets.runner import Driven, DrivenOneByOne


class SingleCalls(Protocol):
    def __call__(self, args: Sequence[Bits]) -> tuple[list[Bits], NDArray[np.uint8]]:
        """The results, and the flags that each input raised."""

    def together(self, args: Sequence[Bits]) -> int:
        """At least the flags that some of these inputs raise, found in a cheaper way."""


def convention_of(routine: Isolated) -> Convention | None:
    """How compiled code is called; None for any other routine."""
    return routine.map.convention if isinstance(routine.map, MachineCode | Driven) else None


def one_by_one(routine: Isolated, length: int) -> SingleCalls:
    """Each call gets one input, in every lane of a vector or `length` times in an array."""
    if isinstance(routine.map, Driven):
        return DrivenOneByOne(routine.map, length)
    if isinstance(routine.map, ArrayMap):
        return NumPyOneByOne(routine.map, length)
    assert isinstance(routine.map, MachineCode)
    return OneByOne(routine.map, routine, length)
