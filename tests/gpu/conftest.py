import os
import shutil

import pytest
from gpu.emulator import emulate

from ulpcheck.errors import UsageError
from ulpcheck.language.cuda_build import gpu


@pytest.fixture(scope="session")
def cupy():
    """Skips a test, and says what is missing, where nothing can run on a GPU."""
    try:
        return gpu()
    except UsageError as error:
        pytest.skip(str(error).partition(". ")[0])


@pytest.fixture
def any_gpu(monkeypatch, tmp_path):
    """The GPU, or else an emulation of one."""
    try:
        gpu()
    except UsageError:
        if not shutil.which("g++"):
            pytest.skip("needs a GPU or g++")
        emulate(monkeypatch, tmp_path)


@pytest.fixture
def real_gpu_unless_asked(request):
    """For tests that are too many to emulate in every run. EMULATE_GPU=1 asks for that."""
    request.getfixturevalue("any_gpu" if os.environ.get("EMULATE_GPU") else "cupy")
