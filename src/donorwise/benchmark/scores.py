"""From trials to the benchmark's tables. Each has the columns `scenario` and `method`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from donorwise.benchmark.trial import RULES, Trial
from donorwise.config.benchmark import Benchmark
from donorwise.layout import BENCHMARK_TABLES
from donorwise.nulls.scores import average_precision

_RECALLS = np.linspace(0.01, 1, 100).round(2)
_CUTOFFS = np.concatenate([[0.0001, 0.001], np.linspace(0.005, 0.15, 30), np.linspace(0.2, 1, 17)]).round(4)
_TOPS = (10, 20, 50, 100, 200, 500, 1000)
_KEYS = ["scenario", "method"]
Rows = Iterator[dict[str, object]]


def score_tables(benchmark: Benchmark, repeats: Iterable[tuple[str, int, list[Trial]]]) -> dict[str, pd.DataFrame]:
    rows: dict[str, list[dict[str, object]]] = {name: [] for name in BENCHMARK_TABLES}
    for name, repeat, trials in repeats:
        scenario, place = benchmark.scenarios[name], {"scenario": name, "repeat": repeat}
        for trial in trials if scenario.simulate or scenario.truth or scenario.shuffle else ():
            own = place | {"method": trial.method}
            rows["scores"].append(own | {"part": trial.part} | scores(trial))
            if trial.is_true.any():
                rows["precision_recall"].append(own | {"recall": _RECALLS, "precision": _precisions(trial)})
            else:
                rows["false_positives"].append(
                    own | {"cutoff": _CUTOFFS, "rate": _false_positive_rates(trial, _CUTOFFS)}
                )
        if scenario.subsets:
            rows["reproducibility"] += [place | row for row in _between_parts(trials, sorted({*_TOPS, benchmark.top}))]
            rows["agreement"] += [place | row for row in _between_methods(trials, benchmark.top)]
    tables = {name: pd.DataFrame(found, columns=None if found else _KEYS) for name, found in rows.items()}
    for name, across, value in (("precision_recall", "recall", "precision"), ("false_positives", "cutoff", "rate")):
        if len(curves := tables[name]):
            tables[name] = _means(curves.explode([across, value]).astype({value: float}), [across], [value])
    if len(tables["agreement"]):
        tables["agreement"] = _means(tables["agreement"], ["other"], ["jaccard"])
    if len(each := tables["scores"]):
        tables["summary"] = _means(each, [], list(each.columns.difference([*_KEYS, "repeat", "part"], sort=False)))
    return tables


def scores(trial: Trial) -> dict[str, float]:
    found = {"tested": np.isfinite(trial.pvalue).sum(), "true": trial.is_true.sum(), "seconds": trial.seconds}
    found |= dict(
        zip(("null_below_0.05", "null_below_0.001"), _false_positive_rates(trial, [0.05, 0.001]), strict=True)
    )
    if trial.is_true.any():
        found["average_precision"] = average_precision(-trial.evidence, trial.is_true)
        found["paper_auprc"] = paper_auprc(trial.pvalue, trial.is_true)
    for rule, called in zip(RULES, trial.called, strict=True):
        found[f"power_{rule}"] = called[trial.is_true].mean() if trial.is_true.any() else np.nan
        found[f"fdr_{rule}"] = (called & ~trial.is_true).sum() / max(called.sum(), 1)
    return found


def paper_auprc(pvalues: np.ndarray, is_true: np.ndarray) -> float:
    """The nested benchmark's area: trapezoids between every tenth distinct p-value, with p = 1 for no test."""
    pvalues = np.nan_to_num(pvalues, nan=1)
    cutoffs = np.unique(pvalues)[::10]
    hits, called = (np.searchsorted(np.sort(some), cutoffs, "right") for some in (pvalues[is_true], pvalues))
    precision = hits / called
    return float(np.trapezoid([precision[0], *precision, is_true.mean()], [0, *hits / is_true.sum(), 1]))


def _precisions(trial: Trial) -> np.ndarray:
    """At the strictest cutoff that reaches each recall."""
    loss = np.nan_to_num(-trial.evidence, nan=1)
    hits = np.sort(loss[trial.is_true])
    cutoffs = hits[np.ceil(_RECALLS * len(hits) - 1e-9).astype(int) - 1]
    return np.searchsorted(hits, cutoffs, "right") / np.searchsorted(np.sort(loss), cutoffs, "right")


def _false_positive_rates(trial: Trial, cutoffs: Sequence[float] | np.ndarray) -> np.ndarray:
    null = np.sort(trial.pvalue[~trial.is_true & np.isfinite(trial.pvalue)])
    return np.searchsorted(null, cutoffs, "right") / (len(null) or np.nan)


def _ranked(trial: Trial) -> list[int]:
    """Ties fall in an order of the trial's own: the genes' order would pass for agreement."""
    tested = np.flatnonzero(np.isfinite(trial.evidence))
    tested = np.random.default_rng(list(f"{trial.part}{trial.method}".encode())).permutation(tested)
    return tested[np.argsort(-trial.evidence[tested], kind="stable")].tolist()


def _jaccard(first: list[int], second: list[int], top: int) -> float:
    a, b = set(first[:top]), set(second[:top])
    return len(a & b) / len(a | b) if a and b else np.nan


def _between_parts(trials: list[Trial], tops: list[int]) -> Rows:
    for (a, first), (b, second) in combinations([(trial, _ranked(trial)) for trial in trials], 2):
        if (a.method, a.family) == (b.method, b.family):
            for top in tops:
                pair = {"method": a.method, "first": a.part, "second": b.part}
                yield pair | {"top": top, "jaccard": _jaccard(first, second, top)}


def _between_methods(trials: list[Trial], top: int) -> Rows:
    for (a, first), (b, second) in combinations([(trial, _ranked(trial)) for trial in trials], 2):
        if a.part == b.part:
            yield {"method": a.method, "other": b.method, "jaccard": _jaccard(first, second, top)}


def _means(table: pd.DataFrame, keys: list[str], values: list[str]) -> pd.DataFrame:
    return table.groupby([*_KEYS, *keys], sort=False, as_index=False)[values].mean()
