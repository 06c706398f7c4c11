"""A cached screen is never stale, and a wrong one never gives a figure."""

import io
import os

import numpy as np

from trust.__main__ import formats_of
from trust.truth import true_results
from ulpcheck.functions import Definition, Function, all_functions, resolve_signature
from ulpcheck.screen.pieces import TERMS
from ulpcheck.screen.sources import source_files
from ulpcheck.storage import CACHE_VARIABLE, cache_folder, read_sealed, write_sealed

RUN = ("libm:expf", "--range", "1:1.01", "--exhaustive", "--jobs", "1")


def test_a_table_depends_on_what_its_family_imports():
    def names(function):
        return {file.name for file in source_files(function)}

    gelu = names(all_functions()["gelu"])
    assert {"activations.py", "error_functions.py", "exponential.py", "unary.py"} <= gelu
    assert {"fit.py", "enclosure.py", "taylor.py", "pieces.py", "rounding.py"} <= gelu
    assert "bessel_values.py" not in gelu
    assert gelu | {"bessel_values.py"} <= names(Function("gelu", "f:f", (Definition(abs),)))


def test_a_damaged_table_is_refitted_and_a_wrong_one_stops_the_run(measure, ulpcheck, tmp_path):
    cache = tmp_path / "cache"
    (cache / "screens").mkdir(parents=True)
    for section in cache_folder("").iterdir():  # Compiled code is shared with the other tests.
        if section.name != "screens":
            (cache / section.name).symlink_to(section)
    env = os.environ | {CACHE_VARIABLE: str(cache)}
    first = measure(*RUN, env=env)
    (table,) = (cache / "screens").iterdir()
    sound = table.read_bytes()

    table.write_bytes(sound[:-60] + bytes([sound[-60] ^ 1]) + sound[-59:])
    assert measure(*RUN, env=env)["worst"] == first["worst"]
    assert table.read_bytes() == sound

    stream, wrong = io.BytesIO(read_sealed(table)), io.BytesIO()
    starts, rows = np.load(stream), np.load(stream)
    rows[:, TERMS] *= 1 + 2.0**-40  # 2^-16 ULP, which few verdicts would show.
    np.save(wrong, starts)
    np.save(wrong, rows)
    write_sealed(table, wrong.getvalue())
    done = ulpcheck("run", *RUN, "--no-report", env=env)
    assert done.returncode == 3 and "the audit failed" in done.stderr


def test_every_function_has_an_independent_judge():
    for name, function in all_functions().items():
        signature = resolve_signature(function, next(formats_of(function)))
        ones = [fmt.value(1) for fmt in signature.args]
        assert len(true_results(name, signature, ones)) == len(signature.results)
