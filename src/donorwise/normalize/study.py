"""Fitting a study's normalisations by name."""

import pandas as pd

from donorwise.normalize.fitted import Fitted
from donorwise.normalize.vst import fit_vst
from donorwise.read.counts import Counts
from donorwise.solvers.threads import serial_blas


def fit_normalization(name: str, counts: Counts, cells: pd.DataFrame) -> Fitted:
    """`cells` is QC's table."""
    with serial_blas():
        return fit_vst(counts, (cells["removed"] == "").to_numpy(), cells["library_size"].to_numpy(float))
