"""The settings of one analysis, whichever way it comes in."""

from typing import Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, field_validator

from donorwise.config.base import Level, OneOrMore, Section


class Columns(Section):
    """The cell columns that describe the experiment."""

    donor: str
    batch: str | None = None
    sample: str | None = None
    covariates: OneOrMore[str] = Field(default=[])
    library_size: str | None = None


class Reading(Section):
    """The arguments of `donorwise.de` that a config holds elsewhere."""

    layer: str | None = None
    seed: NonNegativeInt = 0


class Comparison(Section):
    """Two groups of cells. A missing level is reported with the data at hand, which lists the levels."""

    condition: str
    test: OneOrMore[Level] = Field(default=[])
    reference: OneOrMore[Level] = Field(default=[])
    by: str | None = None
    subset: dict[str, OneOrMore[Level]] = Field(default={})

    def label(self, side: str) -> str:
        """The name of the `test` or `reference` group."""
        return " + ".join(str(level) for level in getattr(self, side))


class Doublets(Section):
    """`scrublet`, or a cell column and the levels of it that mark a doublet."""

    column: str
    levels: OneOrMore[Level] = Field(default=[])


class QC(Section):
    exclude: dict[str, OneOrMore[Level]] = Field(default={})
    min_genes: NonNegativeInt = 0
    max_genes: PositiveInt | None = None
    min_counts: NonNegativeInt = 0
    max_counts: PositiveInt | None = None
    max_mito: float = Field(default=1, ge=0, le=1)
    min_cells: NonNegativeInt = 0
    doublets: Doublets | None = None

    @field_validator("doublets", mode="before")
    @classmethod
    def _short_form(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str) else given or None


class Calls(Section):
    """What counts as differentially expressed."""

    padj: float = Field(default=0.05, gt=0, le=1)
    log2fc: NonNegativeFloat | None = None
    log2_mean: float | None = None
    log2_mean_diff: float | None = None
