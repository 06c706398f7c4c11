"""The C prototypes that fit a signature, and code that asks a compiler which a function has."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from ulpcheck.errors import UsageError
from ulpcheck.formats import BF16, F16, F32, F64, F80, F128, FORMATS, FloatFormat, Format, Signature
from ulpcheck.targets.calling import C_FLOATS, Convention
from ulpcheck.targets.debug_info import declaration_of

ENTRY = "ulpcheck_entry"  # void *(void), which returns the routine's address.

_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}
_COUNTS = ("unsigned long", "long", "unsigned long long", "long long", "unsigned", "int")
_VECTOR_PCS = " __attribute__((aarch64_vector_pcs))"
# Types that a compiler may not have, and the test that says it does. Arm's headers are left for
# the source to include, since it may have a float16_t or a bfloat16_t of its own.
_OPTIONAL_TYPES = {
    "_Float16": "defined(__FLT16_MAX__)",
    "_Float128": "defined(__FLT128_MAX__) && (!defined(__cplusplus) || __GNUC__ >= 13)",
    "__float128": "defined(__SIZEOF_FLOAT128__)",
    "__fp16": "defined(__aarch64__)",
    "__bf16": "(defined(__BFLT16_MAX__) || defined(__aarch64__) || __clang_major__ >= 16)",
    r"ULPCHECK_VECTOR\(__bf16": "(defined(__BFLT16_MAX__) || __clang_major__ >= 16)",
    r"\dx\d+_t": "(defined(_AARCH64_NEON_H_) || defined(_GCC_ARM_NEON_H) || defined(__ARM_NEON_H))",
    r"\bsv\w+_t": "(defined(_ARM_SVE_H_) || defined(__ARM_SVE_H))",
    r"(?<!long )\blong\b(?! long)": "__SIZEOF_LONG__ == 8",
    "std::complex": "(defined(_GLIBCXX_COMPLEX) || defined(_LIBCPP_COMPLEX))",
    "vector_pcs": "defined(__aarch64__)",
}
_SMALL_WORDS = ("u8", "i8", "u16", "i16")  # Each stores many formats, so a type names none.
_CHOICE = "ulpcheck chose "


@dataclass(frozen=True)
class Prototype:
    returned: str
    parameters: tuple[str, ...]
    convention: Convention
    attribute: str = ""

    def declaring(self, name: str) -> str:
        return f"{self.returned} {name}({', '.join(self.parameters)}){self.attribute}"

    def shown(self, name: str) -> str:
        """The declaration, for a message."""
        vector = r"ULPCHECK_VECTOR\(([\w ]+), \d+\)"
        return re.sub(vector, rf"vector<\1, {self.convention.lanes}>", self.declaring(name))

    @property
    def condition(self) -> str:
        """When the compiler has all of its types, for `#if`."""
        text = self.declaring("")
        needed = [test for kind, test in _OPTIONAL_TYPES.items() if re.search(kind, text)]
        if "long double" in text:
            needed.append(f"__LDBL_MANT_DIG__ == {64 if F80 in self.convention.formats else 113}")
        return " && ".join(needed) or "1"


def spell(fmt: Format, convention: Convention, style: str = "long") -> str:
    """A format's C type. `style` chooses among spellings that are passed alike."""
    if fmt == F128:  # Where long double is f80, it is not f128 as well.
        others = {"long long": "__float128", "arm": "long double" * (F80 not in convention.formats)}
        return others.get(style) or C_FLOATS[fmt]
    if fmt == F80:
        return C_FLOATS[fmt]
    is_float, width = convention.is_float(fmt), 8 * fmt.dtype.itemsize
    unsigned = not is_float and not getattr(fmt, "signed", False)
    integer = "long long" if width == 64 and style == "long long" else _INTEGERS[width]
    sign = "unsigned " if unsigned else "signed " * (width == 8)
    scalar = C_FLOATS[fmt] if is_float else sign + integer
    family = ("bfloat" if fmt == BF16 else "float") if is_float else "u" * unsigned + "int"
    if convention.scalable:
        return f"sv{family}{width}_t"
    if convention.lanes == 1:
        return "__fp16" if style == "arm" and scalar == "_Float16" else scalar
    if style == "arm":
        return f"{family}{width}x{convention.lanes}_t"
    if style == "long long" and not is_float and width * convention.lanes >= 64:
        scalar = "long long"  # As in __m256i, whatever its lanes hold.
    return f"ULPCHECK_VECTOR({scalar}, {width // 8 * convention.lanes})"


def _variants(convention: Convention) -> Iterator[Convention]:
    """The conventions that no flag tells apart, the usual one first."""
    small = [fmt for fmt in (F16, BF16) if fmt in convention.formats and convention.is_float(fmt)]
    usual = convention.returns_first
    ways: list[Any] = ["value", "reference"] if any(convention.pairs) else []
    in_one = [replace(convention, whole=way) for way in ways]
    yield from in_one if convention.whole else ()
    for marks in product((False, True), repeat=len(small)):
        bits = (*convention.as_bits, *(f for f, mark in zip(small, marks, strict=True) if mark))
        for first in [usual] if convention.array else [usual, not usual]:
            yield replace(convention, as_bits=bits, returns_first=first, whole="")
    yield from () if convention.whole else in_one


