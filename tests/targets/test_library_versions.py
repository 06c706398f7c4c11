"""The versions that a result records for shared libraries."""

import platform

import pytest

from ulpcheck.float_environment import LIBM
from ulpcheck.loader import file_holding, symbol_address
from ulpcheck.targets.libraries import library_versions


@pytest.mark.parametrize("name", ["libc.so", "libm.so.6", "libmvec.so.1"])
def test_another_c_library_is_not_given_the_version_of_this_one(tmp_path, name):
    (tmp_path / name).write_text("another build")
    [(library, version)] = library_versions([tmp_path / name]).items()
    assert library == name.partition(".")[0] and version.startswith("hash ")


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_the_systems_c_library_has_its_version():
    file = file_holding(symbol_address(LIBM, "expf"))
    assert library_versions([file]) == dict([platform.libc_ver()])
