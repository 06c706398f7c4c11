"""No command deletes or overwrites a file of the user's, or one that it reads or dumps."""

import os
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner
from report.made_results import EXAMPLES, make

from ulpcheck import check, outputs
from ulpcheck.cli import main
from ulpcheck.errors import RunError, UsageError
from ulpcheck.outputs import reserve, write_files
from ulpcheck.report.folder import REPORT_FILES, run_files, save_result, set_aside
from ulpcheck.result import load_result

RELEASED = Path(__file__).parent / "fixtures" / "released" / "output-folder"
RUN = "run libm:fabsf --jobs 1"
FEW = f"{RUN} --range 1:2 --samples 10"
GATE = '[[check]]\ntarget = "libm:fabsf"\nrange = ["1:2"]\nsamples = 10\nmax_ulp = 1\n'


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cli(line, exit_code=0):
    done = CliRunner().invoke(main, shlex.split(line))
    assert done.exit_code == exit_code, done.output
    return done.output


def put(name, text="MINE\n"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return Path(name)


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(line):
    """The message of a command that must exit 2 and change nothing."""
    before = everything()
    message = cli(line, 2)
    assert everything() == before
    return message


@pytest.mark.parametrize(
    ("line", "name"),
    [
        *((f"{FEW} --out out", name) for name in ("parts.csv", "report.md", "heat-map.png")),
        (f"{FEW} --out out --no-report", "result.json"),
        (f"{FEW} --out out --no-report", "result.previous.json"),
        (f"{FEW} --dump out/rows.csv", "rows.csv"),
        *(("gate g.toml --out out", name) for name in ("index.md", "summary.md", "junit.xml")),
        ("gate g.toml --out out", "libm-fabsf/run.csv"),
        ("report a.json --out out", "report.html"),
        ("report a.json b.json --out out", "index.csv"),
        ("report a.json b.json --out out", "b/worst.csv"),
        ("compare a.json b.json --out out", "compare.html"),
        ("inputs exp --format f16 --exhaustive -o out/in.bin", "in.bin"),
    ],
)
def test_a_file_of_the_users_stops_a_command_before_it_runs(line, name):
    put("g.toml", GATE)
    for result in ("a.json", "b.json"):
        put(result, make().to_json())
    put(f"out/{name}")
    assert f"out/{name}, but ulpcheck has no record of writing it" in refused(line)


def test_a_run_leaves_its_own_inputs_and_dump_alone():
    write_files(Path("out"), {"worst.csv": "1.5\n"})
    assert "reads or dumps" in refused(f"{RUN} --inputs out/worst.csv --out out")
    assert "reads or dumps" in refused(f"{FEW} --out out --dump out/run.csv")
    assert "reads or dumps" in refused(f"{FEW} --out out --no-report --dump out/../out/result.json")
    cli(f"{RUN} --inputs out/worst.csv --out out --no-report --dump out/mismatches.csv")
    assert Path("out/worst.csv").read_text() == "1.5\n"
    assert Path("out/mismatches.csv").read_text().startswith("arg1,got,want,ulp\n")


def test_a_gate_without_pages_leaves_the_users_index():
    put("g.toml", GATE)
    mine = [put(f"out/{name}") for name in ("index.html", "index.md", "libm-fabsf/report.md")]
    for _ in range(2):
        cli("gate g.toml --out out --no-report --jobs 1")
    assert [path.read_text() for path in mine] == ["MINE\n"] * 3


def test_a_name_cannot_be_both_a_file_and_a_folder():
    assert "both a file and a folder" in refused(f"{FEW} --out out --dump out/run.csv/rows.csv")


def test_a_file_that_was_edited_becomes_the_users():
    write_files(Path("out"), {"report.md": "ours", "run.csv": "ours"})
    put("out/report.md", "ours, with a remark")
    with pytest.raises(UsageError, match="changed since ulpcheck wrote it"):
        reserve({Path("out"): REPORT_FILES})
    with pytest.raises(RunError, match="changed since ulpcheck wrote it"):
        write_files(Path("out"), {"run.csv": "new", "report.md": "new"})
    assert Path("out/run.csv").read_text() == "ours"
    write_files(Path("out"), dict.fromkeys(REPORT_FILES))
    assert [path.name for path in Path("out").glob("r*")] == ["report.md"]


def test_links_are_never_written_through_or_replaced():
    write_files(Path("out"), {"run.csv": "old", "worst.csv": "old"})
    Path("out/report.md").symlink_to("../absent.md")
    os.link("out/run.csv", "kept.csv")
    os.link("out/worst.csv", "inputs.csv")
    Path("alias").symlink_to("out")
    with pytest.raises(UsageError, match="not a regular file"):
        reserve({Path("out"): ["report.md"]})
    for read in ("inputs.csv", "alias/worst.csv", "alias/parts.csv"):
        with pytest.raises(UsageError, match="reads or dumps"):
            reserve({Path("out"): ["worst.csv", "parts.csv"]}, [Path(read)])
    write_files(Path("out"), {"run.csv": "new", "report.md": None})
    assert Path("kept.csv").read_text() == "old"
    assert Path("out/report.md").is_symlink()


def test_a_run_killed_between_two_files_leaves_both_replaceable(monkeypatch):
    def first_only(path, *rest):
        if path.name == "worst.csv":
            raise SystemExit
        write(path, *rest)

    write_files(Path("out"), {"run.csv": "old", "worst.csv": "old"})
    write = outputs.write_atomically
    monkeypatch.setattr(outputs, "write_atomically", first_only)
    with pytest.raises(SystemExit):
        write_files(Path("out"), {"run.csv": "new", "worst.csv": "new"})
    assert [path.read_text() for path in sorted(Path("out").glob("*.csv"))] == ["new", "old"]
    write_files(Path("out"), dict.fromkeys(REPORT_FILES))
    assert not list(Path("out").iterdir())


def test_a_replaced_result_is_kept():
    folder = Path("out")
    for peak in (1.0, 2.0, 3.0):
        save_result(make(peak), folder)
    assert load_result(folder / "result.previous.json").max_ulp == 2
    for _ in range(2):
        set_aside(folder)
    assert load_result(folder / "result.previous.json").max_ulp == 3
    assert not (folder / "result.json").exists()


def test_shards_that_share_a_folder_are_all_kept():
    shards = [EXAMPLES["nothing"]() for _ in range(6)]
    for index, shard in enumerate(shards, 1):
        shard.shard = (index, 6)
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(save_result, shards, [Path("out")] * 6))
    kept = sorted(load_result(path).shard[0] for path in Path("out").rglob("result.json"))
    assert kept == [1, 2, 3, 4, 5, 6]
    reserve({Path("out"): run_files(report=True)})


