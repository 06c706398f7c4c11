"""Terminal summaries, pages, plots and tables, made from results alone.

jinja2, matplotlib and pandas load only when a page, a plot or a frame is made.
"""

from ulpcheck.report.index import IndexEntry, write_index
from ulpcheck.report.result_report import notebook_html, write_report
from ulpcheck.report.wording import Verdict

__all__ = [
    "IndexEntry",
    "Verdict",
    "notebook_html",
    "write_index",
    "write_report",
]
