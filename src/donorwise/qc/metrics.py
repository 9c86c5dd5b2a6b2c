"""The pass that measures each cell, and checks that every value is a count."""

import numba
import numpy as np
import pandas as pd

from donorwise.errors import InputError
from donorwise.notes import note
from donorwise.read.counts import Counts, first_non_count
from donorwise.read.labels import column


def cell_metrics(counts: Counts, library_size: str | None) -> pd.DataFrame:
    """For each cell: `counts`, `detected_genes`, `mito_share` and `library_size`."""
    given = None if library_size is None else _given_sizes(counts.obs, library_size)
    is_mito = mitochondrial(counts.genes)
    total, mito, detected = np.zeros((3, len(counts.obs)))
    for cells, genes, values in counts.blocks():
        if (wrong := first_non_count(values.data)) is not None:
            raise InputError(
                f"The matrix {counts.source!r} holds {wrong:.4g}, but raw counts are whole numbers from 0 up. "
                "Name the matrix of UMI counts from before normalisation with `layer`."
            )
        _add_totals(values.indptr, values.indices, values.data, is_mito[genes], total[cells], mito[cells])
        detected[cells] += np.diff(values.indptr)
    if given is not None and (short := (given < total).sum()):
        note(f"{library_size!r} is below the cell's own total in {short:,} cells. Check that it is not a log.")
    return pd.DataFrame(
        {
            "counts": total.astype(np.int64),
            "detected_genes": detected.astype(np.int64),
            "mito_share": mito / np.maximum(total, 1),
            "library_size": total if given is None else given,
        }
    )


@numba.njit(cache=True, nogil=True)
def _add_totals(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, is_mito: np.ndarray, total: np.ndarray, mito: np.ndarray
) -> None:
    for cell in range(len(total)):
        every, own = 0, 0
        for entry in range(np.uint64(indptr[cell]), np.uint64(indptr[cell + 1])):
            every += np.int64(data[entry])  # type: ignore[assignment]
            own += np.int64(data[entry]) * is_mito[np.uint64(indices[entry])]
        total[cell] += every
        mito[cell] += own


def mitochondrial(genes: pd.DataFrame) -> np.ndarray:
    """Genes named as in human (MT-), mouse (mt-) or fly (mt:) mitochondria."""
    return np.array([symbol[:3].lower() in ("mt-", "mt:") for symbol in genes["symbol"]])


def cells_per_gene(counts: Counts, kept: np.ndarray) -> np.ndarray:
    """The number of kept cells in which each gene has a count."""
    detected = np.zeros(len(counts.genes))
    for cells, genes, values in counts.blocks():
        detected[genes] += kept[cells].astype(float) @ values.sign()
    return detected


def _given_sizes(obs: pd.DataFrame, name: str) -> np.ndarray:
    sizes = pd.to_numeric(column(obs, name, "library_size"), errors="coerce").to_numpy(float, na_value=np.nan)
    wrong = ~(np.isfinite(sizes) & (sizes >= 0))
    if wrong.any():
        raise InputError(
            f"The `library_size` column {name!r} is blank, negative or not a number in {wrong.sum():,} cells, "
            f"such as {obs.index[wrong.argmax()]!r}. Fill it with each cell's total count."
        )
    return sizes
