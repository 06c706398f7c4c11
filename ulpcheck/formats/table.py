"""The formats, their spellings, and signatures made of them."""

from dataclasses import dataclass
from functools import cache

from ulpcheck.errors import UsageError
from ulpcheck.formats.layouts import floating_point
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
    floating_point("e4m3", 4, 3, "fn", native="float8_e4m3fn"): "e4m3fn fp8_e4m3 f8e4m3fn",
    floating_point("e5m2", 5, 2, native="float8_e5m2"): "fp8_e5m2 f8e5m2",
    floating_point("float8_e4m3", 4, 3, native="float8_e4m3"): "f8e4m3",
    floating_point("e3m4", 3, 4, native="float8_e3m4"): "f8e3m4",
    I32: "int32 s32 int",
    U32: "uint32",
    I64: "int64 s64",
    U64: "uint64",
}
FORMATS = {fmt.name: fmt for fmt in _ROWS}
_SPELLINGS = {
    spelling: fmt
    for fmt, spellings in reversed(_ROWS.items())
    for spelling in (fmt.name, getattr(fmt, "native_name", ""), *spellings.split())
    if spelling
}


@cache
def find_format(name: str) -> Format:
    """The format with this name or spelling, in any letter case."""
    word = name.strip().lower()
    if word in _SPELLINGS:
        return _SPELLINGS[word]
    # No near name is offered: formats whose names differ by a letter have different values.
    raise UsageError(f"unknown format {name!r}. Formats: {', '.join(FORMATS)}.")


@dataclass(frozen=True)
class Signature:
    """The formats of a routine's arguments and results. A complex value is two of either."""

    args: tuple[Format, ...]
    results: tuple[Format, ...]

    @classmethod
    def named(cls, args: tuple[str, ...], results: tuple[str, ...]) -> "Signature":
        return cls(tuple(map(find_format, args)), tuple(map(find_format, results)))

    def __str__(self) -> str:
        """As `--format` takes it."""
        return f"{','.join(map(str, self.args))}:{','.join(map(str, self.results))}"
