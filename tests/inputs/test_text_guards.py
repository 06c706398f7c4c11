"""Text that would be misread in silence: summary rows, and results with too few digits."""

import numpy as np
import pytest

from ulpcheck.errors import UsageError
from ulpcheck.formats import FORMATS
from ulpcheck.inputs.listed import read_rows


def save(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def values(path, name, side="argument"):
    rows = read_rows(path, [FORMATS[name]], side)
    return [[value] for value in FORMATS[name].decode(rows.block(0, rows.count)[0]).tolist()]


@pytest.mark.parametrize("label", ["Total", "Grand total:", "MEAN"])
def test_a_closing_summary_row_is_named_and_not_read(tmp_path, caplog, label):
    path = save(tmp_path, "total.csv", f"name,x\nsum,1\nb,2\n{label},3\n")
    assert values(path, "f32") == [[1], [2]]
    assert "took line 4" in caplog.text


def test_a_long_line_of_comment_marks_is_refused(tmp_path):
    with pytest.raises(UsageError, match="line 2"):
        values(save(tmp_path, "marks.txt", "1\n1" + " #" * 90_000 + '"\n'), "f32")


@pytest.mark.parametrize(
    ("name", "spelling", "is_enough"),
    [
        ("f32", "{:g}", False),
        ("f32", "{:.8g}", False),
        ("f32", "{:.9f}", False),
        ("f32", "{:.9g}", True),
        ("f32", "{:.20f}", True),
        ("f32", "{!s}", True),
        ("f64", "{:.16g}", False),
        ("f64", "{!s}", True),
        ("f16", "{:.3g}", False),
        ("f16", "{:g}", True),
    ],
)
def test_results_need_the_digits_that_tell_floats_apart(tmp_path, name, spelling, is_enough):
    results = np.exp(np.linspace(-8, 8, 200)).astype(FORMATS[name].native)
    path = save(tmp_path, "digits.csv", "\n".join(map(spelling.format, results)))
    assert len(values(path, name)) == len(results)  # As inputs, they are whatever they round to.
    if is_enough:
        assert values(path, name, "result") == [[result] for result in results.tolist()]
    else:
        with pytest.raises(UsageError, match=r"line \d+: .* too few digits"):
            values(path, name, "result")


@pytest.mark.parametrize("text", ["1\n2\n0.5\ninf", "2.718281828459045"])
def test_exact_and_shortest_results_may_be_short(tmp_path, text):
    assert values(save(tmp_path, "short.csv", text), "f64", "result") == [
        [float(cell)] for cell in text.split()
    ]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("f16", "1.41421354"),
        ("f16", "0x1.6a09e6p+0"),
        ("f16", "70000"),
        ("f16", "1e-30"),
        ("f32", "1.4142135623730951"),
        ("f32", "0x1p+9999"),
    ],
)
def test_a_wider_result_is_not_rounded_for_the_routine(tmp_path, name, cell):
    with pytest.raises(UsageError, match=f"line 1: .* is no {name} value"):
        values(save(tmp_path, "wide.csv", cell), name, "result")


@pytest.mark.parametrize("name", ["f16", "bf16", "e4m3"])
@pytest.mark.parametrize("spell", [repr, float.hex, "{:.9g}".format, "{:.30e}".format])
def test_every_value_is_read_back_as_a_result(tmp_path, name, spell):
    fmt = FORMATS[name]
    results = fmt.decode(np.arange(0, fmt.max_bits + 1, 1 + fmt.max_bits // 500, dtype=fmt.dtype))
    path = save(tmp_path, "all.csv", "\n".join(map(spell, results.tolist())))
    assert values(path, name, "result") == [[result] for result in results.tolist()]
