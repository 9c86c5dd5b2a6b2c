"""Results in the form that scanpy's `rank_genes_groups` plots read."""

import anndata
import numpy as np
import pandas as pd

from donorwise.api import settings_of
from donorwise.errors import InputError
from donorwise.methods.registry import METHODS
from donorwise.read.labels import has_level, labels


def store(adata: anndata.AnnData, table: pd.DataFrame, key: str = "rank_genes_groups") -> None:
    """Put a table from `donorwise.de` in `adata.uns[key]`. Nothing else of `adata` changes.

    The groups are the levels of `by`, or else those of the condition, each against the other side; a question that
    is not about two groups has the one group `all`.
    Scores are signed -log10 p.
    """
    _, _, comparison = settings_of(table)
    is_raw = adata.raw is not None and not table["gene"].isin(adata.var_names).all()
    if not table["gene"].isin(adata.raw.var_names if is_raw else adata.var_names).all():
        raise InputError(
            "The table has genes that the AnnData lacks. If names repeat, call `var_names_make_unique` first."
        )
    groups = {str(name): own for name, own in table.groupby("cell_type", sort=False) if (own["status"] == "ok").any()}
    if comparison.by is None and comparison.is_two_groups and not comparison.against_rest:
        condition = labels(adata.obs, comparison.condition, "condition")
        sides = ((comparison.test, table), (comparison.reference, table.assign(log2fc=-table["log2fc"])))
        groups = {
            name: own
            for levels, own in sides
            for name in condition[has_level(condition, levels, comparison.condition)].unique()
        }
    ranked = {
        name: own.assign(score=(np.sign(own["log2fc"]) * own["neg_log10_p"]).fillna(0)).sort_values(
            "score", ascending=False, kind="stable"
        )
        for name, own in groups.items()
    }
    columns = {"names": "gene", "scores": "score", "logfoldchanges": "log2fc", "pvals": "pvalue", "pvals_adj": "padj"}
    adata.uns[key] = {
        field: pd.DataFrame({name: own[column].to_numpy() for name, own in ranked.items()}).to_records(index=False)
        for field, column in columns.items()
    }
    adata.uns[key]["params"] = {
        "groupby": comparison.by or comparison.condition,
        "reference": "rest" if comparison.against_rest else comparison.label("reference"),
        "method": table.attrs["method"],
        "use_raw": is_raw,
        "corr_method": "bonferroni"
        if METHODS[table.attrs["method"]].adjustment == "bonferroni"
        else "benjamini-hochberg",
    }