def test_shards_that_shared_a_folder_merge():
    for index in (1, 2, 3):
        cli(f"{FEW} --shard {index}/3 --out out --no-report")
    assert "reads or dumps" in refused("merge out --out out")
    cli("merge out --out whole --no-report")
    assert load_result(Path("whole")).complete


@pytest.mark.parametrize(
    "line",
    [
        f"{FEW} --max-ulp 1,5",
        f"{FEW} --max-upl 1",
        f"{FEW} --max-ulp=0 --profile cuda",
        f"{FEW} --check range --exhaustive",
        "merge absent.json",
    ],
)
def test_a_refused_command_leaves_no_earlier_pass(line):
    cli(f"{FEW} --max-ulp 0 --out out --no-report")
    cli(f"{line} --out out", 2)
    assert not Path("out/result.json").exists()
    assert load_result(Path("out/result.previous.json")).gate.passed


@pytest.mark.parametrize(("out", "home"), [("", "reports/libm-fabsf"), ("--out out", "out")])
def test_a_refused_shard_leaves_no_earlier_one_to_merge(out, home):
    for index in (1, 2, 3):
        cli(f"{RUN} --samples 200 --max-ulp 0 --shard {index}/3 {out} --no-report")
    cli(f"{RUN} --samples 200 --max-ulp 0 --shard 2/3 {out} --format f64", 2)
    assert "add 2/3" in cli(f"merge {home} --out whole --no-report", 3)


