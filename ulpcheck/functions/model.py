"""What a function is: an mpmath definition for each result, with its special values.

The same text also runs on balls, with mpmath's names bound to `ulpcheck.balls`. That run is the
proof, and mpmath's is the check on it.

A definition gives an *answer*, whose type says how much it knows:

    mpf            an approximation at mpmath's working precision; never taken as exact
    Fraction, int  exactly this value (a zero is +0)
    float          exactly this value, which may be NaN, an infinity or -0
    Near           an exact leading term, and an approximation to the rest
    Either         several answers are right
    Between        any value between two is right
    Congruent      any integer of this sign and residue is right
    SKIP           the function's contract says nothing here
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from fractions import Fraction
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from ulpcheck.formats import Bits, Overflow, Rounding, Signature
from ulpcheck.functions.ties import Rows, Tie

Mpf: TypeAlias = Any  # mpmath ships no types.
Text = TypeVar("Text", bound=Callable[..., Any])


def stands_for(text: Callable[..., Any]) -> Callable[[Text], Text]:
    """Mark a helper that only spares mpmath trouble or time. Balls run `text` in its place."""

    def mark(helper: Text) -> Text:
        vars(helper)["stands_for"] = text
        return helper

    return mark


@dataclass(frozen=True)
class Near:
    """`lead + rest`, for a plateau that no precision can see past: tanh(1e4) is 1 less a little."""

    lead: Fraction | int | float
    rest: Mpf


@dataclass(frozen=True)
class Either:
    """Exact answers that are all right. The first is the one shown."""

    answers: tuple[float | int | Fraction, ...]


ANY_ZERO = Either((0.0, -0.0))


@dataclass(frozen=True)
class Between:
    """The two slopes at a kink, in either order. They are right, and so is all between them."""

    first: Any
    second: Any


@dataclass(frozen=True)
class Congruent:
    """An integer that counts only by its sign and its magnitude's residue: remquo's quotient."""

    value: int
    modulus: int


class Skip(Enum):
    SKIP = "skip"


SKIP = Skip.SKIP
Answer: TypeAlias = Mpf | Fraction | int | float | Near | Either | Between | Congruent | Skip

# Past 2^±FAR a magnitude changes no figure in any format, and only its sign counts.
FAR = 20_000


def negligible(sign: float) -> Mpf:
    """Stands for any nonzero value below 2^-FAR, such as erfc(1e300), which mpmath refuses.

    Balls need no such stand-in. Return it as an answer, or from a helper that `stands_for` another.
    """
    import mpmath

    return mpmath.ldexp(-1 if sign < 0 else 1, -2 * FAR)


def enormous(sign: float) -> Mpf:
    """Stands for any finite value above 2^FAR."""
    return 1 / negligible(sign)


@dataclass(frozen=True)
class Definition:
    """One result of a function.

    `special` is asked first, with Python floats and ints, and gives None where it has nothing to
    say; it holds the special values and the exact cases. `value` gets the rest, with floats as
    mpf and integers as int. Without `special`, or when it passes on a NaN, a NaN gives NaN.

    A screen is proved from `value`. So at a finite, nonzero input within the domain, `special` may
    differ from it only at a break or a pole.
    """

    value: Callable[..., Answer]
    special: Callable[..., Answer | None] | None = None
    breaks: tuple[float, ...] = ()  # Domain ends, poles and branch points; zero always is one.
    # A built-in result's name, then whatever else it depends on: ("nextafter", F32). The screen
    # finds a hand-written formula by it, so a definition made from another must not keep it.
    key: tuple[Any, ...] = ()
    modulus: int = 0  # That of its answers, if they are `Congruent`. A power of two.
    parity: int = 0  # 1 or -1 if it answers for -x with this times its answer for x.
    domain: tuple[float, float] = (-math.inf, math.inf)  # NaN outside it. Its ends are breaks.
    # To have a screen of several arguments derived from `value`: their places, as in "f,i32". At
    # finite, nonzero arguments `value` must then be right by itself, if run on balls.
    traced: str = ""
    passes_nan_on: bool = False  # Whether any NaN argument surely gives NaN.
    # `value` also gets the zeros, infinities and NaNs, as floats, and so its screen covers them.
    sees_all: bool = False
    # The rest is for users' definitions, and for derivatives.
    on_balls: Callable[..., Answer] | None = None  # `value`, already bound to balls.
    seconds: float = math.inf  # The CPU time after which an input is undecided.
    remedy: str = "Narrow --range to leave it out"  # What would settle an undecided input.
    is_part: bool = False  # Of a complex result.
    smooth: bool = False  # Its author vouches for an audited fit where balls cannot prove one.


# Whose word holds where languages differ, as on the ties of `round`. A profile sets it.
Dialect: TypeAlias = Literal["c", "cuda", "opencl", "vulkan", "wgsl"]
SHADERS: tuple[Dialect, ...] = ("vulkan", "wgsl")


@dataclass(frozen=True)
class Context:
    """What a definition may depend on: nextafter needs the format, rint the rounding mode."""

    signature: Signature
    rounding: Rounding = "nearest"
    overflow: Overflow = "default"
    ftz: bool = False
    dialect: Dialect = "c"


# Turns uniform 64-bit words, an array of shape (WORDS_PER_ARGUMENT * arguments, n), into an array
# of bit patterns for each argument. Column i of the output may depend only on column i.
Sampler: TypeAlias = Callable[[Signature, np.ndarray[Any, np.dtype[np.uint64]]], Sequence[Bits]]
WORDS_PER_ARGUMENT = 3


@dataclass(frozen=True)
class Function:
    """The mathematics that a routine is held to.

    `shape` gives the arguments and results: "f" is a float of the routine's format and "n" an
    integer of it, while a format's name is that type by default, as in "f,i32:f". "f...:f" takes
    any number of arguments, five by default.
    """

    name: str
    shape: str
    results: tuple[Definition, ...] | Callable[[Context], tuple[Definition, ...]]
    summary: str = ""
    aliases: tuple[str, ...] = ()
    is_complex: bool = False  # The two results are the parts of one value.
    takes_complex: bool = False  # Each two arguments are the parts of one value.
    # Inputs worth trying, a tuple of arguments each: roots, poles, thresholds, hard cases.
    # They are rounded to the formats, and their neighbours are tried too.
    landmarks: Callable[[Signature], Sequence[Sequence[float | int]]] | None = None
    ties: Callable[[Tie], Rows] | None = None  # The same, for inputs whose result is at a tie.
    sampler: Sampler | None = None
    default_samples: int = 1_000_000  # Fewer where there is no screen and mpmath judges them all.
    # Properties of a one-argument function, for the optional checks.
    symmetry: str | None = None  # "odd" or "even".
    bounds: tuple[float, float] = (-math.inf, math.inf)  # Its closed range.
    rising: tuple[tuple[float, float], ...] = ()  # Closed intervals where it never falls.
    falling: tuple[tuple[float, float], ...] = ()
    source: str = ""  # For a user's definition, a hash of its text, which keys cached screens.
    constants: str = ""  # And a hash of the values that its file computed, which does too.
    # The values of its parameters, and what makes it with others: see `parameters.parametric`.
    parameters: Mapping[str, Any] = field(default_factory=dict, hash=False)
    remake: "Callable[..., Function] | None" = None

    def definitions(self, context: Context) -> tuple[Definition, ...]:
        return self.results(context) if callable(self.results) else self.results
