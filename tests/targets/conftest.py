import subprocess
import sys

import cloudpickle
import numpy as np
import pytest

from ulpcheck.targets import Isolated, Request, resolve


class Loaded:
    """A target as a worker gets it: resolved, pickled, and loaded in its own environment."""

    def __init__(self, target, **flags):
        request = Request(target=str(target), **flags)
        self.target = cloudpickle.loads(cloudpickle.dumps(resolve(request)))
        self.signature = self.target.signature
        self.map = Isolated(self.target, request.rounding)

    @property
    def changes(self):
        """The notes on what the routine did to the floating-point environment."""
        return self.map.notes - set(self.target.notes)

    def bits(self, *columns):
        formats = self.signature.args
        args = [np.array(c, fmt.dtype) for c, fmt in zip(columns, formats, strict=True)]
        before = [array.tobytes() for array in args]
        results = [np.zeros(len(args[0]), fmt.dtype) for fmt in self.signature.results]
        self.map(0, args, results)
        assert [array.tobytes() for array in args] == before
        return results

    def __call__(self, *columns):
        """The values of the results: a list, or a list for each if there are several."""
        args = (f.encode(np.array(c)) for c, f in zip(columns, self.signature.args, strict=True))
        results = zip(self.bits(*args), self.signature.results, strict=True)
        values = [fmt.decode(result).tolist() for result, fmt in results]
        return values[0] if len(values) == 1 else values


@pytest.fixture
def load():
    return Loaded


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in a fresh working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write_file(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        return name

    return write_file


@pytest.fixture
def build_library(write):
    def build(name, text, *flags):
        source = write("library.c", text)
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, *flags, "-o", name], check=True)
        return name

    return build
