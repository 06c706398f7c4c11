"""`FILE.rs:SYMBOL`: a function in Rust source, which needs no attribute and need not be `pub`."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ulpcheck.errors import UsageError
from ulpcheck.formats import F32, F64, Format
from ulpcheck.language.compilers import require_compiler, split_words
from ulpcheck.targets import abi
from ulpcheck.targets.building import compile_error
from ulpcheck.targets.calling import Convention
from ulpcheck.targets.linked import linked_target
from ulpcheck.targets.model import Request, Target
from ulpcheck.targets.offering import Offer
from ulpcheck.targets.predicates import PREDICATES
from ulpcheck.targets.prototypes import ENTRY
from ulpcheck.targets.symbols import of_symbols
from ulpcheck.user_code import Source

# As `cargo build --release` has it. A later flag of the user's wins.
_FLAGS = ("--crate-type=cdylib", "--crate-name=routine", "-Copt-level=3", "--cap-lints=allow")
_EDITION = "--edition=2021"
_RUNTIME = ("libc.", "libgcc", "ld-")  # Every Rust library calls much of these, for no result.

# std is named so that a `no_std` crate gets a panic handler. A panic aborts at `extern "C"`.
_ENTRY = """
extern crate std as ulpcheck_std;
unsafe extern "C" fn ulpcheck_call({parameters}) {{ unsafe {{
    {body}
}} }}
#[unsafe(no_mangle)]
pub extern "C" fn {entry}() -> *const () {{ ulpcheck_call as *const () }}
"""

_NOT_CODE = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|\bb?r(#*)"[\s\S]*?"\1|"(?:\\[\s\S]|[^"\\])*"|'(?:\\.[^']*|[^'\\])'"""
)
_ITEM = re.compile(r"\bfn\s+(?P<function>\w+)|\bmod\s+(?P<module>\w+)\s*[{;]|[{}]")


def resolve(request: Request) -> Target:
    path, symbol = abi.split_symbol(request.target)
    text = Source.read(Path(path)).text
    compiler = require_compiler("rust", request.cc)
    if request.rounding != "nearest":
        raise UsageError("Rust always rounds to nearest; leave out --rounding")
    function, asked = abi.settle_call(request, symbol, typed=True)
    # All results leave through pointers, and 16-bit floats are held in integers.
    bits = asked.as_bits or asked.with_bits(16).as_bits
    convention = Convention(asked.signature, returns_first=False, as_bits=bits, array=asked.array)
    flags = split_words("--cflags", request.cflags)
    edition = [] if any(flag.startswith("--edition") for flag in flags) else [_EDITION]
    command = [*compiler, *_FLAGS, *edition, *flags]
    prototype, entry = _entry(symbol, convention, function in PREDICATES)
    content, message = _compile(command, Path(path), text + entry.encode())
    if content is None:
        alone, reason = _compile(command, Path(path), text + b"\nextern crate std as ulpcheck_std;")
        if alone is None:
            raise compile_error(path, reason)
        raise _misfit(path, symbol, f"{function} in {convention.signature}", prototype, message)
    version = subprocess.run([*compiler, "--version"], capture_output=True, text=True).stdout
    versions = {"compiler": version.strip()}
    return linked_target(request, function, convention, content, versions, runtime=_RUNTIME)


def _type(fmt: Format, convention: Convention) -> str:
    if fmt in (F32, F64) and convention.is_float(fmt):
        return fmt.name
    return f"{'i' if getattr(fmt, 'signed', False) else 'u'}{8 * fmt.dtype.itemsize}"


def _entry(symbol: str, convention: Convention, is_predicate: bool) -> tuple[str, str]:
    """The type that the symbol must have, and the code that calls it by C's convention."""
    kinds = [_type(fmt, convention) for fmt in convention.formats]
    arity = len(convention.signature.args)
    names = [f"ulpcheck_{n}" for n in range(len(kinds))]
    parameters = [
        f"{name}: {'*mut ' * (convention.array or n >= arity)}{kind}"
        for n, (name, kind) in enumerate(zip(names, kinds, strict=True))
    ]
    if convention.array:
        slices = (f"&{'mut ' * (n >= arity)}[{kind}]" for n, kind in enumerate(kinds))
        prototype = f"fn({', '.join(slices)})"
        values = (f"ulpcheck_std::slice::from_raw_parts_mut({name}, count)" for name in names)
        parameters.append("count: usize")
        body = f"let () = {symbol}({', '.join(values)});"
    else:
        results = ["bool"] if is_predicate else kinds[arity:]
        returned = results[0] if len(results) == 1 else f"({', '.join(results)})"
        prototype = f"fn({', '.join(kinds[:arity])}) -> {returned}"
        places = ", ".join(f"*{name}" for name in names[arity:])
        body = f"let ulpcheck_result: {returned} = {symbol}({', '.join(names[:arity])});"
        body += f"({places}) = ulpcheck_result{' as _' * is_predicate};"
    return prototype, _ENTRY.format(parameters=", ".join(parameters), body=body, entry=ENTRY)


def _compile(command: list[str], path: Path, text: bytes) -> tuple[bytes | None, str]:
    """The text comes on stdin in the file's folder, so that `mod` finds its files."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "target.so")
        whole = [*command, "-", "-o", str(output)]
        built = subprocess.run(whole, input=text, cwd=path.parent, capture_output=True)
        message = built.stderr.decode(errors="replace").replace("<anon>", str(path))
        return (None if built.returncode else output.read_bytes()), message


def _misfit(path: str, symbol: str, purpose: str, prototype: str, message: str) -> UsageError:
    reason = next((line for line in message.splitlines() if line.startswith("error")), message)
    return UsageError(
        f"{purpose} needs `{symbol}: {prototype}`, which the top level of {path} cannot call "
        f"({reason}); check the name, --function, --format and --abi. Write a function in a "
        "module as MODULE::NAME."
    )


def offers(request: Request) -> Iterator[Offer]:
    path = Path(request.target.removesuffix(":"))
    return of_symbols(request.target, list(dict.fromkeys(_functions(path, path.parent, ()))))


def _functions(file: Path, root: Path, home: tuple[str, ...]) -> Iterator[str]:
    """The paths of the free functions of the module `home`, which is in `file`, and of its own."""
    scopes: list[str | None] = [*home]  # None for any braces but a module's.
    text = Source.read(file).text.decode(errors="replace")
    for item in _ITEM.finditer(_NOT_CODE.sub(" ", text)):
        if item[0] == "}":
            scopes = scopes[:-1]
        elif item[0].endswith("{"):
            scopes.append(item["module"])
        elif None not in scopes:
            names = (*filter(None, scopes), item["function"] or item["module"])
            if item["function"]:
                yield "::".join(names)
                continue
            folder = root.joinpath(*names)
            for inner in filter(Path.is_file, (folder.with_suffix(".rs"), folder / "mod.rs")):
                yield from _functions(inner, root, names)
