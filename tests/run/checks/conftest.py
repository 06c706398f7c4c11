"""Running the checks in this process, without judging the results' errors."""

from functools import partial

import pytest

from ulpcheck.functions import Context
from ulpcheck.judge.tallying.tally import Tally
from ulpcheck.options import Flags, Limits
from ulpcheck.run.checks import Checks, refuse_unsuitable
from ulpcheck.run.job import Job
from ulpcheck.run.planning import inputs_of, rules_of
from ulpcheck.run.watched import Watched
from ulpcheck.screen.tables import prepare_screens
from ulpcheck.targets import Request, function_named, resolve


def run_check(name, target, *, screened=False, apart=False, **flags):
    """What one check finds. With `apart`, each block goes to a worker of its own, last first."""
    routine = None if isinstance(target, str) else target
    if "range" in flags:
        flags["range"] = tuple(flags["range"].split())
    flags = Flags(target=target if routine is None else "routine", check=(name,), **flags)
    resolved = resolve(Request.of(flags, routine))
    function = function_named(resolved.function)
    inputs, screens = inputs_of(flags, resolved, function), None
    if screened:
        context = Context(resolved.signature, flags.rounding)
        find = partial(function_named, resolved.function)
        screens = prepare_screens(find, context, inputs.ranges[0])
    job = Job(resolved, inputs, rules_of(flags, Limits()), screens, flags.check)
    refuse_unsuitable(job, function)

    call, whole = Watched(resolved, flags.rounding), Tally([])
    blocks = range(job.blocks)
    for task in [[block] for block in reversed(blocks)] if apart else [blocks]:
        checks, tally = Checks(job, function, call), Tally([])
        for block in task:
            span = job.span(range(block, block + 1))
            args = inputs.block(span.start, span.stop)
            got = [args[0].astype(fmt.dtype) for fmt in job.signature.results]
            call(span.start, args, got)
            checks.inspect(span.start, args, got, tally)
        whole.merge(tally)
    return whole.checks[name]


@pytest.fixture
def check(tmp_path, monkeypatch):
    """`run_check` in a fresh folder. `rows` lists the inputs."""
    monkeypatch.chdir(tmp_path)

    def run(name, target, rows=None, **flags):
        if rows is not None:
            (tmp_path / "inputs.txt").write_text("\n".join(rows.split()))
            flags["inputs"] = "inputs.txt"
        return run_check(name, target, **flags)

    return run
