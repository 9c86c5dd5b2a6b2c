"""Each method's time against the cells and the genes, from the counts in memory to the table."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

import anndata
import pandas as pd

from donorwise.api import de
from donorwise.config.benchmark import Entry, Runtime
from donorwise.config.simulation import Simulation
from donorwise.simulate.study import simulate_study

_DONORS = 10
_SPLATPOP = {"paired": False, "cell_types": 1, "cell_shape": 0, "population": True, "planted": 0}


def runtimes(settings: Runtime, entries: Mapping[str, Entry], min_detection: float, seed: int) -> pd.DataFrame:
    def timed(cells: anndata.AnnData) -> Iterator[tuple[str, float]]:
        for name, entry in entries.items():
            options: dict[str, Any] = {"min_detection": min_detection} | entry.options
            start = time.perf_counter()
            de(cells, "condition", "treated", "control", "donor", method=entry.method, seed=seed, **options)
            yield name, time.perf_counter() - start

    list(timed(_data(100, 100, seed)))  # imports and compiles
    rows = [
        {"varied": varied, "size": size, "repeat": repeat + 1, "method": name, "seconds": seconds}
        for varied in ("cells", "genes")
        for size in getattr(settings, varied)
        for repeat in range(settings.repeats)
        for name, seconds in timed(
            _data(**{"cells": settings.fixed, "genes": settings.fixed, varied: size}, seed=seed + repeat)
        )
    ]
    return pd.DataFrame(rows)


def _data(cells: int, genes: int, seed: int) -> anndata.AnnData:
    sizes = {"donors": _DONORS, "cells": cells // _DONORS, "genes": genes, "splat": {"library_location": 11}}
    return simulate_study(Simulation.parse(_SPLATPOP | sizes), seed)
