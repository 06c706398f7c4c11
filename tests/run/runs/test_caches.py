"""The state of the cache changes no figure."""

import json

import pytest

from ulpcheck.storage import CACHE_VARIABLE, cache_folder, cached_file, read_sealed

RUN = "numpy:exp", "--format=f32", "--range=1:1.5", "--samples=2000", "--jobs=1"


def test_unwritable_cache_is_done_without(monkeypatch, tmp_path):
    (tmp_path / "file").touch()  # Permissions would not stop root.
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "file" / "cache"))
    path = cached_file("things", "one", lambda: b"content")
    assert read_sealed(path) == b"content"
    assert not cache_folder("things").is_relative_to(tmp_path)


def test_entry_that_cannot_be_replaced_is_done_without(monkeypatch, tmp_path):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path))
    (tmp_path / "things" / "one").mkdir(parents=True)
    assert read_sealed(cached_file("things", "one", lambda: b"content")) == b"content"


@pytest.mark.slow
def test_two_runs_share_a_cache_and_mend_it(launch, measure, figures, monkeypatch, tmp_path):
    cache = tmp_path / "cache"
    monkeypatch.setenv(CACHE_VARIABLE, str(cache))
    both = [launch(*RUN, f"--out={name}") for name in "ab"]
    first, second = (figures(json.loads(command.communicate()[0])) for command in both)
    assert first == second
    assert first["complete"] and first["audited"]

    kernel = min(cache.glob("c/*"), key=lambda path: path.stat().st_size)
    whole = {path: path.read_bytes() for path in (kernel, *cache.glob("screens/*"))}
    assert len(whole) > 1
    for path, content in whole.items():
        path.write_bytes(content[:100] + bytes(100) + content[200:])
    assert figures(measure(*RUN)) == first
    assert {path: path.read_bytes() for path in whole} == whole
