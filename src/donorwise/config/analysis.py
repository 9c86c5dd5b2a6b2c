"""The settings of one analysis, whichever way it comes in."""

from typing import Any, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, field_validator, model_validator

from donorwise.schema import Level, OneOrMore, Section


class Columns(Section):
    """The cell columns that describe the experiment."""

    donor: str = Field(description="the cell column that holds the replicate; pairing is read from the data")
    batch: str | None = Field(default=None, description="a cell column, nested in or crossed with the donor")
    sample: str | None = Field(
        default=None,
        description="a cell column that tells a donor's libraries apart; by default each donor x group x batch is one",
    )
    covariates: OneOrMore[str] = Field(
        default=[], description="cell columns to adjust for. Numbers are continuous; anything else is a factor"
    )
    library_size: str | None = Field(
        default=None,
        description="a cell column of total counts, for files that hold only some genes. It then sets every offset",
    )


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

    @property
    def is_two_groups(self) -> bool:
        return not (self.continuous or self.interaction or self.any_difference)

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

    column: str = Field(description="`scrublet`, or a cell column that marks doublets")
    levels: OneOrMore[Level] = Field(
        default=[],
        description="its marks of a doublet; by default `doublet`, `multiplet`, `DBL`, `true`, `yes` and `1`",
    )


class QC(Section):
    exclude: dict[str, OneOrMore[Level]] = Field(default={}, description="cell columns, each with the levels to remove")
    min_genes: NonNegativeInt = Field(default=0, description="remove cells with fewer detected genes")
    max_genes: PositiveInt | None = Field(default=None, description="or with more")
    min_counts: NonNegativeInt = Field(default=0, description="remove cells with a lower total count")
    max_counts: PositiveInt | None = Field(default=None, description="or with a higher one")
    max_mito: float = Field(
        default=1,
        ge=0,
        le=1,
        description="remove cells with a larger share of counts in genes that start with `MT-` or `mt:`",
    )
    min_cells: NonNegativeInt = Field(
        default=0, description="test no gene that fewer cells have. It keeps its row, and counts towards library sizes"
    )
    doublets: Doublets | None = Field(default=None, description="`scrublet`, a cell column, or both keys below")

    @field_validator("doublets", mode="before")
    @classmethod
    def _short_form(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str) else given or None


class Calls(Section):
    """What counts as differentially expressed."""

    padj: float = Field(default=0.05, gt=0, le=1, description="a gene is called if its `padj` is below this")
    log2fc: NonNegativeFloat | None = Field(default=None, description="and its absolute `log2fc` is above this")
    log2_mean: float | None = Field(
        default=None, description="and log2(m1 m2) / 2 is above this, for the groups' raw means"
    )
    log2_mean_diff: float | None = Field(default=None, description="or log2 of their absolute difference is above this")
