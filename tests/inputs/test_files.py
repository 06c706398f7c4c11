"""Files of inputs and of results, as people and programs save them."""

import os
import pickle
import re
import struct

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ulpcheck.errors import RunError, UsageError
from ulpcheck.formats import F32, FORMATS, show_bits, show_decimal, show_hex
from ulpcheck.inputs.listed import read_inputs, read_rows
from ulpcheck.inputs.model import RowsInMemory
from ulpcheck.inputs.text import MAX_TEXT_LINES
from ulpcheck.inputs.writing import write_inputs
from ulpcheck.whole_files import MAX_TEXT_BYTES

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)
PAIRS = [[1.5, 2], [-3, 0.25]]
VALIDATION_SET = """dtype,input,output,ulperrortol
## small ##
$ also a comment
np.float32,0x3F800000,0x40000000,3
np.float64,0x1,0x3ff0000000000000,1
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def formats_of(names):
    return [FORMATS[name] for name in names.split(",")]


def save(folder, name, content):
    path = folder / name
    if isinstance(content, np.ndarray):
        np.save(path, content)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def patterns(path, formats, side="argument"):
    rows = read_rows(path, formats, side)
    columns = rows.block(0, rows.count)
    assert all(column.flags.c_contiguous and column.flags.writeable for column in columns)
    assert [column.dtype for column in columns] == [fmt.dtype for fmt in formats]
    assert [c.tolist() for c in rows.block(1, rows.count)] == [c[1:].tolist() for c in columns]
    unpacked = (fmt.unpack(column) for fmt, column in zip(formats, columns, strict=True))
    return [list(row) for row in zip(*unpacked, strict=True)]


def values(path, names, side="argument"):
    formats = formats_of(names)
    rows = patterns(path, formats, side)
    return [[fmt.value(bits) for fmt, bits in zip(formats, row, strict=True)] for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        "1.5,2\n-3,0.25",
        "\ufeff1.5;2\r\n\r\n;\r\n-3;0.25;\r\n",
        "1.5\t2\r-3\t0.25\r",
        "  1.5   2\n  -3    0.25\n",
        "1.5,\t2, # a remark; with marks\n# another\n-3,\t0.25,\n",
        '"x","y"\n"1.5","2"\n"-3","0.25"\n',
        "Hard cases, second try, final\n\nbase,power\n1.5,2\n-3,0.25\n",
        "Input values for run 3\n1.5 2\n-3 0.25\n",
        "2024 results\nRows;2\nX;Y\n1.5;2\n-3;0.25\n",
        "sep=;\nY;X\n1.5;2\n-3;0.25\n",
        "Results\nx,y,Remarks\n1.5,2,good\n-3,0.25\n",
        ",x,y\n0,1.5,2\n1,-3,0.25\n",
        'name,x,y,note\nfirst,1.5,2\nsecond,-3,0.25,"odd, #2"\n',
        "x:f32,y:f32,out:f32\n0x3fc00000,0x40000000,nan\n0xc0400000,0x3e800000,nan\n",
        "arg2,arg1,got,want,ulp,extra\n2,1.5,0,,,\n0.25,-3,0,0,0.5,z\n",
        "# Größe\n1.5,2\n-3,0.25\n".encode("cp1252"),
    ],
)
def test_tables_as_they_are_saved(folder, content):
    assert values(save(folder, "in.csv", content), "f32,f32") == PAIRS


def test_a_line_taken_as_a_heading_is_named(folder, caplog):
    assert values(save(folder, "in.txt", "x\n1\n"), "f32") == [[1]]
    assert not caplog.text
    assert values(save(folder, "in.txt", "\nl.5\n1\n"), "f32") == [[1]]
    assert "line 2 ('l.5')" in caplog.text


def test_columns_out_of_alphabetical_order_are_pointed_out(folder, caplog):
    assert values(save(folder, "in.csv", "y,x\n1,2\n"), "f32,f32") == [[1, 2]]
    assert "in the file's order, y, x" in caplog.text


@pytest.mark.parametrize(
    ("content", "results"),
    [
        ("arg1,got,want,ulp,got2,want2,ulp2\n9,0.5,9,9,-4,9,9\n", [[0.5, -4]]),
        ("x:f32,out2:i32,out:f32\n9,-4,0.5\n", [[0.5, -4]]),
        ("fraction,exponent\n0.5,-4\n", [[0.5, -4]]),
    ],
)
def test_results_are_found_by_their_titles(folder, content, results):
    assert values(save(folder, "out.csv", content), "f32,i32", "result") == results


def test_a_file_of_inputs_is_not_taken_for_results(folder):
    with pytest.raises(UsageError, match="0 can be results"):
        values(save(folder, "in.csv", "arg1\n1\n"), "f32", "result")


def test_a_validation_set_gives_the_rows_of_one_format(folder):
    path = save(folder, "set.csv", VALIDATION_SET)
    assert values(path, "f32") == [[1]]
    assert values(path, "f64") == [[5e-324]]
    assert values(path, "f32", "result") == [[2]]


def test_worst_case_files_are_read_as_scanf_reads_them(folder):
    path = save(folder, "log.WC", "# c\n\n0x10\n10\n-0x0p+0, ERANGE\n-2,EDOM\n0x1p0 44\n-snan\n")
    want = [0x403, 0x402_4, 0x800, 0xC00, 0x3FF, 0xFFF_4]
    assert patterns(path, formats_of("f64")) == [
        [int(f"{top:x}".ljust(16, "0"), 16)] for top in want
    ]
    path = save(folder, "pow.wc", "+0x1p-1022,+snan # 44\n0x3f800000,-nan#\n")
    assert patterns(path, [F32, F32]) == [[0, 0x7F800001], [0x4E7E0000, 0xFFC00000]]


@pytest.mark.parametrize(
    ("array", "names"),
    [
        (np.array(PAIRS, "f4"), "f32,f32"),
        (np.array(PAIRS, ">f8"), "f64,f64"),
        (np.array(PAIRS, "f2", order="F"), "f16,f16"),
        (np.array(PAIRS, "f4").view("u4"), "f32,f32"),
        (np.array(PAIRS, ml_dtypes.bfloat16), "bf16,bf16"),
        (np.array(PAIRS, ml_dtypes.float8_e4m3fn), "e4m3,e4m3"),
        (np.array([1.5 + 2j, -3 + 0.25j], ">c8"), "f32,f32"),
        (np.array([*map(tuple, PAIRS)], np.dtype("f2,f8", align=True)), "f16,f64"),
        (np.array([*map(tuple, PAIRS)], "f2,f8"), "f16,f64"),
    ],
)
def test_arrays_as_numpy_saves_them(folder, array, names):
    assert values(save(folder, "in.npy", array), names) == PAIRS


def test_bin_files_are_little_endian_and_interleaved(folder):
    path = save(folder, "in.bin", struct.pack("<idid", -1, 1.5, 2, -3))
    assert values(path, "i32,f64") == [[-1, 1.5], [2, -3]]


@pytest.mark.parametrize(
    ("name", "content", "names", "message"),
    [
        ("a.txt", "1\n\n# c\nabc\n", "f32", "line 4: 'abc' is not a number"),
        ("a.txt", "1.5x\n2\n", "f32", "line 1: '1.5x'"),
        ("a.txt", "1\n0x1\n", "f32", "line 2: '0x1' is ambiguous"),
        ("a.txt", "1\n$2\n", "f32", "line 2"),
        ("a.csv", "1\n#NUM!\n", "f32", "line 2: '#NUM!'"),
        ("a.csv", "x\nn/a\n1\n", "f32", "line 2: 'n/a'"),
        ("a.csv", "x,out\n1,2\nx,out\n3,4\n", "f32", "line 3: 'x'"),
        ("a.csv", "1\nx\n2\n", "f32", "line 2: 'x'"),
        ("a.csv", "x\nabout 2\n1\n", "f32", "line 2: 'about 2'"),
        ("a.csv", 'x,note\n1,"a\n2,b"\n', "f32", "leaves a quote open"),
        ("a.csv", "abc,2\n1,2\n", "f32,f32", "line 1: 'abc'"),
        ("a.csv", "1,2\n3\n", "f32,f32", "line 2: '3' has 1 value, not 2"),
        ("a.csv", "1,,2\n", "f32,f32", "has 3 values"),
        ("a.csv", "1;2\n1,5\n", "f32,f32", "line 2"),
        ("a.csv", "x\n1,5\n", "f32,f32", "line 1"),
        ("a.csv", "1,5\n", "f32", "decimal comma"),
        ("a.csv", "x;y\n1,5;2\n", "f32,f32", "decimal comma"),
        ("a.csv", "1,5\t2\n", "f32,f32", "decimal comma"),
        ("a.csv", '"1,234.5"\n', "f32", "thousands separator"),
        ("a.csv", "x,y\n1,2\n", "f32", "2 can be arguments"),
        ("a.csv", "x:f64\n1\n", "f32", "'x:f64' is not f32"),
        ("a.csv", "1\n2\n".encode("utf-16"), "f32", "UTF-16"),
        ("a.csv", "x\n", "f32", "no rows"),
        ("a.csv", VALIDATION_SET, "f16", "has the dtype f16"),
        ("a.wc", "# only this\n", "f32", "no rows"),
        ("a.wc", "1,2\n", "f32", "line 1: '1,2' has 2 values"),
        ("a.wc", "1, EDOM\n", "f32,f32", "line 1: 'EDOM'"),
        ("a.bin", b"", "f32", "no rows"),
        ("a.bin", bytes(12), "f32,f32", "not a whole number of 8-byte rows"),
        ("a.bin", b"\x93NUMPY\1\0", "f32", "rename it"),
        ("a.npy", bytes(16), "f32", "NumPy cannot read"),
        ("a.npy", np.zeros(0, "f4"), "f32", "no rows"),
        ("a.npy", np.array([0.1]), "f32", "holds float64, not f32"),
        ("a.npy", np.array([1], "i4"), "f32", "holds int32"),
        ("a.npy", np.array([-1], "i4"), "u32", "holds int32"),
        ("a.npy", np.array([1], "f2"), "bf16", "holds float16"),
        ("a.npy", np.array([None]), "f64", "holds object"),
        ("a.npy", np.zeros((2, 5), "f4"), "f32,f32", "save it in the shape (N, 2)"),
    ],
    ids=lambda value: str(value)[:20].strip(),
)
def test_a_bad_file_gets_its_cause_named(folder, name, content, names, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        values(save(folder, name, content), names)


def test_missing_and_truncated_files(folder):
    with pytest.raises(UsageError, match="No such file"):
        values(folder / "none.bin", "f32")
    path = save(folder, "cut.npy", np.zeros(9, "f4"))
    rows = read_rows(path, [F32], "result")
    os.truncate(path, path.stat().st_size - 4)
    with pytest.raises(RunError, match="became shorter"):
        rows.block(0, 9)
    with pytest.raises(UsageError, match="header promises 36"):
        values(path, "f32")


def test_text_past_the_limits_is_refused(folder):
    path = save(folder, "big.txt", "1\n" * (MAX_TEXT_LINES + 1))
    with pytest.raises(UsageError, match="limit for text"):
        values(path, "f32")
    os.truncate(path, 2)
    os.truncate(path, MAX_TEXT_BYTES + 1)
    with pytest.raises(UsageError, match="limit for text"):
        values(path, "f32")
    path.unlink()


def test_a_huge_file_is_read_by_offset(folder):
    path = folder / "sparse.bin"
    with path.open("wb") as file:
        file.seek(4 * (2**32 - 1))
        file.write(struct.pack("<I", 77))
    pickled = pickle.dumps(read_rows(path, [F32], "result"))
    assert len(pickled) < 1000
    assert pickle.loads(pickled).block(2**32 - 2, 2**32)[0].tolist() == [0, 77]
    path.unlink()


def test_listed_inputs_are_known_by_their_content(folder):
    text = read_inputs(save(folder, "a.txt", "2\n-1\n"), [F32])
    array = read_inputs(save(folder, "a.npy", np.array([2, -1], "f4")), [F32])
    other = read_inputs(save(folder, "b.txt", "-1\n2\n"), [F32])
    assert text.identity == array.identity != other.identity
    assert text.ranges == ((F32.key(0xBF800000), F32.key(0x40000000)),)


@st.composite
def tables(draw):
    formats = draw(st.lists(st.sampled_from(list(FORMATS.values())), min_size=1, max_size=3))
    row = st.tuples(*(st.integers(0, fmt.mask).map(fmt.from_key) for fmt in formats)).map(list)
    return formats, draw(st.lists(row, min_size=1, max_size=4))


@seeded
@given(table=tables(), suffix=st.sampled_from([".bin", ".npy", ".csv"]))
def test_what_is_written_reads_back(folder, table, suffix):
    formats, rows = table
    columns = [fmt.pack(row[i] for row in rows) for i, fmt in enumerate(formats)]
    write_inputs(RowsInMemory(tuple(columns)), formats, folder / f"trip{suffix}")
    assert patterns(folder / f"trip{suffix}", formats) == rows


@seeded
@given(
    table=tables(),
    show=st.sampled_from([show_bits, show_decimal, show_hex]),
    separator=st.sampled_from([",", ", ", ";", "\t", " ", " | "]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n", " # remark\n"]),
    quote=st.sampled_from(["", '"']),
    opening=st.sampled_from(["", "\ufeff", "Some title\n"]),
    titled=st.booleans(),
)
def test_any_layout_reads_alike(folder, table, show, separator, ending, quote, opening, titled):
    formats, rows = table
    lines = [[f"Arg{place + 1}" for place in range(len(formats))]] * titled
    for row in rows:
        pairs = zip(row, formats, strict=True)
        lines.append([(show_bits if "nan" in show(*pair) else show)(*pair) for pair in pairs])
    body = (separator.join(quote + cell + quote for cell in line) + ending for line in lines)
    assert patterns(save(folder, "any.csv", opening + "".join(body)), formats) == rows


@settings(seeded, max_examples=300)
@given(
    pieces=st.lists(st.sampled_from([*'1x,;" \t\n#.:$\xa0', "dtype", "got", "f32"]), max_size=12),
    suffix=st.sampled_from([".csv", ".wc"]),
    count=st.integers(1, 2),
)
def test_any_text_gives_rows_or_a_usage_error(folder, pieces, suffix, count):
    path = save(folder, f"junk{suffix}", "".join(pieces))
    try:
        assert patterns(path, [F32] * count)
    except UsageError as error:
        assert str(path) in str(error)


@settings(seeded, max_examples=200)
@given(place=st.integers(0, 75), byte=st.sampled_from(b"\0\3\xff-09(),'[{ OUV"))
def test_a_damaged_header_gives_the_same_rows_or_a_usage_error(folder, place, byte):
    content = bytearray(save(folder, "hurt.npy", np.array(PAIRS, "f4")).read_bytes())
    content[place] = byte
    try:
        assert values(save(folder, "hurt.npy", bytes(content)), "f32,f32") == PAIRS
    except UsageError as error:
        assert "hurt.npy" in str(error)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    class FullDisk:
        count = 200_000

        def block(self, start, stop):
            if start:
                raise OSError(28, "No space left on device")
            return (np.zeros(stop - start, np.uint32),)

    path = tmp_path / "in.bin"
    write_inputs(RowsInMemory((np.frombuffer(b"old.", "<u4"),)), [F32], path)
    with pytest.raises(RunError, match="No space left"):
        write_inputs(FullDisk(), [F32], path)
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["old."]


@pytest.mark.parametrize(
    ("names", "side", "wanted"),
    [
        ("arg2,arg1", "argument", [2, 1]),
        ("got2,got", "result", [2, 1]),
        ("y,x", "argument", [1, 2]),
    ],
)
def test_numbered_fields_of_an_array_are_taken_by_number(folder, names, side, wanted):
    array = np.rec.fromarrays(np.float32([[1], [2]]), names=names)
    rows = read_rows(save(folder, "fields.npy", array), [F32, F32], side)
    assert [column.view(np.float32)[0] for column in rows.block(0, 1)] == wanted


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"1.5\n2.5\n3.5\n", "is text"),
        (b"x\r\n0x3f800000\r\n" * 1000, "is text"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 123\n", "Git LFS pointer"),
    ],
    ids=["decimals", "patterns", "pointer"],
)
def test_text_that_is_named_bin_is_not_read_as_patterns(folder, content, words):
    (path := folder / "text.bin").write_bytes(content)
    with pytest.raises(UsageError, match=words):
        read_inputs(path, [F32])


def test_an_archive_that_is_named_bin_is_not_read_as_patterns(folder):
    with (path := folder / "archive.bin").open("wb") as file:
        np.savez(file, np.ones(3, np.float32))
    with pytest.raises(UsageError, match="zip archive"):
        read_inputs(path, [FORMATS["e4m3"]])


@pytest.mark.parametrize(
    ("name", "first", "count"), [("f16", 0x0A20, 95), ("f32", 0x04034B50, 99), ("e4m3", 0x20, 95)]
)
def test_patterns_that_resemble_text_or_an_archive_are_read(folder, name, first, count):
    patterns = np.arange(first, first + count, dtype=FORMATS[name].dtype)
    patterns.tofile(path := folder / "alike.bin")
    assert read_inputs(path, [FORMATS[name]]).block(0, count)[0].tolist() == patterns.tolist()
