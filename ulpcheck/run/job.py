"""Everything that a worker needs in order to sweep any block of a run."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from ulpcheck.formats import Bits, Signature
from ulpcheck.inputs import Inputs
from ulpcheck.judge.verdict import Rules
from ulpcheck.screen.tables import Screens
from ulpcheck.targets import Target

# Inputs that a GPU left to the exact judge, in batches: each argument, then each result.
Doubts: TypeAlias = list[list[Bits]]

USUAL_BLOCK = 1 << 16  # Its inputs and results fit a 1 MB cache.
# For long sweeps, whose kernels are so quick that the Python between blocks costs more than a miss.
MAX_BLOCK = 1 << 18
_LONG_SWEEP = 1 << 28
_MIN_BLOCK = 64
_LONG_SEARCH, _LEAST_SEARCH_BLOCKS = 1 << 24, 128
_LEAST_BLOCKS = 16  # So that a small run, which may be a slow one, still spreads over workers.


def _block(inputs: Inputs, is_quick: bool) -> int:
    if is_quick and inputs.mode == "exhaustive" and inputs.count >= _LONG_SWEEP:
        return MAX_BLOCK
    share = max(inputs.count // _LEAST_BLOCKS, _MIN_BLOCK)
    return min(1 << (share.bit_length() - 1), USUAL_BLOCK)


def _search_block(count: int, on_gpu: bool) -> int:
    """Each of a search's rounds needs a few. In a long one, a block is mostly strided runs."""
    most = USUAL_BLOCK if count < _LONG_SEARCH else 1 << 27 if on_gpu else 1 << 23
    return min(1 << (max(count // _LEAST_SEARCH_BLOCKS, 16).bit_length() - 1), most)


def shard_blocks(blocks: int, shard: tuple[int, int] | None) -> range:
    index, shards = shard or (1, 1)
    return range(blocks * (index - 1) // shards, blocks * index // shards)


def shard_span(inputs: Inputs, shard: tuple[int, int] | None) -> range:
    """The indices of a shard's inputs, in a run that judges captured results."""
    size = _block(inputs, is_quick=True)
    blocks = shard_blocks(-(-inputs.count // size), shard)
    return range(inputs.count)[blocks.start * size : blocks.stop * size]


@dataclass(frozen=True)
class Job:
    target: Target
    inputs: Inputs
    rules: Rules
    screens: Screens | None  # None where the exact judge takes every input.
    checks: tuple[str, ...] = ()
    cuts: tuple[int, ...] = ()  # The keys at which the segments after the first start.
    key: str = field(default_factory=lambda: os.urandom(8).hex())  # Workers keep state by it.

    @property
    def signature(self) -> Signature:
        return self.target.signature

    @cached_property
    def block(self) -> int:
        """Blocks are fixed by the job alone, so no split of a run changes them."""
        target = self.target
        if self.inputs.mode == "search":
            return _search_block(self.inputs.count, target.on_gpu)
        return _block(self.inputs, not (target.on_gpu or target.seconds_per_input or self.checks))

    @property
    def blocks(self) -> int:
        return -(-self.inputs.count // self.block)

    def span(self, blocks: range) -> range:
        """The indices of the inputs in these blocks."""
        count = self.inputs.count
        return range(min(blocks.start * self.block, count), min(blocks.stop * self.block, count))
