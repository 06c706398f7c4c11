"""From --lanes, --abi and a symbol's name to the way that a native routine is called."""

import platform
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from ulpcheck.errors import UsageError
from ulpcheck.float_environment import LIBM
from ulpcheck.formats import IntFormat, Signature
from ulpcheck.functions import find_function, lookup_function, resolve_signature
from ulpcheck.targets.calling import Convention, returns_first
from ulpcheck.targets.model import Request
from ulpcheck.targets.naming import Implied, function_named, implied_by_c_name, settle

_BITS_WIDTHS = {"bits": (16, 32, 64), "bits16": (16,)}

# The vector function ABI of x86 and Arm: instruction set, mask, lanes, parameters, scalar name.
_VECTOR_NAME = re.compile(r"_ZGV([a-z])([NM])(\d+|x)([a-zA-Z0-9]+)_(.+)")
_VECTOR_SETS = {"b": "sse2", "c": "avx", "d": "avx2", "e": "avx512f", "n": "neon", "s": "sve"}
# The bits that each class passes in one register: of floats, and of integers.
_VECTOR_BITS = {"b": (128, 128), "c": (256, 128), "d": (256, 256), "e": (512, 512), "n": (128, 128)}
_SLEEF_NAME = re.compile(
    r"Sleef_(?:[cf]inz_)?(?P<stem>[a-z0-9]+?)(?:(?P<type>[fd])(?P<lanes>\d+|x))?"
    r"(?:_(?:u\d+)?(?P<set>sse2|sse4|avx512f|avx2|avx|fma4|advsimd|sve)?[a-z0-9]*)?"
)
_SLEEF_SETS = {"sse4": "sse4.1", "advsimd": "neon"}
_COMPLEX_NAME = re.compile(
    r"(c(abs|arg|imag|real|proj|sqrt|exp|log(10)?|pow|a?(sin|cos|tan)h?)|conj)(f|l|f\d+x?)?"
    r"|__(mul|div)[sdxt]c3"
)
# C23's operations that round to a narrower type, as far as they take or give a wide one.
_WIDE_NAME = re.compile(r"nexttoward[fl]?|([fd]|f\d+x?)(add|sub|mul|div|fma|sqrt)(l|f64x|f128)")
# A vector register's width in bits, and the instruction set that has it.
_X86_REGISTERS = {64: "sse2", 128: "sse2", 256: "avx", 512: "avx512f"}
_ARM_REGISTERS = {64: "neon", 128: "neon"}
_REGISTER_BITS = (64, 128, 256, 512, 1024, 2048)


@dataclass(frozen=True)
class _Reading:
    """What a symbol's name says."""

    implied: Implied = field(default_factory=Implied)
    lanes: int | None = None
    instruction_set: str | None = None
    arguments: int | None = None
    register_bits: tuple[int, int] | None = None
    is_binding: bool = True  # The name follows a scheme that fixes its format.


def _read(symbol: str) -> _Reading:
    if vector := _VECTOR_NAME.fullmatch(symbol):
        letter, mask, lanes, parameters, name = vector.groups()
        scalable = letter == "s"
        if (mask == "M" or lanes == "x") > scalable or not re.fullmatch(r"v+(l\d*)*", parameters):
            raise _needs_wrapper(symbol, "is masked, or takes more than plain vectors")
        implied = _read(name.removeprefix("__").removesuffix("_finite")).implied
        needs, bits = _VECTOR_SETS.get(letter), _VECTOR_BITS.get(letter)
        count = None if lanes == "x" else int(lanes)
        return _Reading(implied, count, needs, parameters.count("v"), bits)
    if sleef := _SLEEF_NAME.fullmatch(symbol):
        implied = implied_by_c_name(sleef["stem"] + ("f" if sleef["type"] == "f" else ""))
        needs = _SLEEF_SETS.get(sleef["set"], sleef["set"])
        is_counted = implied.function and sleef["lanes"] != "x"
        return _Reading(implied, int(sleef["lanes"] or 1) if is_counted else None, needs)
    name = symbol.rpartition("::")[2]
    if name in ("gamma", "gammaf"):  # Its author may mean tgamma or, as C libraries do, lgamma.
        return _Reading()
    implied = implied_by_c_name(name)
    is_standard = hasattr(LIBM, name)
    if not is_standard and lookup_function(name):  # Only in C's names does no suffix mean f64.
        return _Reading(Implied(implied.function))
    return _Reading(implied, is_binding=is_standard)


def implied_by_symbol(symbol: str) -> Implied:
    return _read(symbol).implied


def refuse_unsupported(name: str) -> None:
    """C's cproj, sinl and their like, which would be called with the wrong types."""
    if _COMPLEX_NAME.fullmatch(name) and implied_by_c_name(name).format not in ("f32", "f64"):
        raise _needs_wrapper(name, "is not one of the built-in complex functions in f32 or f64")
    wide = re.fullmatch(r"(\w+?)(l|f64x|f128|q)(_r)?", name)
    has_float_form = wide and hasattr(LIBM, f"{wide[1]}f") and hasattr(LIBM, wide[1])
    if (has_float_form and not implied_by_c_name(name).function) or _WIDE_NAME.fullmatch(name):
        raise _needs_wrapper(
            name, "takes a type wider than f64, in a way that its name does not tell"
        )


