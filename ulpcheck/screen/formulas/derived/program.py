"""The operations and branches that tracing records, and their text in the routine language."""

import importlib
import linecache
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ulpcheck.balls.working import NoBall
from ulpcheck.language import f64, helper, signbit
from ulpcheck.screen.formulas import estimate
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.storage import fingerprint

_MOST_STEPS = 600  # Operations and branches. More would take too long to compile.
_DEEPEST = 40  # Branches within branches.
_OPERATION = re.compile(r"\b(?:arithmetic|elementary|circular)\.(\w+)")


@dataclass
class _Block:
    """Statements, and then either a branch or a return."""

    lines: list[str] = field(default_factory=list)
    branches: dict[bool, "_Block"] = field(default_factory=dict)
    ending: str = ""
    is_done: bool = False  # Whether every path through it has been traced.

    def text(self) -> Iterator[str]:
        yield from self.lines
        yield self.ending
        if self.branches:
            yield from (f"    {line}" for line in self.branches[True].text())
            yield from self.branches[False].text()


class Program:
    def __init__(self, is_integer: Sequence[bool], passes_nan_on: bool, sees_all: bool) -> None:
        self.is_integer, self.passes_nan_on, self.sees_all = is_integer, passes_nan_on, sees_all
        self.arguments = [f"{'x' if sees_all else 'a'}{at}" for at in range(len(is_integer))]
        self.root, self.steps = _Block(), 0
        self._constants: dict[str, tuple[str, Any]] = {}
        self.modules = {"arithmetic", "elementary"}

    def constant(self, value: Any) -> str:
        return self._constants.setdefault(repr(value), (f"c{len(self._constants)}", value))[0]

    def value_of(self, name: str) -> Any:
        """That of a constant, or None."""
        return next((value for own, value in self._constants.values() if own == name), None)

    def paths(self) -> Iterator["Path"]:
        """One after another, until no branch is left. Each must be finished before the next."""
        while not self.root.is_done:
            yield Path(self)

    def step(self) -> None:
        self.steps += 1
        if self.steps > _MOST_STEPS:
            raise NoBall("too many operations or branches")

    def _lines(self) -> list[str]:
        """Unless the definition sees them, zeros and infinities are left to the exact judge."""
        places = list(enumerate(self.is_integer))
        floats = [f"x{at}" for at, is_integer in places if not is_integer]
        lines = []
        if self.passes_nan_on:
            lines += [
                f"if {' or '.join(f'{x} != {x}' for x in floats) or False}:",
                "    return not_a_number()",
            ]
        for at, is_integer in () if self.sees_all else places:
            kind = "of_integer" if is_integer else "of_double"
            lines.append(f"a{at} = arithmetic.{kind}(x{at})")
        return [*lines, *self.root.text()]

    def _helper(self, lines: Iterable[str], names: dict[str, Any]) -> Kernel:
        kinds = ("Any" if whole else "f64" for whole in self.is_integer)
        parameters = ", ".join(f"x{at}: {kind}" for at, kind in enumerate(kinds))
        text = f"def derived({parameters}) -> Estimate:\n" + "".join(f"    {x}\n" for x in lines)
        file = f"<screen {fingerprint(text)}>"
        linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
        scope = {**vars(estimate), **names}
        scope |= {"__name__": __name__, "f64": f64, "signbit": signbit, "Any": Any}
        exec(compile(text, file, "exec"), scope)
        return helper(scope["derived"])

    def kernel(self, tries_quick: bool) -> Kernel:
        lines, constants = self._lines(), dict(self._constants.values())
        modules = {name: importlib.import_module(f"{__package__}.{name}") for name in self.modules}
        careful = self._helper(_carefully(lines), modules | constants)
        if not tries_quick:
            return careful
        quick = importlib.import_module(f"{__package__}.quick")
        names = {k: quick.constant(v) if isinstance(v, tuple) else v for k, v in constants.items()}
        first = self._helper(_quickly(lines), names | {"quick": quick})
        given = ", ".join(f"x{at}" for at in range(len(self.is_integer)))
        body = f"e = first({given})", f"return e if quick.is_telling(e) else careful({given})"
        return self._helper(body, {"first": first, "careful": careful, "quick": quick})


def _unless(line: str, condition: str) -> list[str]:
    indent = line[: len(line) - len(line.lstrip())]
    return [f"{indent}if {condition}:", f"{indent}    return unknown()"]


def _carefully(lines: list[str]) -> Iterator[str]:
    """No operation is given an unknown number."""
    for line in lines:
        yield line
        if assigned := re.match(r" *(\w+) = ", line):
            yield from _unless(line, f"arithmetic.is_unknown({assigned[1]})")


def _quickly(lines: list[str]) -> Iterator[str]:
    """A radius carries any doubt to the end, so a number is checked only where its sign is read."""
    for line in lines:
        for name in re.findall(r"\b([avc]\d+)\[0\]", line):
            yield from _unless(line, f"not quick.is_signed({name})")
        yield _OPERATION.sub(r"quick.\1", line)


class Path:
    """One run of the definition. It follows recorded blocks until it reaches a new one."""

    def __init__(self, program: Program) -> None:
        self.program, self._blocks = program, [program.root]
        self._values: dict[str, str] = {}
        self._outcomes: dict[str, bool] = {}

    def apply(self, operation: str, *operands: str) -> str:
        """The name of the result. The same operation on the same operands is done once."""
        call, block = f"{operation}({', '.join(operands)})", self._blocks[-1]
        if call not in self._values:
            self._values[call] = f"v{len(self._values)}"
            if not block.ending:
                self.program.step()
                self.program.modules.add(operation.partition(".")[0])
                block.lines.append(f"{self._values[call]} = {call}")
        return self._values[call]

    def holds(self, value: str, relation: str) -> bool:
        """Whether a real number stands so to zero, on this path."""
        return self.decide(f"{value}[0] {relation} 0")

    def assume(self, value: str, relation: str, outcome: bool) -> None:
        """Note what `holds` need not ask, so that no branch is traced which is never taken."""
        self._outcomes[f"if {value}[0] {relation} 0:"] = outcome

    def decide(self, condition: str) -> bool:
        test, block = f"if {condition}:", self._blocks[-1]
        if test not in self._outcomes:
            if not block.ending:
                self.program.step()
                block.ending, block.branches = test, {True: _Block(), False: _Block()}
            if block.ending != test or len(self._blocks) > _DEEPEST:
                raise NoBall("a loop on a comparison, or a text that does not repeat itself")
            self._outcomes[test] = not block.branches[True].is_done
            self._blocks.append(block.branches[self._outcomes[test]])
        return self._outcomes[test]

    def finish(self, estimate: str) -> None:
        if self._blocks[-1].ending:
            raise NoBall("a text that does not repeat itself")
        self._blocks[-1].ending = f"return {estimate}"
        for block in reversed(self._blocks):
            block.is_done = all(branch.is_done for branch in block.branches.values())
