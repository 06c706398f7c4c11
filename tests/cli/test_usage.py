import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ulpcheck.cli import COMMANDS
from ulpcheck.cli.run import command as run
from ulpcheck.outputs import write_files


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explian sinf 1", "Did you mean explain"),
        ("libm:sinf", "ulpcheck run libm:sinf"),
        ("run tanhff", "Did you mean tanhf"),
        ("run libm:sinf --range 2:1", "write 1:2"),
        ("run sinf --max-ulp nan", "--max-ulp nan is not a limit"),
        ("run libm:sin --exhaustive", "narrow --range or use --samples"),
        ("run sinf --samples many", "is not a count"),
        ("run sinf --timeout nan", "seconds above 0"),
        ("run sinf --timeout 0", "seconds above 0"),
    ],
)
def test_bad_usage_exits_2_and_writes_nothing(cli, tmp_path, line, message):
    done = cli(line, 2)
    assert message in done.stderr
    assert not done.stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_help_fits_80_columns(cli, name):
    lines = cli(f"{name} --help", env={"COLUMNS": "80"}, terminal_width=78).stdout.splitlines()
    assert [line for line in lines if len(line) > 80] == []


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ex", ["plain,explain"]),
        ("run sinh", ["plain,sinhf"]),
        ("explain ocml:", ["plain,ocml:j1f", "plain,ocml:y1f"]),
        ("run libm:erfc", ["plain,libm:erfc", "plain,libm:erfcf"]),
        ("run ocml :", ["plain,j1f", "plain,y1f"]),
        ("run sinf --inputs ha", ["file,ha"]),
        ("run src/", ["file,src/"]),
        ("run f.c:f --function gelu", ["plain,gelu", "plain,gelu_tanh"]),
        ("run f.c : f --format e2", ["plain,e2m3", "plain,e2m1"]),
        ("list fo", ["plain,formats"]),
        ("run sinf --profile v", ["plain,vulkan"]),
        ("run sinf --check m", ["plain,monotonic"]),
        ("run sinf --allow z", ["plain,zero_sign"]),
    ],
)
def test_shell_completion(cli, typed, offered):
    words = {"COMP_WORDS": f"ulpcheck {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert cli("", env={"_ULPCHECK_COMPLETE": "bash_complete", **words}).stdout.split() == offered


def test_completion_in_a_fresh_process_gets_past_the_colon_that_bash_cuts_at(ulpcheck):
    words = {"COMP_WORDS": "ulpcheck\nrun\nlibm\n:\nerfc", "COMP_CWORD": "4"}
    done = ulpcheck(env=os.environ | words | {"_ULPCHECK_COMPLETE": "bash_complete"})
    assert done.stdout.split() == ["plain,erfc", "plain,erfcf"]


def test_the_reference_names_every_command_and_every_flag_of_run():
    docs = Path(__file__).parents[2] / "docs"
    page = "".join((docs / name).read_text("utf-8") for name in ("commands.md", "options.md"))
    flags = [name for flag in run.params for name in flag.opts if name.startswith("--")]
    assert [name for name in (*COMMANDS, *flags) if not re.search(f"`{name}[ `]", page)] == []


@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--max-ulp", "0"], 1), (["--json"], 141)])
def test_a_closed_pipe_is_no_missed_gate_and_loses_no_result(tmp_path, flags, code):
    reader, writer = os.pipe()
    os.close(reader)
    words = ["run", "libm:sqrtf", "--range", "2", "--jobs", "1", "--no-report", *flags]
    command = [sys.executable, "-m", "ulpcheck", *words]
    done = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, "Error" in done.stderr) == (code, False)
    assert (tmp_path / "reports/libm-sqrtf/result.json").exists()


@pytest.mark.slow
def test_no_earlier_verdict_passes_for_a_later_runs(ulpcheck, tmp_path):
    def files_after(body, *flags):
        (tmp_path / "r.c").write_text(f"float sqrtf(float x) {{ {body} }}")
        ulpcheck("run", "r.c:sqrtf", "--range", 1, "--max-ulp", 1, "--out", "out", *flags)
        return {path.name for path in (tmp_path / "out").glob("[!.]*")}

    assert {"result.json", "report.html"} < files_after("return 1;")
    assert files_after("return 2;", "--no-report") == {"result.json", "result.previous.json"}
    assert files_after("no C at all") == {"result.previous.json"}


def test_a_gate_outlives_the_reader_of_its_messages_and_leaves_no_old_index(tmp_path):
    (tmp_path / "g.toml").write_text('[[check]]\ntarget = "libm:sqrtf"\nrange = "2"\nmax_ulp = 0')
    write_files(tmp_path / "reports", dict.fromkeys(("junit.xml", "index.html"), "PASSED"))
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "ulpcheck", "gate", "g.toml", "--jobs", "1", "--no-report"]
    done = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == 1
    assert "FAILED" in (tmp_path / "reports/summary.md").read_text()
    assert not (tmp_path / "reports/index.html").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "text", "message"),
    [
        ("inputs exp --format f32 --inputs f.csv -o f.csv", "x,got\n1,2", "would overwrite"),
        ("run libm:expf --range 1 --dump f.h", "#define K 1", "would overwrite"),
        ("run libm:expf --inputs f.txt", "1 " * 100_001, "line 1 has over 200,000"),
        ("run f.csv --function exp --format f32 --range 1", "x\n1", "0 can be results"),
        ("run f.csv --function exp --format f32 --range 1", "x,got\n2,7", "for the argument 2"),
    ],
    ids=range(5),
)
def test_a_refused_file_is_left_as_it_was(ulpcheck, tmp_path, words, text, message):
    (file := tmp_path / re.search(r"f\.\w+", words)[0]).write_text(text)
    done = ulpcheck(*words.split())
    assert (done.returncode, message in done.stderr, file.read_text()) == (2, True, text)
