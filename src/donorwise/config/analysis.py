"""The settings of one analysis, whichever way it comes in."""

from typing import Any, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, field_validator, model_validator

from donorwise.config.base import Level, OneOrMore, Section


class Columns(Section):
    """The cell columns that describe the experiment."""

    donor: str
    batch: str | None = None
    sample: str | None = None
    covariates: OneOrMore[str] = Field(default=[])
    library_size: str | None = None


class Seed(Section):
    seed: NonNegativeInt = 0


class Interaction(Section):
    column: str = Field(description="the cell column by which the effect may differ, such as sex or cell type")
    test: OneOrMore[Level] = Field(default=[], description="the effect is this level's, less the reference level's")
    reference: OneOrMore[Level] = Field(default=[], description="a level, or a list to pool")


class Comparison(Section):
    """A missing level is reported with the data at hand, which lists the levels."""

    condition: str = Field(description="any cell column: a treatment, a region, a cluster, an age")
    test: OneOrMore[Level] = Field(
        default=[], description="a level, or a list to pool; effects are test over reference"
    )
    reference: OneOrMore[Level] = Field(default=[], description="a level, or a list to pool")
    by: str | None = Field(default=None, description="one analysis for each level of this column")
    subset: dict[str, OneOrMore[Level]] = Field(default={}, description="cell columns, each with the levels to keep")
    continuous: bool = Field(default=False, description="the condition is a number, and the effect is its slope")
    any_difference: bool = Field(default=False, description="whether any two levels differ, of those named or of all")
    against_rest: bool = Field(
        default=False, description="each level, of those in `test` or of all, against the others"
    )
    interaction: Interaction | None = Field(default=None, description="whether the effect differs between two groups")

    @property
    def columns(self) -> list[str]:
        names = [self.condition, self.by, self.interaction and self.interaction.column, *self.subset]
        return [name for name in names if isinstance(name, str)]

    def label(self, side: str) -> str:
        """The name of the `test` or `reference` group."""
        if self.continuous:
            return f"{'higher' if side == 'test' else 'lower'} {self.condition}"
        if self.against_rest or self.any_difference:
            return "one level" if side == "test" else "the rest" if self.against_rest else "another"
        return " + ".join(str(level) for level in getattr(self, side))

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = [
            name for name in ("continuous", "any_difference", "against_rest", "interaction") if getattr(self, name)
        ]
        if len(kinds) > 1 and kinds != ["continuous", "interaction"]:
            raise ValueError(f"`{kinds[0]}` and `{kinds[1]}` ask different questions. Make a comparison of each.")
        if (self.continuous and self.test) or ((self.continuous or self.against_rest) and self.reference):
            raise ValueError(f"`{kinds[0]}` has no use for the levels. Remove them, or choose cells with `subset`.")
        if self.interaction and self.interaction.column in (self.condition, self.by):
            raise ValueError("the `interaction` needs a column other than `condition` and `by`.")
        return self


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
