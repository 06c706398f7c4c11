"""One argument's random moves, on keys: to a value of ordinary size, or away from a given one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ulpcheck.formats import ExtendedFormat, FloatFormat, Format, nearest_bits
from ulpcheck.inputs import KeyRange
from ulpcheck.inputs.draws import Words
from ulpcheck.inputs.extended import ordinary_keys, random_integers

_SCALES = 256  # A word's low byte picks the scale of a move, and its next bit the direction.


@dataclass(frozen=True)
class Moves:
    format: Format
    keys: KeyRange

    @property
    def _word_bits(self) -> int:
        return 192 if self.format.is_extended else 64

    def _lengthened(self, words: Words) -> Words:
        """For f80 and f128, a random integer of `_word_bits` from each word."""
        return np.array(random_integers("move", words, self._word_bits // 64), object)

    @cached_property
    def _shifts(self) -> Words:
        """A move of up to 2^(`_word_bits` - shift) keys, for each shift here.

        A routine's branches and table entries span from a binade down to about 2^-14 of one, so
        most moves do. The rest are of any size: they climb to a pole or leave the binade.
        """
        widest = max(self.keys.size.bit_length() - 1, 1)
        binade = widest
        if isinstance(self.format, FloatFormat):
            binade = min(self.format.fraction_bits, widest)
        local = np.linspace(max(binade - 15, 1), binade + 1, _SCALES * 5 // 8, endpoint=False)
        anywhere = np.linspace(1, widest + 1, _SCALES - len(local), endpoint=False)
        return self._word_bits - np.concatenate([local, anywhere]).astype(np.uint64)

    @cached_property
    def _far_shifts(self) -> Words:
        """The widest 3/8 of the moves: from about 2^-7 of a binade up."""
        return np.sort(self._shifts)[np.arange(_SCALES) * 3 // 8]

    def away_from(self, centres: Words, choices: Words, words: Words, far: bool) -> Words:
        """Keys in range, at distances spread over every scale, or if `far` over the widest."""
        words = self._lengthened(words) if self.format.is_extended else words
        shifts = self._far_shifts if far else self._shifts
        steps = (words >> shifts[choices.astype(np.uint8)]) | (words & 1)
        upward = (choices & np.uint64(_SCALES)) != 0
        room = np.where(upward, self.keys.high - centres, centres - self.keys.low)
        beyond = np.flatnonzero(steps > room)
        steps[beyond] %= room[beyond] + 1
        return np.where(upward, centres + steps, centres - steps)

    def ordinary(self, choices: Words, words: Words) -> Words:
        """Floats within 2 to 64 binades of 1, or integers of any length. Some are out of range."""
        fmt, negative = self.format, (choices >> np.uint64(63)) != 0
        if isinstance(fmt, ExtendedFormat):
            return np.array(ordinary_keys(fmt, choices, self._lengthened(words).tolist()), object)
        if isinstance(fmt, FloatFormat):
            one = max(min(fmt.magnitude(nearest_bits(fmt, 1.0)), fmt.mask // 2), 1)
            spreads = np.array([1, 2, 2, 3, 3, 4, 5, 6], np.uint64) + np.uint64(fmt.fraction_bits)
            spread = np.minimum(spreads, np.uint64(one.bit_length() - 1))[
                choices.astype(np.uint8) % 8
            ]
            sizes = one - (np.uint64(1) << spread) + (words >> (np.uint64(63) - spread))
        else:
            sizes = words >> (np.uint64(63) - choices % np.uint64(fmt.width))
        keys: Words = np.where(negative, ~sizes, sizes) + np.uint64(fmt.key(0))
        return keys
