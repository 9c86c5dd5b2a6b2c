"""scVI, through scvi-tools: a variational autoencoder of the counts, and its Bayesian test of a change."""

import logging
import warnings
from tempfile import TemporaryDirectory

import anndata
import numpy as np
import pandas as pd
import scvi
from scipy import sparse

from donorwise.design.cells import note_ignored
from donorwise.design.design import Design
from donorwise.methods.fit import Fit
from donorwise.methods.options import ScviOptions
from donorwise.methods.resampling import cell_order
from donorwise.solvers.algebra import codes
from donorwise.sums.sums import Sums

_BATCH_SIZE = 128
_POSTERIOR_PAIRS = 5000


def fit(sums: Sums, design: Design, options: ScviOptions, rng: np.random.Generator) -> Fit:
    note_ignored(design, options.ignores)
    # Training is random, so the cells, the genes and the labels are put in an order of their own.
    cells = cell_order(sums, design)
    genes = np.lexsort([array.sum(axis=1) for array in (sums.detected, sums.squares, sums.total)])
    assert sums.counts is not None
    sample = design.cell_sample[cells]
    obs = {"sample": pd.factorize(sample)[0], "batch": pd.factorize(codes(design.batch)[sample])[0]}
    covariates = {f"covariate_{i}": column[cells] for i, column in enumerate(design.cell_covariates.T)}
    matrix = sparse.csr_matrix(sums.counts[genes][:, cells].T, dtype=np.float32)
    adata = anndata.AnnData(matrix, pd.DataFrame(obs | covariates).rename(index=str))
    first = design.is_test[sample] == design.is_test[sample[0]]

    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    scvi.settings.verbosity = logging.ERROR
    scvi.settings.seed = int(rng.integers(2**31))
    scvi.settings.num_threads = 1  # as torch's sums would differ with the threads
    with warnings.catch_warnings(action="ignore"), TemporaryDirectory() as scratch:
        scvi.model.SCVI.setup_anndata(
            adata,
            batch_key="batch",
            categorical_covariate_keys=["sample"],
            continuous_covariate_keys=list(covariates) or None,
        )
        model = scvi.model.SCVI(adata)
        model.train(
            max_epochs=options.epochs,
            accelerator=options.device,
            devices=1,
            batch_size=_BATCH_SIZE,
            enable_progress_bar=False,
            default_root_dir=scratch,
        )
        found = model.differential_expression(
            idx1=first,
            idx2=~first,
            mode="change",
            delta=options.delta,
            batch_correction=True,
            all_stats=False,
            silent=True,
            n_samples_overall=_POSTERIOR_PAIRS,
        ).loc[adata.var_names[np.argsort(genes)]]

    effect = found["lfc_mean"].to_numpy(float) * (1 if design.is_test[sample[0]] else -1)
    log_p = np.log(np.maximum(found["proba_not_de"].to_numpy(float), 0.5 / _POSTERIOR_PAIRS))
    return Fit(effect, found["lfc_std"].to_numpy(float), found["bayes_factor"].to_numpy(float), np.nan, log_p)
