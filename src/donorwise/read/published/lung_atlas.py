"""The nested benchmark's subsets of the lung cancer atlas: an archive of .h5ad files, each named by its number."""

from collections.abc import Mapping
from io import BytesIO
from zipfile import ZipFile

import anndata
import h5py
from scipy import sparse


def read(files: Mapping[str, str]) -> anndata.AnnData:
    """The cell column `subset` holds each file's number."""
    subsets = {}
    with ZipFile(files["subsets"]) as archive:
        for member in archive.namelist():
            if (name := member.rpartition("/")[2]).endswith(".h5ad") and not name.startswith("."):
                with archive.open(member) as stream, h5py.File(BytesIO(stream.read())) as file:
                    matrix, obs, var = (anndata.io.read_elem(file[part]) for part in ("X", "obs", "var"))
                subsets[name.split("_")[0]] = anndata.AnnData(sparse.csr_matrix(matrix), obs, var)
    if not subsets:
        raise ValueError("`subsets` holds no .h5ad file")
    return anndata.concat(subsets, join="outer", label="subset", index_unique="-")