def fitting(convention: Convention, *, cplusplus: bool) -> list[Prototype]:
    """The prototypes that a routine with this signature may have, the usual one first."""
    found = (
        prototype
        for variant, style in product(_variants(convention), ("long", "long long", "arm"))
        for prototype in _layouts(variant, style, cplusplus)
    )
    return list(dict.fromkeys(found))


def _complex_layouts(convention: Convention, cplusplus: bool) -> Iterator[Prototype]:
    part, count = C_FLOATS[convention.formats[0]], len(convention.signature.args)
    by_value, (joins_args, joins_results) = convention.whole == "value", convention.joins
    for kind in [f"std::complex<{part}>"] * cplusplus + [f"{part} _Complex"] * by_value:
        passed = kind if by_value else f"const {kind} &"
        parameters = (passed,) * (count // 2) if joins_args else (part,) * count
        yield Prototype(kind if joins_results else part, parameters, convention)


def _layouts(convention: Convention, style: str, cplusplus: bool) -> Iterator[Prototype]:
    if convention.whole:
        yield from _complex_layouts(convention, cplusplus)
        return
    args = [spell(fmt, convention, style) for fmt in convention.signature.args]
    results = [spell(fmt, convention, style) for fmt in convention.signature.results]
    if convention.array:
        for const, count in product(("const ", ""), _COUNTS):
            pointers = (*(f"{const}{kind} *" for kind in args), *(f"{kind} *" for kind in results))
            yield Prototype("void", (*pointers, count), convention)
        return
    first = convention.returns_first
    for mark in "*&" if cplusplus else "*":
        parameters = (*args, *(f"{kind} {mark}" for kind in results[first:]))
        plain = Prototype(results[0] if first else "void", parameters, convention)
        if convention.scalable:
            yield replace(plain, parameters=(*parameters, "svbool_t"))
        yield plain
        if convention.lanes > 1 and not convention.scalable:
            yield replace(plain, attribute=_VECTOR_PCS)


def likely_mistakes(asked: Convention) -> Iterator[Convention]:
    """Common conventions, to tell a user which one a function has."""
    signature = asked.signature
    floats: list[Format] = [fmt for fmt in signature.args if isinstance(fmt, FloatFormat)]
    for fmt in dict.fromkeys((F32, F64, *floats[:1])):
        sides = (signature.args, signature.results)
        retyped = Signature(*(tuple(fmt if f in floats else f for f in side) for side in sides))
        plain = [Signature((fmt,) * count, (fmt,)) for count in (1, 2, 3)]
        for other, width in product(dict.fromkeys([retyped, *plain]), (0, 128, 256, 512)):
            yield Convention(other, lanes=width // (8 * fmt.dtype.itemsize) or 1)
        if any(asked.pairs):
            yield replace(asked, signature=retyped)
        yield Convention(retyped, array=True)
        yield Convention(retyped, scalable=True)
    for fmt in (F32, F64):
        for results in ((fmt, fmt), (fmt,)):
            pairs = True, len(results) == 2
            yield Convention(Signature((fmt, fmt), results), pairs=pairs, whole="value")
    for fmt in (F80, F128):
        sides = (signature.args, signature.results)
        yield Convention(Signature(*(tuple(fmt if f in floats else f for f in s) for s in sides)))
    yield asked.with_bits(16, 32, 64)
    for word in (FORMATS[name] for name in _SMALL_WORDS):
        for fmt in (F32, F64, word):
            yield Convention(Signature((fmt,) * len(signature.args), (word,)))
        yield Convention(Signature((word,) * len(signature.args), (F32,)))


def misfit(
    function: str, symbol: str, usual: Prototype, has: str, found: Convention | None
) -> UsageError:
    """The error for a routine that `has` another prototype, with the flags that would fit it."""
    asked = usual.convention
    if found is None:
        advice = (
            "check --function, --format, --lanes and --abi. Call a routine that takes a struct "
            "from a small C function, and test that"
        )
    elif found.whole and found.pairs != asked.pairs:
        advice = f"use a complex --function, such as {'csqrt' if found.pairs[1] else 'cabs'}"
    elif len(found.signature.args) != len(asked.signature.args):
        advice = f"use a --function of {len(found.signature.args)} argument(s)"
    elif any(fmt.name in _SMALL_WORDS and fmt not in asked.formats for fmt in found.formats):
        advice = (
            f"use --format {found.signature}, or in place of an integer the format that it "
            "stores (`ulpcheck list formats`)"
        )
    else:
        advice = f"use --format {found.signature}" + f" --lanes {found.lanes}" * (found.lanes > 1)
        advice += " --abi array" if found.array else " --abi bits" * bool(found.as_bits)
        advice += " --abi sve" * found.scalable
    needs = f"{function} in {asked.signature} needs `{usual.shown(symbol)}`"
    return UsageError(f"{needs}, but {has}; {advice}")


def confirm(
    content: bytes, path: str, symbol: str, function: str, asked: Convention
) -> tuple[Convention, tuple[str, ...]]:
    """Hold a convention to a library's debug information. Without any, a note says what it is."""
    if (declared := declaration_of(content, symbol)) is None:
        return asked, (assumption(path, symbol, asked),)
    if found := next(filter(declared.fits, _variants(asked)), None):
        return found, ()
    others = (variant for other in likely_mistakes(asked) for variant in _variants(other))
    has = f"the debug information of {path} has `{declared.shown(symbol)}`"
    usual = fitting(asked, cplusplus=False)[0]
    raise misfit(function, symbol, usual, has, next(filter(declared.fits, others), None))


def assumption(path: str, symbol: str, convention: Convention) -> str:
    shown = fitting(convention, cplusplus=False)[0].shown(symbol)
    return f"The prototype `{shown}` was assumed, as {path} has no debug information on it."


PREAMBLE = """\
#define ULPCHECK_VECTOR(type, size) __typeof__(type __attribute__((vector_size(size))))
"""

# Redeclaring the function gives a C99 `inline` one a body to point at.
_C = """\
extern __typeof__({symbol}) {symbol};
#define ULPCHECK_FITS(Type) __builtin_types_compatible_p(__typeof__({symbol}), Type)
#define ULPCHECK_ADDRESS(Type, chosen) ((chosen) ? (void *)&{symbol} : (void *)0)
#define ULPCHECK_EXPORT extern __attribute__((visibility("default")))
"""

# A cast picks among overloads and templates, and converts no argument.
FITS = """\
template <class Type, class = void> struct ulpcheck_fits {{ enum {{ value = 0 }}; }};
template <class Type> struct ulpcheck_fits<Type, decltype(void(static_cast<Type *>(&{symbol})))> {{
    enum {{ value = 1 }};
}};
"""

# Only the chosen one is instantiated.
_CPLUSPLUS = (
    FITS
    + """\
template <class Type, bool> struct ulpcheck_address {{ static void *get() {{ return 0; }} }};
template <class Type> struct ulpcheck_address<Type, true> {{
    static void *get() {{ return (void *)static_cast<Type *>(&{symbol}); }}
}};
#define ULPCHECK_FITS(Type) ulpcheck_fits<Type>::value
#define ULPCHECK_ADDRESS(Type, chosen) ulpcheck_address<Type, chosen>::get()
#define ULPCHECK_EXPORT extern "C" __attribute__((visibility("default")))
"""
)


def entry_source(symbol: str, prototypes: Sequence[Prototype], *, cplusplus: bool) -> str:
    """Code to follow the user's, so that it sees static functions. It defines `ENTRY`.

    It also spells out which prototype fits, so that `chosen` need not run the machine code.
    """
    lines = ["#pragma GCC system_header", PREAMBLE]
    lines.append((_CPLUSPLUS if cplusplus else _C).format(symbol=symbol))
    for n, prototype in enumerate(prototypes):
        lines += [
            f"#if {prototype.condition}",
            f"typedef {prototype.declaring(f'ulpcheck_type{n}')};",
            "#else",
            f"typedef void ulpcheck_type{n}(struct ulpcheck_absent *);",
            "#endif",
        ]
    count = len(prototypes)
    first = "".join(f"ULPCHECK_FITS(ulpcheck_type{n}) ? {n} : " for n in range(count))
    digits = (f"'0' + ulpcheck_first / {10**place} % 10" for place in (3, 2, 1, 0))
    lines += [
        f"enum {{ ulpcheck_first = {first}{count} }};",
        "ULPCHECK_EXPORT const char ulpcheck_choice[];",
        f"const char ulpcheck_choice[] = {{{', '.join([*map(repr, _CHOICE), *digits])}}};",
        f"ULPCHECK_EXPORT void *{ENTRY}(void) {{",
        "switch ((int)ulpcheck_first) {",
        *(
            f"case {n}: return ULPCHECK_ADDRESS(ulpcheck_type{n}, ulpcheck_first == {n});"
            for n in range(count)
        ),
    ]
    return "\n".join([*lines, "}", "return 0;", "}", ""])


def untyped_entry(symbol: str) -> str:
    """C that defines `ENTRY` for a symbol that is linked in, whatever its prototype."""
    return (
        "#pragma GCC system_header\n"
        "#define ULPCHECK_TEXT(name) #name\n"
        "#define ULPCHECK_LABEL(prefix) ULPCHECK_TEXT(prefix)\n"
        f'void ulpcheck_routine(void) __asm__(ULPCHECK_LABEL(__USER_LABEL_PREFIX__) "{symbol}");\n'
        '__attribute__((visibility("default")))\n'
        f"void *{ENTRY}(void) {{ return (void *)ulpcheck_routine; }}\n"
    )


def chosen(content: bytes, prototypes: Sequence[Prototype]) -> Prototype | None:
    """The first prototype that fits, from what `entry_source` was compiled to."""
    [digits] = set(re.findall(rf"{_CHOICE}(\d{{4}})".encode(), content))
    return prototypes[int(digits)] if int(digits) < len(prototypes) else None
