"""Reading gate files."""

from pathlib import Path

import pytest

from ulpcheck.errors import UsageError
from ulpcheck.gate.baseline import read_baseline, under_todays_names
from ulpcheck.gate.file import read_gate_file
from ulpcheck.result import load_result
from ulpcheck.routines import LIBRARIES, library

CONFIGS = Path(__file__).parents[2] / "configs"
CHECK = '[[check]]\ntarget = "sinf"\n'


@pytest.fixture
def read(tmp_path):
    def entries(text, encoding="utf-8", **settings):
        (tmp_path / "gate.toml").write_bytes(text.encode(encoding))
        return read_gate_file(tmp_path / "gate.toml", settings).entries

    return entries


def test_decimals_stay_exact_and_counts_may_be_floats(read):
    (entry,) = read(CHECK + "max-ulp = 0.50000000000000000001\nsamples = 1e6\nrange = [-0.1, inf]")
    assert entry.limits.max_ulp == "0.50000000000000000001"
    assert entry.flags.samples == 1_000_000
    assert entry.flags.range == ("-0.1:Infinity",)


def test_defaults_give_way(read):
    defaults = '[defaults]\nsamples = 5\nrange = "0:1"\nprofile = "cuda"\n'
    own = ["", "exhaustive = true", "search = 9", 'inputs = "x.txt"', "exhaustive = false"]
    entries = read(defaults + "".join(f"{CHECK}{line}\n" for line in [*own, "max_steps = 0"]))
    assert [entry.flags.samples for entry in entries] == [5, None, None, None, 5, 5]
    assert [bool(entry.flags.range) for entry in entries] == [True, True, True, False, True, True]
    assert [entry.limits.profile for entry in entries] == [*["cuda"] * 5, None]


def test_inputs_seed_a_search_within_its_range(read):
    text = '[defaults]\nrange = ["0x3f800000:0x40000000"]  # range = 0x1\nseed = 0x10\n'
    (entry,) = read(f'{text}{CHECK}search = 100\ninputs = "x.txt"')
    assert (entry.flags.search, entry.flags.inputs, entry.flags.seed) == (100, "x.txt", 16)
    assert entry.flags.range == ("0x3f800000:0x40000000",)


def test_lists_and_regions_make_named_checks(read):
    regions = '[[check.region]]\nrange = "0:1"\n[[check.region]]\nname = "far"\nrange = "1:9"\n'
    text = f'[[check]]\ntarget = ["sinf", "a/b.c:f"]\nmax_ulp = 1\n{regions}max_ulp = 2\n'
    entries = read(text + CHECK + CHECK + 'name = "SINF"')
    assert [(entry.name, entry.limits.max_ulp) for entry in entries] == [
        ("sinf-1", "1"),
        ("sinf-far", "2"),
        ("sinf-rest", "1"),
        ("b.c-f-1", "1"),
        ("b.c-f-far", "2"),
        ("b.c-f-rest", "1"),
        ("sinf-2", None),
        ("SINF", None),
    ]


def test_names_tell_the_format_and_rounding_and_find_their_older_records(read):
    exp = '[[check]]\ntarget = "torch:exp"\nformat = '
    entries = read(f'{exp}"f16"\n{exp}"bf16"\n{CHECK}name = "s"\nrounding = ["up", "zero"]')
    assert [each.name for each in entries] == ["torch-exp-f16", "torch-exp-bf16", "s-up", "s-zero"]
    records = under_todays_names({"torch-exp": 1, "torch-exp-2": 2, "s": 3, "other": 4}, entries)
    assert records == {"torch-exp-f16": 1, "torch-exp-bf16": 2, "s-up": 3, "other": 4}
    entries = read(f'{exp}["f16", "i32,f32:f32"]\nrounding = ["up"]')
    assert [(each.name, each.flags.format) for each in entries] == [
        ("torch-exp-f16-up", "f16"),
        ("torch-exp-i32-f32-f32-up", "i32,f32:f32"),
    ]


def test_variables_fill_values_but_not_names(read, monkeypatch):
    monkeypatch.setenv("LIB", "ignored.so")
    monkeypatch.setenv("LIMIT", "1.5")
    text = '[[check]]\ntarget = "${LIB}:expf"\nmax_ulp = "${LIMIT}"\ncflags = "-L$${ORIGIN}"'
    (entry,) = read(text, LIB='a "b" ${c}.so')
    assert (entry.name, entry.flags.target) == ("LIB-expf", 'a "b" ${c}.so:expf')
    assert (entry.limits.max_ulp, entry.flags.cflags) == ("1.5", "-L${ORIGIN}")
    with pytest.raises(UsageError, match="--set LBI is not used"):
        read(text, LBI="x")


