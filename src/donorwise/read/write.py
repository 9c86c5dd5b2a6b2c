"""Writing counts that never are in memory at once."""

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
            append_blocks(file, blocks)


def append_blocks(group: h5py.Group, blocks: Iterable[sparse.csr_array]) -> None:
    for block in blocks:
        if "X" not in group:
            empty = sparse.csr_array((0, block.shape[1]), dtype=block.dtype)
            anndata.io.write_elem(group, "X", empty, dataset_kwargs={"indptr_dtype": np.int64, "chunks": (_CHUNK,)})
        anndata.io.sparse_dataset(group["X"]).append(block)
