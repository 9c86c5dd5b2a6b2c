"""How far the methods agree. A test is a gene in a cell type, and all cell types count together."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from donorwise.methods.registry import METHODS

_BINS = 20


def side_by_side(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The methods' tables, which have the same rows, under (column, method) headings."""
    columns = ["log2fc", "pvalue", "neg_log10_p", "is_de"]
    return pd.concat({label(name): table[columns] for name, table in tables.items()}, axis=1).swaplevel(axis=1)


def label(method: str) -> str:
    """A star marks a method that treats cells as replicates."""
    return method if METHODS[method].respects_donors else f"{method}*"


def tallies(results: pd.DataFrame) -> pd.DataFrame:
    counts = {"tested": results["pvalue"].count(), "called": results["is_de"].sum()}
    return pd.DataFrame(counts).rename_axis("method").reset_index()


def intersections(results: pd.DataFrame) -> pd.DataFrame:
    """For each set of methods, the tests that they and no others call; the largest first."""
    called = results["is_de"]
    sizes = called[called.any(axis=1)].value_counts(sort=False).rename("tests")
    return sizes.sort_values(ascending=False, kind="stable").reset_index()


def pairs(results: pd.DataFrame) -> pd.DataFrame:
    effects, evidence = (results[column].corr() for column in ("log2fc", "neg_log10_p"))
    called = results["is_de"]
    return pd.DataFrame(
        {
            "first": a,
            "second": b,
            "log2fc_correlation": effects.loc[a, b],
            "neg_log10_p_correlation": evidence.loc[a, b],
            "jaccard": (called[a] & called[b]).sum() / ((called[a] | called[b]).sum() or np.nan),
        }
        for a, b in combinations(called, 2)
    )


def pvalue_histograms(results: pd.DataFrame) -> pd.DataFrame:
    edges = np.linspace(0, 1, _BINS + 1)
    counts = {method: np.histogram(p.dropna(), edges)[0] for method, p in results["pvalue"].items()}
    return pd.DataFrame({"from": edges[:-1], "to": edges[1:]} | counts)


def called_genes(results: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Quantiles of the mean and the detection rate of each method's calls. `table` is any method's."""
    traits = {
        "log2 mean count": np.log2((table["mean_test"] + table["mean_reference"]).where(lambda total: total > 0) / 2),
        "share of cells with a count": (table["detected_test"] + table["detected_reference"]) / 2,
    }
    return pd.DataFrame(
        {"trait": trait, "method": method} | values[called].quantile([0.05, 0.25, 0.5, 0.75, 0.95]).to_dict()
        for trait, values in traits.items()
        for method, called in results["is_de"].items()
    )
