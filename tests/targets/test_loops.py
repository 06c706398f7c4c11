"""The loop that calls machine code is kept in the cache, and needs no linker."""

import ctypes

import pytest

from ulpcheck.targets import loops

SOURCE = "define i32 @loop(i32 %x) {\n%y = mul i32 %x, FACTOR\nret i32 %y\n}"


def product(factor, x):
    address = loops.cached_loop.__wrapped__(SOURCE.replace("FACTOR", str(factor)))
    return ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_int32)(address)(x)


def test_a_second_run_needs_no_llvm(tmp_path, monkeypatch):
    monkeypatch.setenv("ULPCHECK_CACHE", str(tmp_path))
    assert (product(3, 7), product(5, 7)) == (21, 35)
    monkeypatch.setattr(loops, "_machine", None)
    assert (product(3, 2), product(5, 2)) == (6, 10)


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false", "true"])
def test_a_loop_runs_where_it_cannot_be_linked(compiler, tmp_path, monkeypatch):
    monkeypatch.setenv("ULPCHECK_CACHE", str(tmp_path))
    monkeypatch.setenv("CC", compiler)
    assert product(3, 7) == 21
