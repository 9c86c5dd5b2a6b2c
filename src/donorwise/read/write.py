"""Writing an .h5ad file whose counts never are in memory at once."""

from collections.abc import Iterable

import anndata
import h5py
import numpy as np
from scipy import sparse

from donorwise.files import PathLike, atomic

_CHUNK = 2**16


def write_blocks(labels: anndata.AnnData, blocks: Iterable[sparse.csr_array], path: PathLike) -> None:
    """`labels` has no matrix, and `blocks` are the consecutive rows of one."""
    with atomic(path) as scratch:
        labels.write_h5ad(scratch)
        with h5py.File(scratch, "r+") as file:
            empty = sparse.csr_array((0, labels.n_vars), dtype=np.int32)
            layout = {"indptr_dtype": np.int64, "chunks": (_CHUNK,)}
            anndata.io.write_elem(file, "X", empty, dataset_kwargs=layout)
            stored = anndata.io.sparse_dataset(file["X"])
            for block in blocks:
                stored.append(block)
