"""The schema of options. Run this file with Python to write docs/options.md from it."""

import shlex
from pathlib import Path

import msgspec
import pytest

from ulpcheck.cli.run import command as run
from ulpcheck.errors import UsageError
from ulpcheck.formats import OVERFLOWS, ROUNDINGS
from ulpcheck.options import OPTIONS, Group, command_for, flags_and_limits, names_in, read_options

PAGE = Path(__file__).parents[1] / "docs/options.md"
OPENING = """\
# Options

These are the flags of `ulpcheck run`. With `_` for `-`, they are also the keywords of the
[Python API](python-api.md) and the keys of a [gate file](ci-gates.md), unless the table says not.
A count may be typed `1e6`. Other [numbers](inputs.md#numbers) are decimals, hex floats or bit
patterns.
"""


def page():
    lines = [OPENING.rstrip()]
    for group in Group:
        lines += ["", f"## {group.value}", "", "| Flag | Meaning |", "|---|---|"]
        for option in map(OPTIONS.get, names_in(group)):
            flag = f"{option.flag} {option.metavar}".strip().replace("|", "\\|")
            default = f" By default `{option.default}`." if option.default else ""
            barred = ["from Python"] * (not option.in_api)
            barred += ["in a gate file's check"] * (not option.in_gate_file)
            where = f" Not {' or '.join(barred)}." if barred else ""
            lines.append(f"| `{flag}` | {option.help}{default}{where} |")
    return "\n".join(lines) + "\n"


def test_the_manual_lists_the_schema():
    assert PAGE.read_text(encoding="utf-8") == page(), "run: python tests/test_options.py"


def test_the_modes_offered_are_those_that_formats_round_by():
    assert (OPTIONS["rounding"].choices, OPTIONS["overflow"].choices) == (ROUNDINGS, OVERFLOWS)


def typed(line):
    return flags_and_limits(run.make_context("run", shlex.split(line)).params)


def test_python_and_the_command_line_agree_and_the_command_repeats_them():
    given = {"target": "a b.c:f", "range": (-1, 0.5), "max_ulp": 0.502, "samples": 1e4, "ftz": True}
    given |= {"rounding": "UP", "allow": "zero-sign,nan", "kwarg": {"a": "b"}, "max_steps": 0}
    records = flags_and_limits(read_options(given))
    assert records[0].range == ("-1:0.5",) and records[1].allow == ("nan", "zero_sign")
    assert typed(command_for(*records).removeprefix("ulpcheck run")) == records


def test_defaults_are_not_stored():
    flags, _ = typed("sinf --rounding nearest --seed 0 --hardware IDEAL")
    assert msgspec.json.encode(flags) == b'{"target":"sinf"}'


@pytest.mark.parametrize("text", ["1500000", "1.5e6", "1_500_000", "1,500,000", " 15E5 "])
def test_counts(text):
    assert read_options({"samples": text}) == {"samples": 1_500_000}


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("samples", ["", "-1", "1.5", "1,5", "inf", "0x10", "1e99999", "10f16"], "not a count"),
        ("timeout", [0, -1, float("nan"), float("inf"), "soon", 10**400], "seconds above 0"),
        ("jobs", [0, 1025], "from 1 to 1024"),
        ("shard", ["0/2", "3/2", "1"], "no slice"),
        ("max_ulp", [-1, "nan", "1e999"], "not a limit"),
        ("check", ["monotone"], "Did you mean monotonic"),
    ],
)
def test_bad_values(name, values, message):
    for value in values:
        with pytest.raises(UsageError, match=f"^{name}: .*{message}"):
            read_options({name: value})


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
