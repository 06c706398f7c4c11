"""A cached translation is used only for the kernel that it was made from."""

import numpy as np

from ulpcheck.language import array_map, f32, routine
from ulpcheck.language.backends import array_kernel
from ulpcheck.language.kernel_key import key_of
from ulpcheck.options.zones import ArgumentRange, Zone
from ulpcheck.routines import LIBRARIES, library

EXPF = library("ascend")["expf"]


def test_each_routine_and_setting_has_its_own_key():
    routines = {each for name in LIBRARIES for each in library(name).values()}
    keys = {key_of(array_kernel(each), {}) for each in routines}
    assert len(keys - {None}) == len(routines)
    assert key_of(array_kernel(EXPF), {}) in keys
    assert key_of(array_kernel(EXPF), {"hardware": "other"}) not in keys


def test_values_that_compare_equal_but_compile_apart_differ():
    values = (
        0,
        0.0,
        -0.0,
        False,
        np.float32(0),
        np.float64(0),
        (0,),
        np.zeros(1),
        np.zeros((1, 1)),
    )
    assert len({key_of(value) for value in values}) == len(values)


def test_each_zone_of_a_profile_has_its_own_key():
    spans = (ArgumentRange(low=8), ArgumentRange(high=8), ArgumentRange(low=8, magnitude=True))
    zones = [Zone("steps", limit, spans=(span,)) for limit in ("1", "2") for span in spans]
    assert len({key_of(zone) for zone in zones} - {None}) == len(zones)


def test_a_patched_constant_is_compiled(monkeypatch):
    def at_one():
        result = np.zeros(1, np.float32)
        array_map(exp2f, "c")([np.ones(1, np.float32)], [result])
        return result[0]

    exp2f = library("ascend")["exp2f"]
    names = exp2f.python.__globals__
    (constant,) = (name for name in exp2f.python.__code__.co_names if name.isupper())
    assert at_one() == 2
    monkeypatch.setitem(names, constant, names[constant] * 2)
    assert at_one() == 4


def test_a_users_routine_has_no_key():
    @routine(function="sqrt")
    def tangent(x: f32) -> f32:
        return 0.5 * x + 0.5

    assert key_of(array_kernel(tangent)) is None
