"""Designs and sums on disk, one cell type at a time: an atlas's don't fit in memory at once.

The file is a cache between jobs, which the workflow rebuilds whenever this code changes.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import fields
from zipfile import ZipFile

import numpy as np
from scipy import sparse

from donorwise.design.design import Design
from donorwise.files import PathLike, atomic
from donorwise.normalize.fitted import Fitted
from donorwise.sums.sums import Sums


def write_sums(cell_types: Iterable[tuple[Design, Sums]], path: PathLike) -> None:
    with atomic(path) as scratch, ZipFile(scratch, "w") as archive:
        for number, (design, sums) in enumerate(cell_types):
            arrays = {field.name: getattr(design, field.name) for field in fields(Design)}
            arrays["sums"] = np.stack(sums.arrays)
            if sums.counts is not None:
                arrays |= {part: getattr(sums.counts, part) for part in ("data", "indices", "indptr")}
            for name, array in arrays.items():
                with archive.open(f"{number}/{name}.npy", "w", force_zip64=True) as stream:
                    np.save(stream, array, allow_pickle=False)


def read_sums(
    path: PathLike, fitted: Fitted | None = None, only: Collection[str] | None = None
) -> Iterator[tuple[Design, Sums]]:
    with np.load(path) as archive:
        for folder in dict.fromkeys(key.split("/")[0] for key in archive):
            if only is not None and archive[f"{folder}/cell_type"].item() not in only:
                continue
            stored = {field.name: archive[f"{folder}/{field.name}"] for field in fields(Design)}
            design = Design(**{name: a if a.ndim else a.item() for name, a in stored.items()})
            total, squares, detected, scaled_squares = archive[f"{folder}/sums"]
            counts = None
            if f"{folder}/data" in archive:
                parts = tuple(archive[f"{folder}/{part}"] for part in ("data", "indices", "indptr"))
                counts = sparse.csr_array(parts, shape=(len(total), len(design.cell_row)))
            yield design, Sums(total, squares, detected, scaled_squares, counts, fitted)
