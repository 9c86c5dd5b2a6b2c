"""Finding the raw counts of genes among a file's matrices."""

from typing import Any

import numpy as np
import pandas as pd

from donorwise.errors import InputError, choices, listing
from donorwise.limits import MAX_GENES, require_at_most
from donorwise.notes import note
from donorwise.read.contents import RAW, Contents
from donorwise.read.counts import BLOCK_VALUES, Stored, first_non_count, read, spans, stored_values

_PROBE_VALUES = 50_000
_GENES = "Gene Expression"  # Cell Ranger's name for them


def choose_counts(contents: Contents, layer: str | None) -> tuple[Stored, pd.DataFrame, str]:
    """The counts, their genes and the matrix's name."""
    matrices = {name: m for name, m in contents.matrices.items() if m is not None and 0 not in m.shape}
    if not matrices:
        raise InputError("The data holds no cells, no genes or no matrix. Supply raw UMI counts, cells x genes.")
    if layer is not None and layer not in matrices:
        raise InputError(f"The data has no layer {layer!r}. {choices(layer, matrices)}")
    source = layer or _find_counts(matrices)
    matrix, var = matrices[source], contents.raw_var if source == RAW else contents.var
    assert var is not None
    if hasattr(matrix, "to_memory") and stored_values(matrix) <= 2 * BLOCK_VALUES:
        matrix = matrix.to_memory()  # decompress once, not in each pass
    columns = _genes_alone(var)
    var = var if columns is None else var.iloc[columns]
    require_at_most(len(var), MAX_GENES, "genes", "The matrix must be cells x genes; check that it is not transposed.")
    return Stored(matrix, columns), var, source


def _genes_alone(var: pd.DataFrame) -> np.ndarray | None:
    kinds = next((var[name].astype(str) for name in ("feature_types", "feature_type") if name in var), None)
    if kinds is None or (is_gene := (kinds == _GENES).to_numpy()).all() or not is_gene.any():
        return None
    note(f"Left out: {(~is_gene).sum():,} features that are not genes, but {listing(kinds[~is_gene].unique())}.")
    return np.flatnonzero(is_gene)


def _find_counts(matrices: dict[str, Any]) -> str:
    """Judge each matrix by its first values; QC checks all values of the chosen one."""

    def non_count(name: str) -> float | None:
        filled = (block.values.data for block in map(read, spans(Stored(matrices[name]), size=_PROBE_VALUES)))
        return next((first_non_count(values) for values in filled if len(values)), None)

    if "X" in matrices and non_count("X") is None:
        return "X"
    checked = {name: non_count(name) for name in matrices}
    found = [name for name, value in checked.items() if value is None]
    if not found:
        seen = ", ".join(f"{name} holds {value:.4g}" for name, value in checked.items())
        raise InputError(
            f"The data holds no raw counts, which are whole numbers from 0 up: {seen}. "
            "Put the UMI counts from before normalisation in X or a layer."
        )
    found = [name for name in ("counts", RAW) if name in found][:1] or found
    if len(found) > 1:
        raise InputError(f"X holds no raw counts, but {listing(found)} all may. Choose one with `layer`.")
    note(f"X holds no raw counts, so they are taken from {found[0]!r}.")
    return found[0]
