"""What a result holds before a routine is called, and so what it is if the routine leaves it.

It must be wrong for every input, which rules out zero and NaN: a frexp that forgets the exponent
of 0 would pass, as would a sqrt that passes over negative arguments. This byte, repeated, is a
large finite number in every float format from f16 to f64, and a large integer.
"""

from ulpcheck.formats import Format

UNWRITTEN_BYTE = 0x7B


def unwritten_bits(fmt: Format) -> int:
    return int.from_bytes(bytes([UNWRITTEN_BYTE]) * (fmt.width // 8))
