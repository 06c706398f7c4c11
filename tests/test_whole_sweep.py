"""The README's first command, on all 2^32 inputs."""

import re
from pathlib import Path

import pytest

from ulpcheck.result import load_result

README = Path(__file__).parents[1] / "README.md"


@pytest.mark.slow
def test_sinf_gives_its_known_figures_and_the_summary_that_the_readme_shows(ulpcheck, tmp_path):
    done = ulpcheck("run", "sinf", "--exhaustive", "--no-report", "--jobs", "2")
    assert done.returncode == 0, done.stderr
    result = load_result(tmp_path / "reports/sinf")
    assert (result.count, result.unproved, result.undecided) == (2**32, 0, 0)
    assert (result.misrounded, result.max_steps) == (529_459_754, 3)
    assert 2.699 < result.max_ulp <= 2.7
    assert not any(result.mismatches.values())
    shown = re.findall(r"```text\n(ascend:sinf .*?)```", README.read_text("utf-8"), re.DOTALL)
    assert done.stdout.startswith(shown[0])
