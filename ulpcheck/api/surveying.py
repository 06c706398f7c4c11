"""`ulpcheck.survey`: a survey from Python."""

import os
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ulpcheck.api.objects import format_name
from ulpcheck.errors import UsageError, unknown_name
from ulpcheck.float_environment import called_from_python
from ulpcheck.gate.conformance import standard_of
from ulpcheck.options import SURVEY_OPTIONS, read_options, readers, take
from ulpcheck.report.survey import flat_table
from ulpcheck.run.engine import Engine
from ulpcheck.run.execution import Execution
from ulpcheck.run.survey import completed, labelled, measure_cells, plan_cells

if TYPE_CHECKING:
    import pandas as pd


@called_from_python()
def survey(*sources: Any, function: Any = (), format: Any = (), **options: Any) -> "pd.DataFrame":
    """Measure every routine of each source, and give a frame with a row for each cell.

    A source is text, as `ulpcheck survey` takes it, a path or a module. `function` and `format`
    are one name or a list, and the other keywords are that command's flags. A routine that crashes
    or hangs raises nothing: its row has the `status` "failed". No file is written.
    """
    for name in options.keys() - SURVEY_OPTIONS:
        advice = "The keywords are the flags of `ulpcheck survey`, apart from those for output."
        raise unknown_name("keyword", name, ("function", "format", *SURVEY_OPTIONS), advice)
    texts = [_text_of(source) for given in sources for source in readers.items(given)]
    if not texts:
        raise UsageError('a survey needs a source, such as "libm" or "numpy"')
    functions = readers.texts(function or ())
    formats = readers.texts(
        [format_name(each) for each in readers.items(format) if each is not None]
    )
    values = read_options(options)
    standard = standard_of(values.get("profile"))
    with Engine(take(Execution, values)) as engine:
        cells = plan_cells(engine, labelled(texts), functions, formats, values)
        return flat_table(completed(cells, measure_cells(engine, cells, standard)), None).to_frame()


def _text_of(source: object) -> str:
    if isinstance(source, ModuleType):
        return source.__name__
    if not isinstance(source, str | os.PathLike):
        raise UsageError(f'{source!r} is no source; give a module, a path, or text such as "libm"')
    return os.fsdecode(source)
