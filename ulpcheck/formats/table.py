"""The formats, their spellings, and signatures made of them."""

import re
from dataclasses import dataclass
from functools import cache

from ulpcheck.errors import UsageError
from ulpcheck.formats.extended import F80, F128
from ulpcheck.formats.layouts import fixed_point, floating_point, power_of_two
from ulpcheck.formats.model import Format, IntFormat

F16 = floating_point("f16", 5, 10, native="float16")
BF16 = floating_point("bf16", 8, 7, native="bfloat16")
F32 = floating_point("f32", 8, 23, native="float32")
F64 = floating_point("f64", 11, 52, native="float64")
TF32 = floating_point("tf32", 8, 10, native="float32", padding=13)
I32 = IntFormat("i32", 32, signed=True)
U32 = IntFormat("u32", 32, signed=False)
I64 = IntFormat("i64", 64, signed=True)
U64 = IntFormat("u64", 64, signed=False)

# Each format, and its spellings beside its own name and that of its NumPy type. Those that start
# with f4, f6 or f8 are MLIR's.
_ROWS: dict[Format, str] = {
    F16: "binary16 fp16 half e5m10",
    BF16: "e8m7",
    F32: "binary32 fp32 float single e8m23",
    F64: "binary64 fp64 double e11m52",
    F80: "fp80 x87",
    F128: "binary128 fp128 quad",  # Not float128, which to NumPy on x86 is f80.
    TF32: "tensorfloat32 e8m10",
    floating_point("e4m3", 4, 3, "fn", native="float8_e4m3fn"): "e4m3fn fp8_e4m3 f8e4m3fn",
    floating_point("e5m2", 5, 2, native="float8_e5m2"): "fp8_e5m2 f8e5m2",
    floating_point("e4m3fnuz", 4, 3, "fnuz", native="float8_e4m3fnuz"): "f8e4m3fnuz",
    floating_point("e5m2fnuz", 5, 2, "fnuz", native="float8_e5m2fnuz"): "f8e5m2fnuz",
    floating_point(
        "e4m3b11fnuz", 4, 3, "fnuz", bias=11, native="float8_e4m3b11fnuz"
    ): "f8e4m3b11fnuz",
    floating_point("float8_e4m3", 4, 3, native="float8_e4m3"): "f8e4m3",
    floating_point("e3m4", 3, 4, native="float8_e3m4"): "f8e3m4",
    floating_point("e3m2", 3, 2, "finite", native="float6_e3m2fn"): "e3m2fn f6e3m2fn",
    floating_point("e2m3", 2, 3, "finite", native="float6_e2m3fn"): "e2m3fn f6e2m3fn",
    floating_point("e2m1", 2, 1, "finite", native="float4_e2m1fn"): "e2m1fn f4e2m1fn",
    power_of_two("e8m0", 8, native="float8_e8m0fnu"): "e8m0fnu f8e8m0fnu",
    IntFormat("i8", 8, signed=True): "int8 s8",
    IntFormat("u8", 8, signed=False): "uint8",
    IntFormat("i16", 16, signed=True): "int16 s16",
    IntFormat("u16", 16, signed=False): "uint16",
    I32: "int32 s32 int",
    U32: "uint32",
    I64: "int64 s64",
    U64: "uint64",
}
FORMATS = {fmt.name: fmt for fmt in _ROWS}
# tf32 shares its NumPy type, and the earlier row has the name.
_SPELLINGS = {
    spelling: fmt
    for fmt, spellings in reversed(_ROWS.items())
    for spelling in (fmt.name, getattr(fmt, "native_name", ""), *spellings.split())
    if spelling
}
LONG_DOUBLE = _SPELLINGS.get("longdouble", F64)  # This machine's.
_FLOATING = re.compile(r"e(\d{1,3})m(\d{1,3})", re.ASCII)
_FIXED = re.compile(r"(u?)q(?:(\d{1,3})\.)?(\d{1,3})", re.ASCII)


@cache
def find_format(name: str) -> Format:
    """The format with this name or spelling, in any letter case."""
    word = name.strip().lower()
    if word in _SPELLINGS:
        return _SPELLINGS[word]
    if match := _FLOATING.fullmatch(word):
        exponent, fraction = map(int, match.groups())
        if not (2 <= exponent <= 11 and 1 <= fraction <= 52):
            raise UsageError(
                f"the format {word} is out of range; eXmY takes X from 2 to 11 and Y from 1 to 52"
            )
        usual = f"e{exponent}m{fraction}"
        return _SPELLINGS.get(usual) or floating_point(usual, exponent, fraction)
    if match := _FIXED.fullmatch(word):
        whole, fraction, signed = int(match[2] or 0), int(match[3]), not match[1]
        if not 2 <= signed + whole + fraction <= 32:
            raise UsageError(
                f"the format {word} has {signed + whole + fraction} bits, and fixed point takes 2 "
                "to 32; in qM.N the sign is not one of the M, so 32 bits are q15.16 or q0.31"
            )
        return fixed_point(f"{match[1]}q{whole}.{fraction}", whole, fraction, signed)
    # No near name is offered: formats whose names differ by a letter have different values.
    raise UsageError(
        f"unknown format {name!r}. Formats: {', '.join(FORMATS)}, any eXmY, and fixed point as "
        "qM.N or uqM.N."
    )


@dataclass(frozen=True)
class Signature:
    """The formats of a routine's arguments and results. A complex value is two of either."""

    args: tuple[Format, ...]
    results: tuple[Format, ...]

    @classmethod
    def named(cls, args: tuple[str, ...], results: tuple[str, ...]) -> "Signature":
        return cls(tuple(map(find_format, args)), tuple(map(find_format, results)))

    @property
    def is_extended(self) -> bool:
        return any(fmt.is_extended for fmt in (*self.args, *self.results))

    def __str__(self) -> str:
        """As `--format` takes it."""
        return f"{','.join(map(str, self.args))}:{','.join(map(str, self.results))}"
