"""Integer square roots, one bit a step from the top."""

from ulpcheck.language import i32, routine, u32, u64
from ulpcheck.routines.xmp.division import join


@routine(function="sqrt32")
def sqrt32(x: u32) -> u32:
    """floor(sqrt(x)). A trial bit stays if the square minus (x + 1), as a signed word, is negative.

    A comparison settles the top bit, which keeps that difference in range.

    Exhaustive: no error.
    """
    root = u32(1 << 15) if x >= 1 << 30 else u32(0)
    for step in range(15):
        trial = root | u32(1 << 14) >> u32(step)
        root = trial if i32(trial * trial + ~x) < 0 else root
    return root


@routine(function="sqrt64")
def sqrt64(hi: u32, lo: u32) -> tuple[u32, u32, u32]:
    """floor(sqrt(hi:lo)), then the high and low words of the remainder.

    A trial bit stays if the square does not pass hi:lo.

    Sampled: no error.
    """
    x = join(hi, lo)
    root = u64(1 << 31) if hi >= 1 << 30 else u64(0)
    for step in range(31):
        trial = root | u64(1 << 30) >> u64(step)
        root = trial if trial * trial <= x else root
    remainder = x - root * root
    return u32(root), u32(remainder >> 32), u32(remainder)
