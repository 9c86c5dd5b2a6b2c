"""Gene names for the result table, and the symbols that gene sets use."""

from collections.abc import Sequence

import pandas as pd

from donorwise.errors import InputError, choices, listing
from donorwise.notes import note
from donorwise.paths import HUMAN_ENSEMBL

_SYMBOL_COLUMNS = (
    "symbol",
    "gene_symbol",
    "gene_symbols",
    "feature_name",
    "gene_name",
    "gene_names",
    "genesymbol",
    "hgnc_symbol",
)


def gene_table(var: pd.DataFrame) -> pd.DataFrame:
    """One row for each gene: a unique name (`gene`) and its `symbol`."""
    names = pd.Series(var.index.astype(str), dtype=object)
    return pd.DataFrame({"gene": _unique(names), "symbol": _symbols(var, names)})


def find_genes(genes: pd.DataFrame, names: Sequence[str], setting: str) -> dict[str, int]:
    """The position of each name or symbol, in any letter case."""
    known = {
        name.casefold(): i for column in ("symbol", "gene") for i, name in reversed(list(enumerate(genes[column])))
    }
    for name in names:
        if name.strip().casefold() not in known:
            raise InputError(f"The data has no gene {name!r} (given in `{setting}`). {choices(name, genes['symbol'])}")
    return {name: known[name.strip().casefold()] for name in names}


def _unique(names: pd.Series) -> pd.Series:
    if names.is_unique:
        return names
    repeated = names.duplicated(keep=False)
    note(f"Repeated gene names get their position in the file after '#': {listing(names[repeated].unique())}.")
    return names.mask(repeated, names + "#" + (names.index + 1).astype(str))


def _symbols(var: pd.DataFrame, names: pd.Series) -> pd.Series:
    columns = {str(column).lower(): column for column in var.columns}
    for wanted in _SYMBOL_COLUMNS:
        if wanted in columns:
            return pd.Series(var[columns[wanted]].to_numpy(dtype=object)).fillna(names).astype(str)
    if not any(name.startswith("ENSG0") for name in names):
        return names
    known = pd.read_csv(HUMAN_ENSEMBL, sep="\t", index_col="ensembl", keep_default_na=False)["symbol"]
    return names.str.split(".").str[0].map(known).fillna(names)
