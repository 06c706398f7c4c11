"""Fixtures that drive the engine, and the real command in a fresh folder."""

import json
import os
import subprocess
import sys

import pytest

from ulpcheck.options import Flags, Limits
from ulpcheck.run.engine import Engine
from ulpcheck.run.execution import Execution

# The tests already share out the cores, so a run has one worker unless it asks for more.
os.environ.setdefault("ULPCHECK_JOBS", "1")


@pytest.fixture(scope="session")
def sweep():
    """Runs a target through the engine, given flags and an Execution's fields alike as keywords."""

    def run(target, *, limits=Limits(), routine=None, **given):  # noqa: B008
        how = {name: given.pop(name) for name in Execution.__struct_fields__ if name in given}
        flags = Flags(target=str(target), **given)
        with Engine(Execution(**how)) as engine, engine.harness(flags, routine=routine) as harness:
            return harness.run(limits)

    return run


@pytest.fixture
def ulpcheck(tmp_path):
    """Runs `ulpcheck ARGS...` in `tmp_path`, and gives the finished process."""

    def run(*args, **options):
        command = [sys.executable, "-m", "ulpcheck", *map(str, args)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def measure(ulpcheck):
    """Runs `ulpcheck run ARGS...`, checks its exit code, and gives its result as a dict."""

    def run(*args, exit_code=0, **options):
        done = ulpcheck("run", *args, "--json", "--no-report", **options)
        assert done.returncode == exit_code, done.stderr
        return json.loads(done.stdout)

    return run
