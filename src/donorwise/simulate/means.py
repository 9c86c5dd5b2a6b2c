"""The genes' means in each group of cells: Splatter's model, with splatPop's donors.

Every draw has its own stream, named by what it belongs to. So any donor can be made alone, and changing one
setting leaves the other draws as they were.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from donorwise.config.simulation import Factors, Simulation

# splatPop's defaults: the gamma distribution of bulk means, and that of their coefficient of variation, by bin.
_BULK_SHAPE, _BULK_RATE = 0.34, 0.008
_CV_EDGES = (0.5, 1, 2, 3.5, 6, 10, 15, 25, 50)
_CV_SHAPES, _CV_RATES = (11, 5, 3, 2, 2, 2, 2, 3, 3, 2), (9, 4, 2, 2, 2, 2, 3, 5, 5, 3)


class Stratum(NamedTuple):
    """Cells that share their genes' means."""

    batch: int
    donor: int
    library: int
    treated: int
    cell_type: int


def strata(settings: Simulation) -> list[Stratum]:
    batches = [(batch.donors, batch.treated) for batch in settings.batches] or [(settings.donors, None)]
    donors = [(batch, place, treated) for batch, (n, treated) in enumerate(batches) for place in range(n)]
    return [
        Stratum(batch, donor, library + settings.libraries * group * (not settings.shared_libraries), group, cell_type)
        for donor, (batch, place, treated) in enumerate(donors)
        for group in ((0, 1) if settings.paired else (donor % 2 if treated is None else int(place < treated),))
        for library in range(settings.libraries)
        for cell_type in range(settings.cell_types)
    ]


@dataclass(eq=False)
class Means:
    settings: Simulation
    seed: int
    is_mitochondrial: np.ndarray

    def stream(self, name: str, *numbers: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, int.from_bytes(name.encode()), *numbers])

    def factors(self, law: Factors, name: str, *numbers: int) -> np.ndarray:
        rng, n = self.stream(name, *numbers), self.settings.genes
        size = np.abs(rng.normal(law.location, law.scale, n)) * (rng.random(n) < law.share)
        return np.exp(np.where(rng.random(n) < law.down, -size, size))

    @cached_property
    def by_group(self) -> list[np.ndarray]:
        """The control's and the treated group's factors."""
        laws = (self.settings.control_effect, self.settings.treated_effect)
        return [self.factors(law, "group", number) for number, law in enumerate(laws)]

    @cached_property
    def base(self) -> np.ndarray:
        splat, rng = self.settings.splat, self.stream("base")
        shape, rate = (_BULK_SHAPE, _BULK_RATE) if self.settings.population else (splat.mean_shape, splat.mean_rate)
        means = rng.gamma(shape, 1 / rate, self.settings.genes)
        law = Factors(share=splat.outlier_share, location=splat.outlier_location, scale=splat.outlier_scale, down=0)
        outliers = self.factors(law, "outliers")
        means = np.where(outliers > 1, np.median(means) * outliers, means)
        return np.where(self.is_mitochondrial, means.sum() / 200, means)

    def shares(self, stratum: Stratum) -> np.ndarray:
        """Each gene's expected share of a cell's library."""
        settings = self.settings
        means = _library_means(self, stratum.batch, stratum.donor, stratum.library) * self.by_group[stratum.treated]
        if settings.cell_types > 1:
            means *= self.factors(settings.type_effect, "type", stratum.cell_type)
        return means / means.sum()

    def bcv_scale(self, stratum: Stratum) -> np.ndarray:
        """Each gene's multiple of the cells' coefficient of variation. splatPop draws it anew for each donor."""
        df = self.settings.splat.bcv_df
        return np.sqrt(df / self.stream("bcv", stratum.donor * self.settings.population).chisquare(df, len(self.base)))

    def of_donor(self, donor: int) -> np.ndarray:
        """splatPop gives each donor normal bulk means, and keeps only their order: the values are Splatter's."""
        if not self.settings.population:
            return self.base
        bins = np.searchsorted(_CV_EDGES, self.base)
        cv = self.stream("cv").gamma(np.take(_CV_SHAPES, bins), 1 / np.take(_CV_RATES, bins))
        return self._quantiles[self.stream("bulk", donor).normal(self.base, self.base * cv).argsort().argsort()]

    @cached_property
    def _quantiles(self) -> np.ndarray:
        splat, n = self.settings.splat, self.settings.genes
        return special.gammaincinv(splat.mean_shape, (np.arange(n) + 0.5) / n) / splat.mean_rate


@lru_cache(maxsize=4)  # a library's cell types follow each other
def _library_means(means: Means, batch: int, donor: int, library: int) -> np.ndarray:
    settings = means.settings
    found = means.of_donor(donor) * means.factors(settings.donor_effect, "donor", donor)
    found *= means.factors(Factors(scale=settings.donor_sd), "donor sd", donor)
    found *= means.factors(settings.library_effect, "library", donor, library)
    found *= means.factors(Factors(scale=settings.sample_sd), "library sd", donor, library)
    if settings.batches:
        owner = batch if settings.batch_effects == "shared" else donor
        found *= means.factors(settings.batches[batch], "batch", owner)
    return found