def _needs_wrapper(symbol: str, reason: str) -> UsageError:
    return UsageError(f"{symbol} {reason}; call it from a small C function, and test that")


def split_symbol(target: str) -> tuple[str, str]:
    """FILE and SYMBOL. A path may hold colons, and so may a C++ name."""
    parts = re.fullmatch(r"(.+\.[\w+]+):((?:::)?[^\W\d][\w$]*(?:::\w+)*)", target, re.DOTALL)
    if parts is None:
        raise UsageError(f"{target!r} needs a function's name after the file's: FILE:SYMBOL")
    return parts[1], parts[2]


def settle_call(request: Request, symbol: str, *, typed: bool) -> tuple[str, Convention]:
    """The function's name, and how to call the symbol. `typed` says a prototype will be checked."""
    if not typed:
        refuse_unsupported(symbol)
    reading = _read(symbol)
    function, signature = settle(request, reading.implied)
    lanes = (reading.lanes or 1) if request.lanes is None else request.lanes
    if reading.lanes not in (None, lanes):
        raise UsageError(f"{symbol} has {reading.lanes} lanes, not {lanes}; leave out --lanes")
    if request.abi == "array" and lanes != 1:
        raise UsageError("--abi array takes any length; it does not go with --lanes or a vector")
    if signature.is_extended and (lanes != 1 or request.abi not in (None, "array")):
        raise UsageError(f"C has no vectors of {signature}, nor its bits; drop --lanes and --abi")
    if not typed and reading.is_binding:
        _check_against_name(symbol, reading, signature)
    array, scalable = request.abi == "array", "sve" in (request.abi, reading.instruction_set)
    convention = Convention(
        signature, lanes, returns_first(function), array=array, scalable=scalable
    )
    if scalable and not has_one_width(convention):
        raise _needs_wrapper(symbol, f"would need vectors of different widths for {signature}")
    if request.runner:  # Its processor is unknown, but no register has another size.
        if lanes != 1 and vector_bits(signature, lanes) not in _REGISTER_BITS:
            raise UsageError(f"--lanes {lanes} of {signature} fills no vector register")
    elif scalable or reading.instruction_set:
        require_instruction_sets(symbol, [reading.instruction_set or "sve"])
    if lanes != 1 and not needs_driver(request, convention):
        require_instruction_sets(f"--lanes {lanes}", [_register_set(signature, lanes)])
    convention = convention.with_bits(*_BITS_WIDTHS.get(request.abi or "", ()))
    # A name of the C library's tells the types, whatever the routine is compared with.
    own = reading.implied.function if reading.is_binding else None
    convention = convention.for_complex(function_named(own or function))
    if not typed and _COMPLEX_NAME.fullmatch(symbol) and not convention.whole:
        raise UsageError(f"{symbol} takes one complex value at a time; leave out --abi and --lanes")
    return function, convention


def has_one_width(convention: Convention) -> bool:
    return len({fmt.dtype.itemsize for fmt in convention.formats}) == 1


def needs_driver(request: Request, convention: Convention) -> bool:
    """Whether the routine runs in a program of its own. The worker's loop cannot call SVE code."""
    return request.runner is not None or convention.scalable


def _check_against_name(symbol: str, reading: _Reading, signature: Signature) -> None:
    """A library has no prototypes, but a name in a known scheme tells as much."""
    if symbol.startswith("Sleef_") and len(signature.results) > 1:
        raise _needs_wrapper(symbol, "gives several results in a way of its own")
    if reading.arguments not in (None, len(signature.args)):
        raise _needs_wrapper(symbol, f"takes {reading.arguments} vector(s), unlike {signature}")
    function, named = reading.implied.function, reading.implied.format
    if function and named and signature != resolve_signature(find_function(function), named):
        raise UsageError(f"{symbol} is in {named}, not {signature}; leave out --format")
    if reading.lanes and reading.register_bits:
        for fmt in (*signature.args, *signature.results):
            if reading.lanes * fmt.width > reading.register_bits[isinstance(fmt, IntFormat)]:
                raise _needs_wrapper(symbol, f"splits its {fmt} lanes over several registers")


def vector_bits(signature: Signature, lanes: int) -> int:
    return lanes * max(8 * fmt.dtype.itemsize for fmt in (*signature.args, *signature.results))


def _register_set(signature: Signature, lanes: int) -> str:
    registers = _ARM_REGISTERS if platform.machine() in ("aarch64", "arm64") else _X86_REGISTERS
    width = vector_bits(signature, lanes)
    if width not in registers:
        present = (size for size, name in registers.items() if processor_features().get(name))
        fitting = " or ".join(str(size // vector_bits(signature, 1)) for size in present)
        raise UsageError(
            f"--lanes {lanes} of {signature} is {width} bits, which is no vector register of "
            f"this processor; use --lanes {fitting}"
        )
    return registers[width]


@cache
def processor_features() -> dict[str, bool]:
    """Instruction sets by LLVM's names, and whether this processor has each."""
    import llvmlite.binding as llvm

    baseline = {"neon": platform.machine() in ("aarch64", "arm64")}
    return baseline | dict(llvm.get_host_cpu_features())


def require_instruction_sets(user: str, names: Iterable[str]) -> None:
    if lacking := [name.upper() for name in names if not processor_features().get(name)]:
        raise UsageError(
            f"{user} needs {', '.join(lacking)}, which this processor lacks; "
            "choose another variant, or an emulator with --runner"
        )
