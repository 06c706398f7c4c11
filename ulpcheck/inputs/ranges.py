"""From the text of `--range` to ranges of keys."""

import re
from collections.abc import Sequence

from ulpcheck.errors import UsageError
from ulpcheck.formats import FloatFormat, Format, floats, parse_number, show_bits, show_decimal
from ulpcheck.inputs.model import KeyRange
from ulpcheck.phrases import counted

_INFINITY_OR_PATTERN = re.compile(r"[+-]?inf(inity)?|0x[0-9a-f_]+", re.IGNORECASE)


def whole_range(fmt: Format) -> KeyRange:
    """Every bit pattern, NaNs included."""
    return KeyRange(0, fmt.mask)


def parse_ranges(texts: Sequence[str], formats: Sequence[Format]) -> tuple[KeyRange, ...]:
    """A range for each argument, from `LO:HI`, one value or `all`. No text at all means `all`."""
    if not texts:
        return tuple(map(whole_range, formats))
    if len(texts) != len(formats):
        raise UsageError(
            f"got {len(texts)} --range for {counted(len(formats), 'argument')}; "
            "give it once for each argument, in order, with `all` for one that is free"
        )
    return tuple(map(_parse_range, texts, formats))


def _parse_range(text: str, fmt: Format) -> KeyRange:
    if text.strip().lower() == "all":
        return whole_range(fmt)
    ends = [end.strip() for end in text.split(":")]
    if len(ends) > 2 or not all(ends):
        raise UsageError(f"--range {text!r} is not a range; write LO:HI, one value, or all")
    try:
        low, high = (_parse_end(end, fmt) for end in (ends[0], ends[-1]))
    except UsageError as error:
        raise UsageError(f"--range {text}: {error}") from None
    if low > high:
        raise UsageError(f"--range {text} is reversed; write {ends[1]}:{ends[0]}")
    overflowed = [end for end in ends if not _INFINITY_OR_PATTERN.fullmatch(end)]
    if overflowed and low == high and floats.isinf(fmt.value(fmt.from_key(low))):
        raise UsageError(
            f"--range {text} holds no finite value, as {overflowed[0]} is infinite in {fmt}; "
            "check --format, or write inf"
        )
    return KeyRange(low, high)


def _parse_end(text: str, fmt: Format) -> int:
    bits = parse_number(text, fmt)
    if isinstance(fmt, FloatFormat) and fmt.is_nan(bits) and text.lower() != show_bits(bits, fmt):
        raise UsageError(
            f"{text} is NaN in {fmt}, whose largest value is {show_decimal(fmt.max_bits, fmt)}; "
            "use numbers as ends, or `all`, which includes the NaNs"
        )
    return fmt.key(bits)
