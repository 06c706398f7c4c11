"""`exec:` targets: filters that behave, and filters that do not."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from ulpcheck.errors import UsageError
from ulpcheck.targets.filters import FilterFailed

FABS = {"function": "fabs", "format": "f32"}
ODD_ONE = 0x3FC00123
FILTER = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(void) {{
    unsigned x;
    while (fread(&x, 4, 1, stdin)) {{
        if (x == {odd:#x}) {{ fputs("my last words", stderr); {deed}; }}
        fwrite(&x, 4, 1, stdout);
    }}
}}
"""


@pytest.fixture
def build_filter(write):
    def build(deed):
        source = write("filter.c", FILTER.format(odd=ODD_ONE, deed=deed))
        subprocess.run(["cc", source, "-o", "filter"], check=True)
        return "exec:./filter"

    return build


def is_running(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and status.read_text().rpartition(")")[2].split()[0] != "Z"


@pytest.mark.parametrize(
    "command",
    [
        "cat",
        "sh -c 'cat | cat'",
        "sh -c 'cat </dev/stdin >/dev/stdout'",
        "sh -c 'cat >>/dev/stdout'",
        "dd bs=7 status=none",
        f"{sys.executable} -S -c 'import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())'",
    ],
)
def test_a_filter_may_read_and_write_in_any_way(load, command):
    routine = load(f"exec:{command}", **FABS)
    for count in (9000, 1, 300):
        patterns = np.arange(count, 2 * count)
        assert np.array_equal(routine.bits(patterns)[0], patterns)


def test_rows_are_laid_out_as_in_bin_files(load, write):
    script = """import struct, sys
for x, n in struct.iter_unpack('<di', sys.stdin.buffer.read()):
    sys.stdout.buffer.write(struct.pack('<d', x * 2.0**n))"""
    command = f"exec:{sys.executable} -S {write('a.py', script)}"
    assert load(command, function="ldexp", format="f64")([3, 5], [1, -2]) == [6, 1.25]
    assert load("exec:cat", function="frexp", format="f64:f32,i32")([2]) == [[0], [1 << 30]]


@pytest.mark.parametrize(
    "deed, what",
    [
        ("exit(7)", "exited with status 7"),
        ("exit(0)", "wrote too few bytes"),
        ("continue", "wrote too few bytes"),
        ("putchar(0)", "wrote too many bytes"),
        ("for (;;) putchar(0)", "wrote too many bytes"),
        ("*(volatile int *)0 = 0", "SIGSEGV"),
    ],
)
def test_a_failure_names_its_input_and_shows_stderr(load, build_filter, deed, what):
    routine = load(build_filter(deed), **FABS)
    assert routine.bits(range(5000))[0][-1] == 4999
    with pytest.raises(FilterFailed, match=f"(?s){what}.*my last words") as failed:
        routine.bits(range(ODD_ONE - 700, ODD_ONE + 300))
    assert (failed.value.start, failed.value.inputs[0].tolist()) == (700, [ODD_ONE])


def test_a_hang_names_its_input_and_leaves_no_process(load, build_filter):
    build_filter('dprintf(9, "%d ", getpid()); pause()')
    routine = load("exec:sh -c './filter 9>>pids; true'", **FABS, hang_seconds=0.4)
    with pytest.raises(FilterFailed, match="hung") as failed:
        routine.bits(range(ODD_ONE - 3, ODD_ONE + 1))
    assert failed.value.inputs[0].tolist() == [ODD_ONE]
    time.sleep(0.1)
    pids = Path("pids").read_text().split()
    assert pids
    assert not any(map(is_running, pids))


def test_a_failure_that_needs_many_inputs_blames_none(load):
    with pytest.raises(FilterFailed, match="too few") as failed:
        load("exec:head -c 40", **FABS).bits(range(64))
    assert len(failed.value.inputs[0]) == 16


def test_a_command_is_never_given_to_a_shell(load, write):
    with pytest.raises(FilterFailed, match="exited with status 1"):
        load("exec:cat - ; touch $(echo made) > made", **FABS)([1])
    assert not os.listdir()  # noqa: PTH208


@pytest.mark.parametrize(
    "command, message",
    [
        ("", "needs a command"),
        ("no-such-program", "no program 'no-such-program'; install"),
        ("cat 'a", "check its quotes"),
        ("plain.txt", "make it executable"),
        ("./script", "#! line"),
    ],
)
def test_a_command_that_cannot_start(load, write, command, message):
    write("plain.txt", "")
    Path(write("script", "#!/no/such/interpreter\n")).chmod(0o755)
    with pytest.raises(UsageError, match=message):
        load(f"exec:{command}", **FABS)([1])


def test_identity_follows_the_files_that_a_command_names(load, write):
    found = {write("a.sh", text) and load("exec:sh a.sh", **FABS).target.identity for text in "aab"}
    assert len(found) == 2
