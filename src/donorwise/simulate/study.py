"""A simulated two-group study, in memory or written to disk a block at a time."""

from collections.abc import Iterator
from itertools import chain

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from donorwise.config.simulation import Simulation
from donorwise.files import PathLike
from donorwise.progress import progress
from donorwise.read.write import write_blocks
from donorwise.simulate.counts import draw_counts
from donorwise.simulate.genes import MITOCHONDRIAL, planted_effects
from donorwise.simulate.means import Means, Stratum, strata
from donorwise.solvers.threads import in_parallel

_BLOCK_VALUES = 2**22  # cells x genes in one draw
_TOGETHER = 16  # blocks


def simulate_study(settings: Simulation, seed: int) -> anndata.AnnData:
    """Cell columns: `donor`, `condition` (`control`, `treated`), `cell_type`, `batch`, `sample`.

    The gene column `true_log2fc` is the effect before each cell's means are scaled to its library.
    """
    adata, blocks = _study(settings, seed)
    adata.X = sparse.csr_matrix(sparse.vstack(list(blocks), format="csr"))
    return adata


def write_study(settings: Simulation, seed: int, path: PathLike) -> None:
    write_blocks(*_study(settings, seed), path)


def _study(settings: Simulation, seed: int) -> tuple[anndata.AnnData, Iterator[sparse.csr_array]]:
    if settings.like:
        from donorwise.simulate.estimate import estimate_splat

        given = settings.splat.model_dump(exclude_unset=True)
        settings = settings.model_copy(update={"splat": estimate_splat(settings.like, seed).model_copy(update=given)})
    planted = planted_effects(settings, np.random.default_rng(seed))
    means, groups = Means(settings, seed, planted.index.isin(MITOCHONDRIAL)), strata(settings)
    sizes = np.full(len(groups), settings.cells)
    if shape := settings.cell_shape:
        sizes = np.ceil(means.stream("cells").gamma(shape, sizes / shape)).clip(1).astype(int)
    var = (planted + np.log2(means.by_group[1] / means.by_group[0])).to_frame("true_log2fc")
    adata = anndata.AnnData(obs=_cells(groups, sizes), var=var, uns={"simulated": True})
    return adata, _blocks(means, groups, sizes, 2 ** planted.to_numpy())


def _cells(groups: list[Stratum], sizes: np.ndarray) -> pd.DataFrame:
    labels = pd.DataFrame(
        {
            "donor": f"donor{group.donor + 1}",
            "condition": ("control", "treated")[group.treated],
            "cell_type": f"type {group.cell_type + 1}",
            "batch": f"batch{group.batch + 1}",
            "sample": f"donor{group.donor + 1}-{group.library + 1}",
        }
        for group in groups
    ).astype("category")
    return labels.loc[labels.index.repeat(sizes)].set_axis([f"cell{number}" for number in range(sizes.sum())])


def _blocks(means: Means, groups: list[Stratum], sizes: np.ndarray, planted: np.ndarray) -> Iterator[sparse.csr_array]:
    splat, step = means.settings.splat, max(_BLOCK_VALUES // len(planted), 1)
    location = np.log(len(planted)) if splat.library_location is None else splat.library_location

    def draw(block: tuple[Stratum, int, int]) -> sparse.csr_array:
        group, start, n_cells = block
        rng = means.stream("counts", *group, start)
        shares = means.shares(group) * planted**group.treated  # a planted gene adds to the library
        libraries = rng.lognormal(location, splat.library_scale, n_cells)
        return draw_counts(shares, libraries, splat.bcv, means.bcv_scale(group), rng)

    blocks = [
        (group, start, min(step, size - start))
        for group, size in zip(groups, sizes, strict=True)
        for start in range(0, size, step)
    ]
    starts = progress(range(0, len(blocks), _TOGETHER), "Simulating")
    return chain.from_iterable(in_parallel(draw, blocks[start : start + _TOGETHER]) for start in starts)
