"""The integer and multiword functions: their contracts, and their screens against those."""

import numpy as np
import pytest

from ulpcheck.errors import UsageError
from ulpcheck.functions import Context, find_function, integers, multiword, resolve_signature
from ulpcheck.functions.model import SKIP, WORDS_PER_ARGUMENT
from ulpcheck.screen.formulas import find_formula
from ulpcheck.screen.formulas.estimate import KNOWN, UNDEFINED

ONES = 2**32 - 1


def load(name, text):
    function = find_function(name)
    signature = resolve_signature(function, text)
    return function, signature, function.definitions(Context(signature))


def draw(function, signature, count):
    shape = (WORDS_PER_ARGUMENT * len(signature.args), count)
    columns = function.sampler(signature, np.random.default_rng(7).integers(0, 2**64, shape, "u8"))
    assert [column.dtype for column in columns] == [fmt.dtype for fmt in signature.args]
    values = (fmt.decode(bits).tolist() for fmt, bits in zip(signature.args, columns, strict=True))
    return list(zip(*values, strict=True))


def nudged(row, formats):
    for place, fmt in enumerate(formats):
        for value in (row[place] - 1, row[place] + 1):
            if fmt.lowest <= value <= fmt.highest:
                yield (*row[:place], value, *row[place + 1 :])


@pytest.mark.parametrize(
    ("name", "text", "args", "want"),
    [
        ("iabs", "i32", (-5,), [5]),
        ("iabs", "i32", (-(2**31),), [SKIP]),
        ("iabs", "i32:u32", (-(2**31),), [2**31]),
        ("imax", "u64", (2**63, 1), [2**63]),
        ("imin", "i64", (-1, 1), [-1]),
        ("iadd", "i32", (2**31 - 1, 1), [-(2**31)]),
        ("isub", "u32", (0, 1), [ONES]),
        ("imul", "i64", (2**62, 6), [-(2**63)]),
        ("imuladd", "u32", (ONES, ONES, 5), [6]),
        ("idiv", "i64", (-7, 2), [-3]),
        ("idiv", "i64", (100, -(2**63)), [0]),
        ("idiv", "i64", (-(2**63), -1), [SKIP]),
        ("idiv", "u32", (1, 0), [SKIP]),
        ("shl", "i32", (3, 31), [-(2**31)]),
        ("shl", "u64", (3, 2**31 - 1), [0]),
        ("shl", "u64", (3, -1), [SKIP]),
        ("shr", "i64", (-5, 1), [-3]),
        ("shr", "i64", (-5, 200), [-1]),
        ("shr", "u64", (2**63, 63), [1]),
        ("shr", "u64", (3, -1), [SKIP]),
        ("iand", "i32", (-2, 7), [6]),
        ("ior", "i32", (-4, 1), [-3]),
        ("ixor", "u32", (6, 3), [5]),
        ("approx32", "u32", (2**31,), [ONES]),
        ("approx32", "u32", (3 * 2**30,), [0x55555556]),
        ("approx32", "u32", (2**31 - 1,), [SKIP]),
        ("div32", "u32", (3, 0, 3 * 2**30, 0x55555556), [4]),
        ("div32", "u32", (ONES, 0, 2**31, ONES), [ONES]),
        ("div32", "u32", (3, 0, 3 * 2**30, 0x55555555), [SKIP]),
        ("sqrt32", "u32", (ONES,), [0xFFFF]),
        ("sqrt64", "u32", (ONES, ONES), [ONES, 1, ONES - 1]),
        ("sqrtq32", "u32", (0, 9, 2**31, ONES), [10]),
        ("sqrtq32", "u32", (ONES, ONES, 2**31, ONES), [SKIP]),
    ],
)
def test_contract(name, text, args, want):
    assert [definition.value(*args) for definition in load(name, text)[2]] == want


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((f.name, text) for f in integers.FUNCTIONS for text in ("i32", "u32", "i64", "u64")),
        *((f.name, "u32") for f in multiword.FUNCTIONS),
        ("imul", "i32,i32:i64"),
        ("idiv", "i64,i32:i32"),
        ("shr", "i64,u32:i64"),
    ],
)
def test_screen_matches_definition(name, text):
    function, signature, definitions = load(name, text)
    landmarks = list(function.landmarks(signature))[:100]
    beside = [near for row in landmarks for near in nudged(row, signature.args)]
    for row in (*landmarks, *beside, *draw(function, signature, 150)):
        for definition in definitions:
            value, status = find_formula(definition, False).kernel(*row)
            screened = {KNOWN: int(value), UNDEFINED: SKIP}[status]
            assert screened == definition.value(*row), row


def test_division_draws_cover_every_length_of_quotient_and_exact_multiples():
    function, signature, _ = load("idiv", "u64")
    rows = draw(function, signature, 50_000)
    assert {(x // y).bit_length() for x, y in rows} == set(range(65))
    assert sum(x % y == y - 1 for x, y in rows if y > 2**20) > 500


def test_shift_draws_cover_every_count_and_go_past_the_width():
    function, signature, _ = load("shl", "i64")
    assert {count for _, count in draw(function, signature, 5000)} == set(range(80))


def test_word_steps_refuse_other_formats():
    with pytest.raises(UsageError, match="use --format u32:u32"):
        load("sqrt32", "i64:i64")
