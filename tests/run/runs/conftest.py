"""Ways to watch a run, and to start one that a test can interrupt."""

import json
import subprocess
import sys
import time

import psutil
import pytest

from ulpcheck.run.progress import Progress


class Listener(Progress):
    def __init__(self):
        self.warnings = []
        self.swept = 0

    def stage(self, label, total):
        self.swept = 0

    def advance(self, units):
        self.swept += units

    def warn(self, message):
        self.warnings.append(message)


@pytest.fixture
def listener():
    return Listener()


@pytest.fixture
def figures():
    """A result, or its JSON, without the keys that may differ between equal runs."""

    def of(result):
        keys = result if isinstance(result, dict) else json.loads(result.to_json())
        return {key: value for key, value in keys.items() if key not in ("timing", "machine")}

    return of


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + 180
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.05)

    return wait


@pytest.fixture
def launch(tmp_path):
    """Starts `ulpcheck run ARGS...` in `tmp_path`, without waiting for it."""
    started = []

    def start(*args):
        command = [
            sys.executable,
            "-m",
            "ulpcheck",
            "run",
            *map(str, args),
            "--no-report",
            "--json",
        ]
        pipe = subprocess.PIPE
        started.append(subprocess.Popen(command, cwd=tmp_path, stdout=pipe, stderr=pipe, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def is_gone():
    def check(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return check