@pytest.mark.parametrize(
    "value",
    [
        ".a" * 200_000 + " = 1",
        '."a"' * 200_000 + " = 1",
        " = " + "[" * 100_000,
        " = " + "{a.a.a = " * 20 + "1" + "}" * 20,
    ],
    ids=range(4),
)
def test_deep_nesting_is_refused(read, value):
    with pytest.raises(UsageError, match="nest over 32 deep"):
        read(f"{CHECK}kwarg{value}")


@pytest.mark.parametrize("reader", [read_baseline, load_result])
def test_deep_json_is_refused(tmp_path, reader):
    (path := tmp_path / "a.json").write_text('{"schema":1,"x":' + "[" * 10**5 + "]" * 10**5 + "}")
    with pytest.raises(UsageError, match=r"a\.json"):
        reader(path)


def test_windows_files_read_like_clean_ones(read):
    text = CHECK + 'allow = { nan = "défaut connu" }\n'
    assert read(text.replace("\n", "\r\n"), "utf-8-sig") == read(text)
    with pytest.raises(UsageError, match="save it as UTF-8"):
        read(text, "utf-16")


@pytest.mark.parametrize(
    "text, words",
    [
        ("", "has no checks"),
        ("[defaults]\nsamples = 5", "has no checks"),
        (CHECK + "max_ulp = 1\n" + CHECK + "max_upl = 1", "line 6: unknown key 'max_upl'.*max_ulp"),
        (CHECK + "max_ulp = 1\n" + CHECK + "max_ulp = -1", "line 6: max_ulp.*not a limit"),
        (CHECK + "[defaults]\nsample = 1", "line 4: unknown key 'sample'"),
        ("\n[[checks]]\ntarget = 'sinf'", "line 2: unknown key 'checks'.*check"),
        ("[check]\ntarget = 'sinf'", "line 1: .*double brackets"),
        (CHECK + "[[check]]\nmax_ulp = 1", "line 3: this check has no target"),
        (CHECK + "max_ulp = 1,5", "not valid TOML.*line 3"),
        (CHECK + "max_ulp = nan", "not a limit"),
        (CHECK + "max_ulp = true", "not a number"),
        (CHECK + "samples = 1.5", "not a count"),
        (CHECK + "range = [0x3f800000, 0x40000000]", 'line 3: .*as "0x3f800000"'),
        (CHECK + "range = [\n['0:1'], # x\n[1, 0x40000000]]", 'line 5: .*as "0x40000000"'),
        (CHECK + "ftz = 'no'", "not true or false"),
        (CHECK + "rounding = 'near'", "Did you mean nearest"),
        (CHECK + "samples = 5\nexhaustive = true", "keep one"),
        (CHECK + "max_ulp = 1\nmax-ulp = 2", "set twice"),
        (CHECK + "allow = ['nans']", "Did you mean nan"),
        (CHECK + "allow = { nan = true }", "give the reason"),
        (CHECK + "waiver = ''", "give the reason"),
        (CHECK + "profile = 'cuda'\nmax_ulp = 1", "sets the limits"),
        (CHECK + "name = '../up'", "cannot name a folder"),
        (CHECK + "name = '..'", "cannot name a folder"),
        (CHECK + "name = 'a'\n" + CHECK + "name = 'A'", "line 6: two checks are named"),
        (CHECK + "format = []", "line 3: format: the list is empty"),
        (CHECK + "rounding = ['up', 'UP']", "listed twice"),
        (CHECK + "cc = '${NO_SUCH_NAME}'", "line 3: .*give --set NO_SUCH_NAME=VALUE"),
        ("[defaults]\njobs = 0\n" + CHECK, "line 2: jobs: 0 is not a count"),
        (CHECK + "shard = '1/2'", "line 3: shard cannot be set here"),
        (CHECK + "[[check.region]]\nmax_ulp = 1", "line 3: .*needs a range"),
    ],
)
def test_a_mistake_names_its_line_and_key(read, text, words):
    with pytest.raises(UsageError, match=words):
        read(text)


def test_the_projects_gate_covers_every_routine():
    gate = read_gate_file(CONFIGS / "builtin.toml")
    routines = {f"{owner}:{routine}" for owner in LIBRARIES for routine in library(owner)}
    targets = {entry.flags.target for entry in gate.entries}
    assert targets == {routine.removeprefix("ascend:") for routine in routines}
    assert read_baseline(gate.baseline).keys() == {entry.name for entry in gate.entries}


def test_the_examples_read_and_their_sources_exist():
    assert all(
        entry.limits.is_gate or entry.limits.profile
        for entry in read_gate_file(CONFIGS / "pytorch.toml").entries
    )
    sources = {
        entry.flags.target.partition(":")[0]
        for entry in read_gate_file(CONFIGS / "c-library.toml").entries
    }
    assert len(sources) == 3 and all((CONFIGS / source).is_file() for source in sources)