def test_the_users_copy_of_a_checkpoint_stays(monkeypatch):
    monkeypatch.setattr("ulpcheck.run.checkpoint.INTERVAL_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.setattr("ulpcheck.run.checkpoint.discard", lambda *_: None)
        cli(f"{FEW} --out out --no-report")
    (own,) = Path("out").glob("checkpoint-*.json")
    copy = shutil.copy(own, Path("out/checkpoint-monday.json"))
    cli(f"{FEW} --out out --no-report --resume")
    assert [*Path("out").glob("checkpoint-*")] == [copy]


def test_a_named_file_is_replaced_until_the_user_changes_it():
    line = "inputs exp --format f16 -o in.csv --samples"
    cli(f"{line} 5")
    cli(f"{line} 6")
    shutil.copy("in.csv", "copy.csv")
    cli(f"{line} 6".replace("in.csv", "copy.csv"))  # It has no record, but nothing is lost.
    put("in.csv", Path("in.csv").read_text() + "0x3c00\n")
    assert "changed since" in refused(f"{line} 6")
    assert sorted(map(str, everything())) == ["copy.csv", "in.csv"]


def test_a_dump_without_a_record_is_known_by_its_rows():
    rows = "arg1,got,want,ulp\n0x3f800000,0x3f800000,0x3f800000,0.0\n"
    put("noted.csv", f"{rows}look at this one\n")
    assert "no record" in refused(f"{FEW} --no-report --dump noted.csv")
    cli(f"{FEW} --no-report --dump {put('rows.csv', rows)}")
    assert len(Path("rows.csv").read_text().splitlines()) > 10


@pytest.fixture
def released():
    put("g.toml", GATE)
    return Path(shutil.copytree(RELEASED, "out", copy_function=shutil.copy))


def test_a_folder_of_the_first_release_is_taken_over(released):
    old = (released / "libm-fabsf/result.json").read_bytes()
    reserve({released: ["index.html", "index.md"], released / "libm-fabsf": REPORT_FILES})
    cli("gate g.toml --out out --no-report --jobs 1")
    left = sorted(path.name for path in released.rglob("[!.]*.*"))
    assert left == ["junit.xml", "result.json", "result.previous.json", "summary.md"]
    assert (released / "libm-fabsf/result.previous.json").read_bytes() == old


@pytest.mark.parametrize("name", ["report.md", "profile.png", "report.html", "ranges.csv"])
def test_an_edit_in_a_folder_of_the_first_release_is_seen(released, name):
    path = released / "libm-fabsf" / name
    path.write_bytes(path.read_bytes() + b"a remark\n")
    if name == "ranges.csv":
        os.utime(path, (path.stat().st_mtime + 60,) * 2)
    with pytest.raises(UsageError, match=name):
        reserve({path.parent: [name]})


ABSOLUTE = "--function fabs --format f32 --range 1:2 --samples 10 --jobs 1"
READERS = {
    "on import": ("r.py:f", "r.py", "open('rows' + '.csv').read()\nf = abs\n"),
    "when called": (
        "r.py:f",
        "r.py",
        "def f(x):\n    open('rows' + '.csv').read()\n    return x\n",
    ),
    "in C": (
        "r.c:f",
        "r.c",
        '#include <stdio.h>\nfloat f(float x) { fclose(fopen("rows.csv", "r")); return x; }\n',
    ),
    "as a program's argument": ("'exec:sh r.sh rows.csv'", "r.sh", 'cat "$1" >/dev/null; cat\n'),
    "in a script": ("'exec:sh r.sh'", "r.sh", "cat rows.csv >/dev/null; cat\n"),
}


@pytest.mark.parametrize("how", READERS)
def test_a_dump_that_the_routine_reads_stays(how):
    target, name, text = READERS[how]
    cli(f"{FEW} --seed 5 --dump rows.csv --no-report")
    put(name, text)
    message = refused(f"run {target} {ABSOLUTE} --dump rows.csv --no-report")
    assert "overwrite rows.csv, but this command reads" in message
    for _ in range(2):  # One that it does not read is replaced.
        cli(f"run {target} {ABSOLUTE} --dump ows.csv --no-report")


def test_a_dump_that_the_definition_reads_stays(monkeypatch):
    monkeypatch.setattr("ulpcheck.identity._LARGE_BYTES", 0)
    cli(f"{FEW} --dump rows.csv --no-report")
    put("d.py", "open('rows' + '.csv').read()\ndef f(x):\n    return abs(x)\n")
    line = f"{FEW} --function d.py:f --format f32 --no-report"
    cli(line)
    assert "overwrite rows.csv" in refused(f"{line} --dump rows.csv")


def test_a_report_that_the_routine_reads_stays():
    write_files(Path("out"), {"worst.csv": "ulp\n"})
    put("r.py", "open('out/worst' + '.csv').read()\nf = abs\n")
    assert "overwrite out/worst.csv" in refused(f"run r.py:f {ABSOLUTE} --out out")
    cli(f"run r.py:f {ABSOLUTE} --out out --no-report")
    assert Path("out/worst.csv").read_text() == "ulp\n"


@pytest.mark.parametrize("in_caller", [False, True])
def test_a_callable_replaces_its_dump_unless_it_reads_it(monkeypatch, in_caller):
    monkeypatch.setattr("ulpcheck.api.cannot_fork", lambda *_: in_caller)
    options = {"function": "fabs", "format": "f32", "range": "1:2", "dump": "rows.csv", "jobs": 1}
    for samples in 10, 20:
        count = check(lambda x: x, samples=samples, **options).count
        assert len(Path("rows.csv").read_text().splitlines()) == count + 1
    with pytest.raises(UsageError, match="this command reads"):
        check(lambda x: Path("rows.csv").read_text() and x, samples=10, **options)
    assert len(Path("rows.csv").read_text().splitlines()) == count + 1
