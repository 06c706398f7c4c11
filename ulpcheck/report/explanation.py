"""One input in full, as `ulpcheck explain` prints it."""

import math

from ulpcheck.formats import IntFormat, show_ulp
from ulpcheck.report import wording
from ulpcheck.report.console import STYLES, Terminal, grid
from ulpcheck.report.wording import Tone
from ulpcheck.run.single import Explanation, Outcome

_DIGITS = 11  # Enough to tell 1.0000000099 from a limit of 1.

_VERDICTS: dict[Outcome, tuple[str, Tone]] = {
    "correct": ("correctly rounded", "good"),
    "misrounded": ("misrounded", "warn"),
    "flushed": ("accepted under --ftz: a subnormal was treated as zero", "warn"),
    "mismatch": ("mismatch", "bad"),
    "skipped": ("skipped: the function's contract says nothing here", "plain"),
    "undecided": ("undecided: no precision settles it", "warn"),
}
_MISMATCHES = {
    "nan": "only one of got and want is NaN",
    "inf": "got and want disagree about overflow or infinity",
    "zero_sign": "the zero has the wrong sign",
}


def print_explanation(found: Explanation) -> None:
    terminal = Terminal()
    terminal.paragraph(wording.title(found), style="bold")
    values = [*wording.arg_values(found, found.args), *wording.result_values(found, found)]
    has_floats = any(value.hex for value in values)
    terminal.line()
    terminal.table(grid([("", "decimal", "hex float" * has_floats, "bits"), *values]))
    terminal.line()
    several = len(found.exact) > 1
    for index, (exact, error) in enumerate(zip(found.exact, found.errors, strict=True)):
        terminal.fact(wording.numbered("Exact", index), exact)
        if several and error is not None:
            terminal.fact(wording.numbered("Error", index), _error(found, error, index))
    if found.ulp is not None:
        headline = found.ulp if several else found.errors[0] or 0.0
        text = _error(found, headline, None, with_side=not several)
        terminal.fact("Headline" if several else "Error", text)
        terminal.fact("Steps", f"{found.steps:,}")
    figures = zip(found.abs_errors, found.rel_errors, found.correct_bits, strict=True)
    for index, (absolute, relative, bits) in enumerate(figures):
        if absolute:
            terminal.fact(wording.numbered("Absolute", index), show_ulp(absolute))
        if relative and bits is not None:
            correct = f"{math.floor(bits * 10) / 10:g} correct bits"
            terminal.fact(wording.numbered("Relative", index), f"{show_ulp(relative)} ({correct})")
    named = zip(wording.arg_names(found), found.condition, strict=True)
    if conditions := [f"{number:.4g} for {name}" for name, number in named if number is not None]:
        terminal.fact("Condition", ", ".join(conditions))
    word, tone = _VERDICTS[found.verdict]
    if found.mismatch:
        word = f"{found.mismatch} mismatch: {_MISMATCHES[found.mismatch]}"
    elif all(isinstance(fmt, IntFormat) for fmt in found.signature.results):
        word = {"correct": "right", "misrounded": "wrong"}.get(found.verdict, word)
    terminal.fact("Verdict", word, STYLES[tone])
    for note in found.notes:
        terminal.fact("Note", note)


def _error(found: Explanation, error: float, part: int | None, with_side: bool = True) -> str:
    side = f", {'below' if error < 0 else 'above'} the exact value" if error and with_side else ""
    return f"{show_ulp(abs(error), _DIGITS)} {wording.unit(found, part)}{side}"
