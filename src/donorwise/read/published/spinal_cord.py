"""The human sections of Maniatis et al. 2019, as the GLIMES paper joins them. Archives are read, never unpacked."""

import re
from collections.abc import Mapping
from typing import Any
from zipfile import ZipFile

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from donorwise.errors import listing
from donorwise.notes import note

_COUNTS = r"{}_stdata_aligned_counts_IDs\.txt(\.gz)?"
_REGIONS = r"{}\.tsv(\.annotations\.tsv)?"
_SAMPLES = r"human_sample_names_sra\.tsv"


def read(files: Mapping[str, str]) -> anndata.AnnData:
    """Cell columns: `patient`, `sex`, `slide`, `section` and `region`. Only genes that all sections have are kept."""
    with ZipFile(files["metadata"]) as archive:
        if (samples := _table(archive, _SAMPLES, dtype=str)) is None:
            raise ValueError("`metadata` holds no human_sample_names_sra.tsv")
    sections, absent = [], []
    with ZipFile(files["counts"]) as counts, ZipFile(files["annotations"]) as annotations:
        for name, patient, sex in samples[["replicate", "patient #ID", "sex"]].drop_duplicates("replicate").to_numpy():
            table = _table(counts, _COUNTS.format(re.escape(name)), index_col=0, keep_default_na=False)
            if table is None:
                absent.append(name)
                continue
            regions = _regions(_table(annotations, _REGIONS.format(re.escape(name))), table.columns)
            labels = {"patient": patient, "sex": sex, "slide": name.split("_")[0], "section": name, "region": regions}
            sections.append(_section(table, pd.DataFrame(labels, index=name + "_" + table.columns)))
    if not sections:
        raise ValueError("`counts` holds none of the sections that `metadata` lists")
    if absent:
        note(f"Left out: the sections {listing(absent)}, which have no count matrix.")
    adata = anndata.concat(sections, join="inner")
    note(f"Left out: ambiguous genes, and those that a section lacks; {adata.n_vars:,} remain.")
    if unannotated := adata.obs["region"].isna().sum():
        note(f"{unannotated:,} spots have no annotation, and so no region.")
    return adata


def _table(archive: ZipFile, pattern: str, **options: Any) -> pd.DataFrame | None:
    name = next((name for name in archive.namelist() if re.fullmatch(pattern, name.rpartition("/")[2])), None)
    if name is None:
        return None
    with archive.open(name) as stream:
        return pd.read_csv(stream, sep="\t", compression="gzip" if name.endswith(".gz") else None, **options)


def _regions(table: pd.DataFrame | None, spots: pd.Index) -> pd.Categorical:
    """The first region that is marked. Spots are matched by their coordinates as numbers, since 9.0 may be 9."""
    if table is None:
        return pd.Categorical([None] * len(spots))
    marks = table.set_index(["xPos", "yPos"]).drop(columns=["Slide", "Array"]) == 1
    region = marks.idxmax(axis=1).where(marks.any(axis=1), "Undefined").to_dict()
    return pd.Categorical([region.get(tuple(map(float, spot.split("_")))) for spot in spots])


def _section(table: pd.DataFrame, obs: pd.DataFrame) -> anndata.AnnData:
    table = table[~table.index.str.startswith("__ambiguous")]
    repeat = table.groupby(level=0).cumcount().to_numpy()
    names = [f"{name}.{n}" if n else name for name, n in zip(table.index, repeat, strict=True)]
    var = pd.DataFrame(index=names)
    return anndata.AnnData(sparse.csr_matrix(table.to_numpy(np.float32).T), obs.astype(object), var)
