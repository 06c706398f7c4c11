"""Integer magnitudes, maxima and minima: one instruction each."""

from ulpcheck.language import i64, routine, u32, u64


@routine(function="iabs")
def labs(x: i64) -> i64:
    """The magnitude of a long. -2^63 wraps to itself.

    Sampled: no error.
    """
    return -x if x < 0 else x


@routine(function="iabs")
def llabs(x: i64) -> i64:
    """The same as labs, as long has 64 bits.

    Sampled: no error.
    """
    return labs(x)


@routine(function="imax")
def llmax(x: i64, y: i64) -> i64:
    """The larger of two signed 64-bit integers.

    Sampled: no error.
    """
    return max(x, y)


@routine(function="imin")
def llmin(x: i64, y: i64) -> i64:
    """The smaller of two signed 64-bit integers.

    Sampled: no error.
    """
    return min(x, y)


@routine(function="imax")
def ullmax(x: u64, y: u64) -> u64:
    """The larger of two unsigned 64-bit integers.

    Sampled: no error.
    """
    return max(x, y)


@routine(function="imin")
def ullmin(x: u64, y: u64) -> u64:
    """The smaller of two unsigned 64-bit integers.

    Sampled: no error.
    """
    return min(x, y)


@routine(function="imax")
def umax(x: u32, y: u32) -> u32:
    """The larger of two unsigned 32-bit integers.

    Sampled: no error.
    """
    return max(x, y)


@routine(function="imin")
def umin(x: u32, y: u32) -> u32:
    """The smaller of two unsigned 32-bit integers.

    Sampled: no error.
    """
    return min(x, y)
