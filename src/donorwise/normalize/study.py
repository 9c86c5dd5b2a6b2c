"""Fitting a study's normalisations by name."""

import pandas as pd

from donorwise.errors import InputError
from donorwise.normalize.fitted import Fitted
from donorwise.read.counts import Counts
from donorwise.solvers.threads import serial_blas


def fit_normalization(name: str, counts: Counts, cells: pd.DataFrame, integrate_by: str = "") -> Fitted:
    """`cells` is QC's table. Each fitter is slow to import, and seldom needed."""
    kept, library = (cells["removed"] == "").to_numpy(), cells["library_size"].to_numpy(float)
    if name == "vst":
        from donorwise.normalize.vst import fit_vst

        with serial_blas():
            return fit_vst(counts, kept, library)
    if not integrate_by:
        raise InputError("Name the cell column of the batches to integrate as `integrate_by`.")
    from donorwise.normalize.integrate import fit_integration

    with serial_blas():
        return fit_integration(counts, kept, library, integrate_by)
