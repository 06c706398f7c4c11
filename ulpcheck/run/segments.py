"""The parts into which `--segments` cuts the first argument's axis."""

from collections.abc import Sequence

from ulpcheck.errors import UsageError
from ulpcheck.formats import FloatFormat, Format, parse_number
from ulpcheck.judge.tallying.tally import Keys


def cuts_of(texts: Sequence[str], fmt: Format, keys: Keys) -> tuple[int, ...]:
    """The keys at which a segment starts, ascending. Cuts outside the range divide nothing."""
    starts = {_start(text, fmt) for text in texts}
    return tuple(sorted(key for key in starts if keys[0] < key <= keys[1]))


def _start(text: str, fmt: Format) -> int:
    try:
        bits = parse_number(text, fmt)
    except UsageError as error:
        raise UsageError(f"--segments: {error}") from None
    if isinstance(fmt, FloatFormat) and fmt.is_nan(bits):
        raise UsageError(f"--segments: {text} is NaN in {fmt}; cut at numbers")
    key = fmt.key(bits)
    follows_a_zero = key > 0 and fmt.value(bits) == fmt.value(fmt.from_key(key - 1))
    return int(key - follows_a_zero)  # A cut at 0 puts both zeros in the segment that it starts.
