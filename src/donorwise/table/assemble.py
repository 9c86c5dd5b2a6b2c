"""Running a method on each cell type, and laying out its results."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from donorwise.design.checks import check_design, nothing_testable
from donorwise.design.design import Design
from donorwise.errors import Untestable
from donorwise.methods.options import Options
from donorwise.methods.pseudobulk import require_other_genes
from donorwise.methods.registry import Method
from donorwise.notes import note, notes_about
from donorwise.progress import progress
from donorwise.solvers.adjust import adjust
from donorwise.solvers.threads import serial_blas
from donorwise.sums.sums import Sums

COLUMNS = [
    *("gene", "cell_type", "log2fc", "se", "stat", "df", "pvalue", "neg_log10_p", "padj", "padj_global"),
    *("mean_test", "mean_reference", "detected_test", "detected_reference", "is_de", "status", "flag", "symbol"),
]
_EFFECTS = {"log2fc", "se", "log2fc_shrunk", "ci_low", "ci_high"}


def result_table(
    cell_types: Iterable[tuple[Design, Sums]],
    genes: pd.DataFrame,
    method: Method,
    options: Options,
    *,
    seed: int = 0,
    must_test: bool = True,
    n_cell_types: int | None = None,
) -> pd.DataFrame:
    """One row for each of QC's `genes` in each cell type; no gene is called yet.

    With `must_test`, it is an error if the method can test no cell type.
    """
    passed_qc = (genes["removed"] == "").to_numpy()
    if not method.respects_donors:
        note(f"{method.name} treats cells as replicates, so its p-values are too small wherever donors differ.")
    parts, problems = [], []
    for design, sums in progress(cell_types, f"Fitting {method.name}", n_cell_types):
        with notes_about(design.cell_type):
            fit = partial(_rows, method=method, options=options, passed_qc=passed_qc, seed=seed)
            rows, problem = _any_difference(fit, sums, design, method) if design.is_omnibus else fit(sums, design)
        problems += [(design, problem)] if problem else []
        parts.append(rows.assign(gene=genes["gene"], symbol=genes["symbol"], cell_type=design.cell_type))
    if must_test and len(problems) == len(parts):
        raise nothing_testable(problems)
    table = pd.concat(parts, ignore_index=True)
    table["padj_global"] = adjust(table["pvalue"].to_numpy(), method.adjustment)
    table["is_de"] = False
    return table[COLUMNS + [name for name in table if name not in COLUMNS]]


def _rows(
    sums: Sums, design: Design, method: Method, options: Options, passed_qc: np.ndarray, seed: int
) -> tuple[pd.DataFrame, Untestable | None]:
    try:
        columns, problem = fit_cell_type(sums, design, method, options, passed_qc, seed), None
    except Untestable as reason:
        note(f"not tested, because {reason}")
        columns, problem = _untested(np.full(len(passed_qc), reason.status, dtype=object)), reason
    return pd.DataFrame(columns | _describe(sums, design, columns["flag"])), problem


def _any_difference(
    fit: Callable[[Sums, Design], tuple[pd.DataFrame, Untestable | None]], sums: Sums, design: Design, method: Method
) -> tuple[pd.DataFrame, Untestable | None]:
    """Simes's test over all pairs of levels. The rest of a gene's row is that of its surest pair."""
    found = {}
    for name, samples, pair in design.contrasts():
        with notes_about(name):
            found[name] = fit(sums.take_samples(samples, design.cell_sample), pair)
    if not found:
        return fit(sums, design)
    tables = [rows.assign(contrast=name) for name, (rows, _) in found.items()]
    evidence = np.array([rows["neg_log10_p"] for rows in tables])
    surest, n_tests = np.nan_to_num(evidence, nan=-1).argmax(axis=0), np.maximum(np.isfinite(evidence).sum(axis=0), 1)
    rows = pd.concat([own[surest == number] for number, own in enumerate(tables)]).sort_index()
    ranks = np.arange(1, len(tables) + 1)[:, None]
    rows["neg_log10_p"] = np.maximum(np.fmax.reduce(np.log10(ranks / n_tests) - np.sort(-evidence, axis=0)), 0)
    rows["pvalue"] = 10 ** -rows["neg_log10_p"]
    rows["padj"] = adjust(rows["pvalue"].to_numpy(), method.adjustment)
    problems = [problem for _, problem in found.values()]
    # What holds for one pair chosen beforehand does not hold for the surest.
    rows = rows.drop(columns=["ci_low", "ci_high", "lfsr", "pvalue_threshold", "padj_threshold"], errors="ignore")
    return rows, None if None in problems else problems[0]


def fit_cell_type(
    sums: Sums, design: Design, method: Method, options: Options, passed_qc: np.ndarray | bool = True, seed: int = 0
) -> dict[str, np.ndarray]:
    """The columns that depend on the method."""
    check_design(design)
    if design.has_terms and not method.takes_terms:
        raise Untestable("unsupported_design", f"{method.name} compares two groups alone. Use the default method.")
    status = np.where(passed_qc, gene_status(sums, design, options), "failed_qc").astype(object)
    columns = _untested(status)
    tested = np.flatnonzero(status == "ok")
    if len(tested) == 0:
        note("no gene is detected often enough to test; see the option `min_detection`.")
        return columns
    if options.divides_by_library and not design.library_is_given:
        require_other_genes(sums.total[tested], design.library)
    if options.reads is None and not design.has_cell_covariates:
        sums = replace(sums, counts=None)
    with serial_blas():
        fit = method.fit(sums.take(tested), design, options, *[np.random.default_rng(seed)] * method.is_random)
    valid = np.isfinite(fit.log_p) & np.isfinite(fit.log2fc)
    status[tested] = np.where(valid, "ok", fit.failure)
    log_p = np.minimum(fit.log_p, 0)
    found = {"log2fc": fit.log2fc, "se": fit.se, "stat": fit.stat, "df": np.where(np.isinf(fit.df), np.nan, fit.df)}
    found |= {
        "pvalue": np.exp(log_p) if fit.pvalue is None else fit.pvalue,
        "neg_log10_p": np.abs(log_p) / np.log(10),
    } | fit.extra
    for name, values in found.items():
        columns.setdefault(name, np.full(len(status), np.nan))[tested] = np.where(valid, values, np.nan)
    for name in _EFFECTS & columns.keys():
        columns[name] /= design.effect_unit
    for name, applies in (fit.flags | {"cells_as_replicates": valid & (not method.respects_donors)}).items():
        columns["flag"][tested[applies & valid]] += f" {name}"
    return columns | {"padj": adjust(columns["pvalue"], method.adjustment)}


def _untested(status: np.ndarray) -> dict[str, np.ndarray]:
    numbers = ("log2fc", "se", "stat", "df", "pvalue", "neg_log10_p", "padj")
    return {name: np.full(len(status), np.nan) for name in numbers} | {
        "status": status,
        "flag": np.full(len(status), "", dtype=object),
    }


def gene_status(sums: Sums, design: Design, options: Options) -> np.ndarray:
    """`ok`, or why a gene is not worth a test. It is blind to the groups, so it can't bias one."""
    n_cells, detected = len(design.cell_row), sums.detected.sum(axis=1)
    enough = np.inf if options.enough_cells is None else options.enough_cells
    rare = detected <= min(options.min_detection * n_cells, enough)
    constant = n_cells * sums.squares.sum(axis=1) == sums.total.sum(axis=1) ** 2
    no_values = False if sums.fitted is None else ~sums.fitted.covered
    return np.select([rare, constant, no_values], ["low_expression", "constant", "not_normalized"], "ok")


def _describe(sums: Sums, design: Design, method_flags: np.ndarray) -> dict[str, np.ndarray]:
    columns = {}
    for side, samples in (("test", design.is_test), ("reference", ~design.is_test)):
        n_cells = design.cells[samples].sum() or np.nan
        columns[f"mean_{side}"] = sums.total[:, samples].sum(axis=1) / n_cells
        columns[f"detected_{side}"] = sums.detected[:, samples].sum(axis=1) / n_cells
    test, reference = columns["mean_test"], columns["mean_reference"]
    off = [(test == 0) & (reference > 0), (reference == 0) & (test > 0)]
    flags = np.select(off, ["off_in_test", "off_in_reference"], "").astype(object) + method_flags
    return columns | {"flag": np.array([text.strip() for text in flags], dtype=object)}
