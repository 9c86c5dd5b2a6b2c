"""A study's results as one Excel workbook, in which text stays text."""

import re
from collections.abc import Mapping
from math import isfinite

import pandas as pd
import xlsxwriter

from donorwise.config.study import Study
from donorwise.enrichment.terms import SIGNIFICANT
from donorwise.files import atomic, read_table
from donorwise.layout import StudyFiles

MOST_ROWS = 60_000  # of genes, in all; the primary method gets half if there are others
_MOST_LETTERS = 32_767  # in a cell


def write_workbook(files: StudyFiles, study: Study) -> None:
    sheets: dict[str, tuple[pd.DataFrame, str, str]] = {}
    others = len(study.methods) - 1
    for name in study.comparisons:
        for number, method in enumerate(study.methods):
            table = read_table(files.de(name, method))
            tested = table[table["status"] == "ok"].sort_values("neg_log10_p", ascending=False, kind="stable")
            share = (0.5 / others if number else 0.5 if others else 1) / len(study.comparisons)
            shown = tested[: int(share * MOST_ROWS)].sort_values("cell_type", kind="stable")
            what = (
                "the tested genes"
                if len(shown) == len(tested)
                else f"the {len(shown):,} surest of {len(tested):,} tests"
            )
            sheets[_title(method, name, sheets)] = shown, what, files.de(name, method)
        paths = {"enrichment": files.enrichment(name, study.methods[0])}
        paths |= {"gsea": files.ranked_enrichment(name)} if study.enrichment.ranked else {}
        for kind, path in paths.items():
            terms = read_table(path)
            sheets[_title(kind, name, sheets)] = (
                terms[terms["padj"] < SIGNIFICANT][:MOST_ROWS],
                "the significant gene sets",
                path,
            )
        sheets[_title("design", name, sheets)] = read_table(files.design(name)), "the samples", files.design(name)
    about = pd.DataFrame(
        {"sheet": title, "holds": what, "all rows are in": path.removeprefix(files.path(""))}
        for title, (_, what, path) in sheets.items()
    )
    with (
        atomic(files.workbook) as scratch,
        xlsxwriter.Workbook(scratch, {"constant_memory": True, "tmpdir": scratch.parent}) as book,
    ):
        for title, table in ({"about": about} | {title: own[0] for title, own in sheets.items()}).items():
            _write_sheet(book, title, table)


def _title(kind: str, comparison: str, taken: Mapping[str, object]) -> str:
    """Excel allows 31 letters, and no two names that differ only in case."""
    title = re.sub(r"[\[\]:*?/\\']", "_", f"{kind} {comparison}")[:31]
    return f"{title[:26]} {len(taken) + 1}" if title.casefold() in map(str.casefold, taken) else title


def _write_sheet(book: xlsxwriter.Workbook, title: str, table: pd.DataFrame) -> None:
    sheet, text = book.add_worksheet(title), book.add_format({"num_format": "@"})
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
    sheet.set_column(0, table.shape[1] - 1, 45 if title == "about" else 15)
    for place, name in enumerate(table):
        sheet.write_string(0, place, name, book.add_format({"bold": True}))
    for line, row in enumerate(table.itertuples(index=False, name=None), start=1):
        for place, value in enumerate(row):
            if isinstance(value, str):  # never a formula, a link or a date
                sheet.write_string(line, place, value[:_MOST_LETTERS], text)
            elif isinstance(value, bool):
                sheet.write_boolean(line, place, value)
            elif isfinite(value):
                sheet.write_number(line, place, value)
