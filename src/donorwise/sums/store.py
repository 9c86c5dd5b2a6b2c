"""Designs and sums on disk, one cell type at a time: an atlas's don't fit in memory at once.

The file is a cache between jobs, which the workflow rebuilds whenever this code changes.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import fields
from itertools import starmap
from typing import Any
from zipfile import ZipFile

import numpy as np
from scipy import sparse

from donorwise.design.design import Design
from donorwise.files import PathLike, atomic
from donorwise.normalize.fitted import Fitted
from donorwise.sums.sums import Sums
from donorwise.sums.sweep import Piece

_SUMS = ("total", "squares", "detected", "scaled_squares")


def write_sums(cell_types: Iterable[tuple[Design, Sums]], path: PathLike) -> None:
    def arrays(design: Design, sums: Sums) -> dict[str, np.ndarray]:
        found = {field.name: getattr(design, field.name) for field in fields(Design)}
        found |= dict(zip(_SUMS, [*map(_narrow, sums.arrays[:3]), sums.scaled_squares], strict=True))
        if sums.counts is not None:
            found |= {"data": _narrow(sums.counts.data), "indices": sums.counts.indices, "indptr": sums.counts.indptr}
        return found

    _write(starmap(arrays, cell_types), path)


def write_pieces(pieces: Iterable[Piece], path: PathLike) -> None:
    _write((piece._asdict() for piece in pieces), path)


def read_pieces(paths: Iterable[PathLike]) -> Iterator[Piece]:
    for path in paths:
        with np.load(path) as archive:
            for number in range(len(archive) // len(Piece._fields)):
                yield Piece(*(archive[f"{number}/{name}"] for name in Piece._fields))


def _write(folders: Iterable[Mapping[str, Any]], path: PathLike) -> None:
    with atomic(path) as scratch, ZipFile(scratch, "w") as archive:
        for number, arrays in enumerate(folders):
            for name, array in arrays.items():
                with archive.open(f"{number}/{name}.npy", "w", force_zip64=True) as stream:
                    np.save(stream, array, allow_pickle=False)


def _narrow(whole: np.ndarray) -> np.ndarray:
    largest = whole.max(initial=0)
    return whole.astype(np.min_scalar_type(int(largest))) if largest < 2**32 else whole


def read_sums(
    path: PathLike, fitted: Fitted | None = None, only: Collection[str] | None = None
) -> Iterator[tuple[Design, Sums]]:
    with np.load(path) as archive:
        for folder in dict.fromkeys(key.split("/")[0] for key in archive):
            if only is not None and archive[f"{folder}/cell_type"].item() not in only:
                continue
            stored = {field.name: archive[f"{folder}/{field.name}"] for field in fields(Design)}
            design = Design(**{name: a if a.ndim else a.item() for name, a in stored.items()})
            total, squares, detected, scaled_squares = (
                archive[f"{folder}/{name}"].astype(float, copy=False) for name in _SUMS
            )
            counts = None
            if f"{folder}/data" in archive:
                data, indices, indptr = (archive[f"{folder}/{part}"] for part in ("data", "indices", "indptr"))
                counts = sparse.csr_array(
                    (data.astype(float), indices, indptr), shape=(len(total), len(design.cell_row))
                )
            yield design, Sums(total, squares, detected, scaled_squares, counts, fitted)
