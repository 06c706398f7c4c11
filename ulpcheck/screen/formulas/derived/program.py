"""The operations and branches that tracing records, and their text in the routine language."""

import importlib
import linecache
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ulpcheck.balls.working import NoBall
from ulpcheck.language import f64, helper
from ulpcheck.screen.formulas import estimate
from ulpcheck.screen.formulas.model import Kernel
from ulpcheck.storage import fingerprint

_MOST_STEPS = 600  # Operations and branches. More would take too long to compile.
_DEEPEST = 40  # Branches within branches.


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
    def __init__(self, is_integer: Sequence[bool], passes_nan_on: bool) -> None:
        self.is_integer, self.passes_nan_on = is_integer, passes_nan_on
        self.arguments = [f"a{at}" for at in range(len(is_integer))]
        self.root, self.steps = _Block(), 0
        self._constants: dict[str, tuple[str, Any]] = {}
        self.modules = {"arithmetic", "elementary"}

    def constant(self, value: Any) -> str:
        return self._constants.setdefault(repr(value), (f"c{len(self._constants)}", value))[0]

    def paths(self) -> Iterator["Path"]:
        """One after another, until no branch is left. Each must be finished before the next."""
        while not self.root.is_done:
            yield Path(self)

    def step(self) -> None:
        self.steps += 1
        if self.steps > _MOST_STEPS:
            raise NoBall("too many operations or branches")

    def text(self) -> str:
        """Zeros and infinities are left to the exact judge, since special values may apply."""
        places = list(enumerate(self.is_integer))
        floats = [f"x{at}" for at, is_integer in places if not is_integer]
        parameters = ", ".join(f"x{at}: {'Any' if whole else 'f64'}" for at, whole in places)
        lines = []
        if self.passes_nan_on:
            lines += [
                f"if {' or '.join(f'{x} != {x}' for x in floats) or False}:",
                "    return not_a_number()",
            ]
        for at, is_integer in places:
            kind = "of_integer" if is_integer else "of_double"
            lines += _checked(f"a{at}", f"arithmetic.{kind}(x{at})")
        body = "".join(f"    {line}\n" for line in (*lines, *self.root.text()))
        return f"def derived({parameters}) -> Estimate:\n{body}"

    def kernel(self) -> Kernel:
        text = self.text()
        file = f"<screen {fingerprint(text)}>"
        linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
        names = {name: importlib.import_module(f"{__package__}.{name}") for name in self.modules}
        scope = {**vars(estimate), **names, **dict(self._constants.values())}
        scope |= {"__name__": __name__, "f64": f64, "Any": Any}
        exec(compile(text, file, "exec"), scope)
        return helper(scope["derived"])


def _checked(name: str, call: str) -> list[str]:
    return [f"{name} = {call}", f"if arithmetic.is_unknown({name}):", "    return unknown()"]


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
                block.lines += _checked(self._values[call], call)
        return self._values[call]

    def holds(self, value: str, relation: str) -> bool:
        """Whether a real number stands so to zero, on this path."""
        test, block = f"if {value}[0] {relation} 0:", self._blocks[-1]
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
