"""Reading ELF files, of any processor. A file of another kind, as on macOS, yields nothing."""

import io
import platform
import re
from typing import Any

_MAGIC = b"\x7fELF"
# By the header's e_machine, with the names that `uname -m` and qemu use.
_PROCESSORS = {
    3: "i386",
    8: "mips",
    21: "ppc64le",
    22: "s390x",
    40: "arm",
    62: "x86_64",
    183: "aarch64",
    243: "riscv64",
    258: "loongarch64",
}
# What the compiler calls of its own accord, and which computes nothing.
_SUPPORT = re.compile(r"__(cxa_|gxx_|gmon_|stack_chk|tls_|errno_|libc_|assert)|_ITM_|_Unwind_")


def parse(content: bytes) -> Any:
    from elftools.elf.elffile import ELFFile  # Slow to import, and `libm:` does without.

    return ELFFile(io.BytesIO(content)) if content.startswith(_MAGIC) else None


def foreign_processor(content: bytes) -> str | None:
    """The processor that a file is for, unless that is this one."""
    if not content.startswith(_MAGIC) or len(content) < 20:
        return None
    number = int.from_bytes(content[18:20], "big" if content[5] == 2 else "little")
    name = _PROCESSORS.get(number)
    return None if name == platform.machine() else name


def _dynamic_symbols(content: bytes) -> list[Any]:
    file = parse(content)
    table = file and file.get_section_by_name(".dynsym")
    return [symbol for symbol in table.iter_symbols() if symbol.name] if table else []


def imported_functions(content: bytes) -> list[str]:
    """Those that the file leaves to other libraries."""
    names = (s.name for s in _dynamic_symbols(content) if s["st_shndx"] == "SHN_UNDEF")
    return sorted(name for name in names if not _SUPPORT.match(name))


def exported_names(content: bytes) -> list[str]:
    return sorted(s.name for s in _dynamic_symbols(content) if s["st_shndx"] != "SHN_UNDEF")


def exported_functions(content: bytes) -> dict[str, int]:
    """From each name to its address. STT_LOOS is a function that the loader picks a version of."""
    defined = (s for s in _dynamic_symbols(content) if s["st_shndx"] != "SHN_UNDEF")
    functions = (s for s in defined if s["st_info"]["type"] in ("STT_FUNC", "STT_LOOS"))
    return dict(sorted((symbol.name, symbol["st_value"]) for symbol in functions))


def constant_strings(content: bytes) -> list[str]:
    """The strings among a file's constants that could be names of files."""
    file = parse(content)
    constants = file and file.get_section_by_name(".rodata")
    found = re.findall(rb"[ -~]{3,}(?=\0)", constants.data()) if constants else []
    return [text.decode() for text in set(found) if b"." in text or b"/" in text]
