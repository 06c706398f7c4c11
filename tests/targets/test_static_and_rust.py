"""Static libraries, and Rust source."""

import shutil
import subprocess

import pytest

from ulpcheck.errors import RunError, UsageError
from ulpcheck.targets import Request, offers

SIN = {"function": "sin", "format": "f32"}
needs_rustc = pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")

CRATE = """//! No function here has an attribute that ulpcheck needs.
#![no_std]
mod inner;
fn private(x: f32) -> f32 { inner::triple(x) }
pub extern "C" fn foreign(x: f32) -> f32 { -x }
fn pair<T: Copy>(x: T) -> (T, T) { (x, x) }
fn slices(x: &[f32], y: &mut [f32]) { y.copy_from_slice(x) }
fn bits(x: u16) -> u16 { x + 128 }
fn negative(x: f64) -> bool { x < 0.0 }
"""


@pytest.fixture
def build_archive(write):
    def build(text, *flags):
        subprocess.run(["cc", "-O2", "-c", *flags, write("a.c", text)], check=True)
        subprocess.run(["ar", "rcs", "a.a", "a.o"], check=True)
        return "a.a"

    return build


@pytest.mark.parametrize("flag", ["-fPIC", "-fno-pic", "-fvisibility=hidden"])
def test_an_archive_works_however_it_was_built(load, build_archive, flag):
    text = (
        "float t[] = {1, 2}; float erff(float); float expf(float x) { return t[(int)x] + erff(x); }"
    )
    routine = load(f"{build_archive(text, flag)}:expf")
    assert routine([0]) == [1]
    assert "`float expf(float)` was assumed" in routine.target.notes[0]
    assert "takes erff from" in routine.target.notes[1]


def test_an_archive_is_held_to_its_symbols_and_debug_information(load, write, build_archive):
    build_archive("double my_sin(double x) { return x; }", "-g")
    for target, message in [
        ("a.a:my_sin", "use --format f64"),
        ("a.a:my_sinn", "Did you mean my_sin"),
        ("a.a:sinf", "exports no sinf"),
        (f"{write('b.a', 'text')}:sinf", "is no static library"),
    ]:
        with pytest.raises(UsageError, match=message):
            load(target, **SIN)


@pytest.fixture
def crate(write):
    write("src/inner.rs", "pub fn triple(x: f32) -> f32 { 3.0 * x }")
    return write("src/lib.rs", CRATE)


@needs_rustc
@pytest.mark.parametrize(
    "symbol, flags, want",
    [
        ("private", {}, [6]),
        ("inner::triple", {"cflags": "--edition 2024"}, [6]),
        ("foreign", {}, [-2]),
        ("pair", {"function": "sincos"}, [[2], [2]]),
        ("slices", {"abi": "array"}, [2]),
        ("bits", {"format": "bf16"}, [4]),
        ("negative", {"function": "signbit", "format": "f64"}, [0]),
    ],
)
def test_rust_needs_no_attribute(load, crate, symbol, flags, want):
    routine = load(f"{crate}:{symbol}", **(SIN | flags))
    assert (routine([2]), routine.target.notes) == (want, ())


@needs_rustc
def test_rust_that_does_not_fit(load, write, crate):
    with pytest.raises(UsageError, match=r"needs `private: fn\(f64\) -> f64`"):
        load(f"{crate}:private", function="sin", format="f64")
    with pytest.raises(UsageError, match="cannot find function `absent`"):
        load(f"{crate}:absent", **SIN)
    with pytest.raises(UsageError, match="rounds to nearest"):
        load(f"{crate}:private", **SIN, rounding="up")
    with pytest.raises(RunError, match=r"(?s)b\.rs did not compile.*b\.rs:1"):
        load(f"{write('b.rs', 'fn f(x: f32) -> f32 { oops }')}:f", **SIN)


@needs_rustc
def test_rust_builds_alike_and_names_what_it_borrows(load, write):
    write("a.rs", "fn f(x: f32) -> f32 { x.sin() }")
    first, second = (load("a.rs:f", **SIN).target for _ in range(2))
    assert first.identity == second.identity
    assert "takes sinf from libm" in first.notes[0]


def test_a_missing_rustc_is_named(load, crate):
    with pytest.raises(UsageError, match="install Rust"):
        load(f"{crate}:private", **SIN, cc="no-rustc")


def test_a_crates_free_functions_are_listed(write):
    write("far.rs", "pub fn cosf(x: f32) -> f32 { x }")
    crate = write("lib.rs", """
        #[inline] pub fn expf(x: f32) -> f32 { x }
        fn first<'a>(x: &'a [f32; 2]) -> f32 { let _ = ('}', r#"fn erff( "} "#); x[0] }
        pub(crate) fn sqrtf(x: f32) -> f32 { fn tanf() {} x }
        impl Number { fn sinf(self) {} } // fn asinf() {
        pub mod near { pub fn logf(x: f32) -> f32 { x } }
        mod far;
    """)  # fmt: skip
    found = offers(Request(target=f"{crate}:"))
    names = [offer.target.removeprefix(f"{crate}:") for offer in found if offer.function]
    assert names == ["expf", "sqrtf", "near::logf", "far::cosf"]
