"""Whether the columns that follow a table's arguments are expected results.

With no header, `1,5` could as well be a decimal comma, or the arguments of another function. So
the extra column counts only if it holds about what the function gives.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

from ulpcheck.errors import UsageError
from ulpcheck.formats import Format, parse_number, to_decimal
from ulpcheck.functions import Context, Definition, Function, resolve_signature
from ulpcheck.functions.model import Either, Near

_TOLERANCE = 0.01  # Relative; or one ULP of a format coarser than that.


def ends_in_results(
    rows: Sequence[Sequence[str]], function: Function, formats: Sequence[Format]
) -> bool:
    """Whether, in most of these rows, the cell after the arguments is the function's value."""
    signature = resolve_signature(function, ",".join(map(str, formats)))
    definition, result = function.definitions(Context(signature))[0], signature.results[0]
    tolerance = max(_TOLERANCE, 2.0 ** -getattr(result, "fraction_bits", 64))
    agreeing = 0
    for cells in (cells for cells in rows if len(cells) > len(formats)):
        try:
            *args, given = (
                fmt.value(parse_number(cell, fmt))
                for cell, fmt in zip(cells, (*formats, result), strict=False)
            )
            given, value = float(to_decimal(given)), _roughly(definition, args)
        except (UsageError, ArithmeticError, ValueError, TypeError):
            continue  # A mistyped cell, or a value that is not real. Neither is evidence.
        agreeing += math.isclose(given, value, rel_tol=tolerance) or (
            given != given and value != value
        )
    return 2 * agreeing > len(rows)


def _roughly(definition: Definition, args: Sequence[float]) -> float:
    import mpmath

    answer = definition.special(*args) if definition.special else None
    if answer is None:
        answer = definition.value(*(x if isinstance(x, int) else mpmath.mpf(x) for x in args))
    if isinstance(answer, Near):
        return float(Fraction(answer.lead)) + float(answer.rest)
    return float(mpmath.mpmathify(answer.answers[0] if isinstance(answer, Either) else answer))
