"""Seeded random programs must give the same bits on every backend."""

import os
import random

import pytest

FLOATS, INTEGERS = ("f16", "f32", "f64"), ("i32", "u32", "i64", "u64")
KINDS = FLOATS + INTEGERS
PROGRAMS = int(os.environ.get("ULPCHECK_RANDOM_PROGRAMS", "6"))


class Writer:
    """Writes a routine with a variable of each type. Nothing in it reads the sign of a NaN."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def operand(self, kind, depth):
        """An expression or a weak literal."""
        if self.random.random() < 0.7:
            return self.expression(kind, depth)
        literals = ("0.1", "-0.0", "3", "1e30", "2.0**-20") if kind in FLOATS else (0, 1, 7, 16, 40)
        return str(self.random.choice(literals))

    def expression(self, kind, depth):
        pick = self.random.choice
        if depth == 0:
            return f"v_{kind}"
        a, b = self.expression(kind, depth - 1), self.operand(kind, depth - 1)
        real, whole = (self.expression(pick(kinds), depth - 1) for kinds in (FLOATS, INTEGERS))
        symbol = pick("+-*/" if kind in FLOATS else [*"+-*%&|^", "//", "<<", ">>"])
        forms = [f"({a} {symbol} {b})"] * 3 + [f"({b} {symbol} {a})", f"(-{a})", f"abs({a})"]
        forms += [f"{kind}({pick(['min', 'max'])}({a}, {b}))", f"{kind}({whole})"]
        forms += [f"{kind}({a} if {self.condition(depth - 1)} else {b})"]
        if kind in FLOATS:
            name = pick(["sqrt", "floor", "ceil", "trunc", "rint", "round_away"])
            forms += [f"{name}({a})", f"fma({a}, {b}, v_{kind})", f"{kind}({real})"]
        else:
            forms += [f"(~{a})", f"to_{kind}({real})", f"{kind}({self.condition(depth - 1)})"]
        return pick(forms)

    def condition(self, depth):
        pick = self.random.choice
        kind, symbol = pick(KINDS), pick(["<", "<=", ">", ">=", "==", "!="])
        test = f"{self.expression(kind, depth)} {symbol} {self.operand(kind, depth)}"
        other = f"{pick(['isnan', 'isinf', 'isfinite'])}(v_{pick(FLOATS)})"
        chained = f"{test} <= v_{kind}"
        return pick([test, chained, f"({test} and {other})", f"(not {test} or {other})"])

    def block(self, depth, length, in_loop):
        lines = [line for _ in range(length) for line in self.statement(depth, in_loop)]
        return [f"    {line}" for line in lines]

    def statement(self, depth, in_loop):
        pick = self.random.choice
        kind, other = self.random.sample(KINDS, 2)
        form = pick(["set", "swap", "jump"] + ["if", "range", "tuple", "while"] * (depth > 0))
        if form == "swap":
            return [
                f"v_{kind}, v_{other} = {self.expression(kind, 1)}, {self.expression(other, 1)}"
            ]
        if form == "jump" and in_loop:
            return [f"if {self.condition(0)}:", f"    {pick(['break', 'continue'])}"]
        if form == "if":
            arms = [self.block(depth - 1, 1, in_loop) for _ in range(2)]
            return [f"if {self.condition(1)}:", *arms[0], "else:", *arms[1]]
        if form in ("range", "tuple"):
            items = "range(v_u32 & 3)" if form == "range" else f"(3, v_{kind} + 1)"
            head = [f"for i{depth}_{form}_{kind} in {items}:"]
            head += [f"    v_{kind} -= i{depth}_{form}_{kind}"]
            return head + self.block(depth - 1, 2, True)
        if form == "while":
            head = [f"n{depth} = 0", f"while n{depth} < 3 and {self.condition(0)}:"]
            return [*head, f"    n{depth} += 1", *self.block(depth - 1, 2, True)]
        return [f"v_{kind} {pick(['=', '+='])} {self.expression(kind, 3)}"]

    def routine(self):
        parameters = ", ".join(f"v_{kind}: {kind}" for kind in KINDS)
        head = f"def subject({parameters}) -> tuple[{', '.join(KINDS * 2)}]:"
        # These come first, while the variables still hold awkward values.
        early = f"    early = ({', '.join(self.expression(kind, 2) for kind in KINDS)})"
        last = f"    return (*early, {', '.join(f'v_{kind}' for kind in KINDS)})"
        return "\n".join(['@routine(function="any")', head, early, *self.block(2, 4, False), last])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_backends_agree(seed, load, agreed, awkward):
    source = Writer(seed).routine()
    print(source)
    columns = [awkward(kind, 300, [seed, i]) for i, kind in enumerate(KINDS)]
    results = agreed(load(source).subject, *columns)
    assert any(len(set(column.tolist())) > 10 for column in results)
