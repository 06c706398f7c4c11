"""From a function's shape and the text of `--format` to a signature."""

import re

from ulpcheck.errors import UsageError
from ulpcheck.formats import FloatFormat, Format, IntFormat, Signature, find_format
from ulpcheck.functions.model import Function

DEFAULT_LENGTH = 5
MAX_ARGUMENTS = 64
COMPLEX_FORMATS = {"complex64": "f32", "complex128": "f64"}  # And the format of their parts.


def _slots(function: Function, arg_count: int | None) -> tuple[list[str], list[str]]:
    args, results = function.shape.split(":")
    if args.endswith("..."):
        count = arg_count or DEFAULT_LENGTH
        return [args.removesuffix("...")] * count, results.split(",")
    return args.split(","), results.split(",")


def _fill(slots: list[str], main: Format) -> tuple[Format, ...]:
    return tuple(main if slot in ("f", "n", "any") else find_format(slot) for slot in slots)


def names_complex(text: str) -> bool:
    """Whether the text of `--format` has a complex format in it."""
    return any(word.strip() in COMPLEX_FORMATS for word in re.split("[,:]", text.lower()))


def _in_parts(function: Function, text: str) -> str:
    """A complex format alone is that of its parts, and in a list it stands for two of them."""
    if not (function.takes_complex or function.is_complex):
        raise UsageError(
            f"{function.name} is a real function, so it has no format {text}; use --format f32 or "
            "f64, or a complex --function such as csqrt"
        )
    sides = [[word.strip() for word in side.split(",")] for side in text.lower().split(":")]
    copies = 2 if sum(map(len, sides)) > 1 else 1
    spelt = {name: ",".join([part] * copies) for name, part in COMPLEX_FORMATS.items()}
    return ":".join(",".join(spelt.get(word, word) for word in side) for side in sides)


def resolve_signature(function: Function, text: str) -> Signature:
    """Read `f32`, `i32,f32` or `i32,f32:f32`. One format alone fills every generic place."""
    text = _in_parts(function, text) if names_complex(text) else text
    arg_text, colon, result_text = text.partition(":")
    args = tuple(map(find_format, arg_text.split(",")))
    floats = [fmt for fmt in args if isinstance(fmt, FloatFormat)]
    main = (floats or args)[0]
    arg_slots, result_slots = _slots(function, len(args) if colon or len(args) > 1 else None)
    if len(args) == 1:
        args = _fill(arg_slots, main)
    results = tuple(map(find_format, result_text.split(","))) if colon else (main,)
    if len(results) == 1 and (len(result_slots) > 1 or not colon):
        results = _fill(result_slots, results[0])
    signature = Signature(args, results)
    check_signature(function, signature)
    if not colon and main not in (*signature.args, *signature.results):
        raise UsageError(f"{function.name} has no {main} form; use --format {signature}")
    return signature


def check_signature(function: Function, signature: Signature) -> None:
    """Refuse a signature whose counts, or whose floats and integers, do not fit the function."""
    if (count := len(signature.args)) > MAX_ARGUMENTS:
        raise UsageError(f"the format has {count} arguments; the limit is {MAX_ARGUMENTS}")
    if signature.is_extended and (function.takes_complex or function.is_complex):
        raise UsageError(f"{function.name} is complex, and those take no f80 or f128; use f64")
    slots = _slots(function, count)
    if not all(map(_fits, slots, (signature.args, signature.results))):
        example = Signature(*(_fill(side, _usual_format(function)) for side in slots))
        raise UsageError(
            f"the format {signature} does not fit {function.name}; use one like --format {example}"
        )


def _fits(slots: list[str], formats: tuple[Format, ...]) -> bool:
    return len(slots) == len(formats) and all(
        slot == "any" or (slot == "f") != isinstance(fmt, IntFormat)
        for slot, fmt in zip(slots, formats, strict=True)
    )


def _usual_format(function: Function) -> Format:
    return find_format("i64" if "n" in function.shape.replace("any", "") else "f32")
