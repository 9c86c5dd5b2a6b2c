"""The settings of a simulated study. docs/simulation.md describes the model."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from donorwise.schema import Section, existing_file

MAX_VALUES = 10**12


class Factors(Section):
    """Splatter's multipliers of the genes' means: log-normal, or the inverse of that."""

    share: float = Field(default=1, ge=0, le=1, description="of the genes that get a factor")
    location: float = Field(default=0, ge=-10, le=10, description="the mean of its natural log")
    scale: float = Field(default=0, ge=0, le=5, description="the sd of its natural log")
    down: float = Field(default=0.5, ge=0, le=1, description="the share of factors that lower the mean")


class Batch(Factors):
    donors: int = Field(ge=1, le=1000, description="in this batch")
    treated: NonNegativeInt | None = Field(default=None, description="of those, if unpaired; by default every other")


class Splat(Section):
    """Splatter's parameters, with its defaults but for the library size."""

    mean_shape: PositiveFloat = Field(default=0.6, description="of the gamma distribution of the genes' means")
    mean_rate: PositiveFloat = Field(default=0.3, description="of the same")
    library_location: float | None = Field(
        default=None, ge=0, le=15, description="the mean log library size; by default one count for each gene"
    )
    library_scale: float = Field(default=0.2, ge=0, le=2, description="the sd of the log library size")
    outlier_share: float = Field(
        default=0.05, ge=0, le=1, description="of genes whose mean is a multiple of the median"
    )
    outlier_location: float = Field(default=4, ge=0, le=10, description="the mean log of that multiple")
    outlier_scale: float = Field(default=0.5, ge=0, le=5, description="the sd of its log")
    bcv: float = Field(default=0.1, ge=0, le=10, description="the cells' common coefficient of variation")
    bcv_df: float = Field(default=60, ge=1, description="how alike the genes' coefficients are")


class Simulation(Section):
    donors: int = Field(default=8, ge=2, le=1000, description="ignored where `batches` gives them")
    paired: bool = Field(default=True, description="whether each donor is in both groups")
    libraries: int = Field(default=1, ge=1, le=20, description="for each donor and group")
    shared_libraries: bool = Field(default=False, description="whether a library holds both of a donor's groups")
    cell_types: int = Field(default=2, ge=1, le=50, description="how many")
    cells: int = Field(default=100, ge=1, le=100_000, description="the mean for a library, group and cell type")
    cell_shape: NonNegativeFloat = Field(default=8, description="of the gamma distribution of that; 0 fixes the number")
    genes: int = Field(default=2000, ge=50, le=100_000, description="how many")
    splat: Splat = Field(default=Splat(), description="the genes' means, the library sizes and the cells' noise")
    like: Annotated[str, AfterValidator(existing_file)] | None = Field(
        default=None, description="a file of counts from which to estimate what `splat` does not set"
    )
    population: bool = Field(default=False, description="whether donors vary as in splatPop")
    donor_sd: NonNegativeFloat = Field(default=0.25, le=5, description="of each gene's log mean, among donors")
    sample_sd: NonNegativeFloat = Field(default=0.15, le=5, description="the same, among libraries")
    donor_effect: Factors = Field(default=Factors(), description="Splatter's batch factors, for each donor")
    library_effect: Factors = Field(default=Factors(), description="the same, for each library")
    type_effect: Factors = Field(
        default=Factors(share=0.2, location=1, scale=0.4),
        description="the same, for each cell type if there are several",
    )
    batches: list[Batch] = Field(default=[], max_length=100, description="each with its donors and its factors")
    batch_effects: Literal["shared", "by_donor"] = Field(
        default="shared", description="`by_donor` draws them anew for each donor, so that a batch shares no shift"
    )
    treated_effect: Factors = Field(default=Factors(), description="Splatter's DE factors, in the treated group")
    control_effect: Factors = Field(default=Factors(), description="the same, in the control group")
    term: str = Field(default="GO:0051607", description="the GO term that planted genes come from")
    planted: NonNegativeInt = Field(
        default=80, description="genes of the term that go up; with 0, genes get no symbols"
    )
    log2fc: float = Field(default=1.5, ge=-10, le=10, description="each planted gene gets 0.5 to 1.5 times this effect")

    @property
    def n_donors(self) -> int:
        return sum(batch.donors for batch in self.batches) or self.donors

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.n_donors * (1 + self.paired) * self.libraries * self.cell_types * self.cells * self.genes > MAX_VALUES:
            raise ValueError(f"a simulation is limited to {MAX_VALUES:,} cells x genes. Ask for fewer.")
        if any((batch.treated or 0) > batch.donors for batch in self.batches):
            raise ValueError("a batch has more `treated` donors than `donors`.")
        return self
