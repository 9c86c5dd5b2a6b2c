"""The options of each method."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from donorwise.normalize.names import Normalization
from donorwise.schema import OneOrMore, Section

Variant = Literal["corrected", "paper"]  # `paper` keeps the faults that a published figure depends on
Terms = Annotated[OneOrMore[Literal["donor", "sample", "batch"]], Field(min_length=1)]


class Options(Section):
    """A gene is tested if it has a count in more than `min_detection` of the cells, or `enough_cells` of them."""

    min_detection: float = Field(default=0.05, ge=0, lt=1)
    enough_cells: NonNegativeInt | None = 150

    @property
    def reads(self) -> Normalization | None:
        """The values of each cell that the method needs, if sums won't do."""
        return getattr(self, "input", None)

    @property
    def divides_by_library(self) -> bool:
        return self.reads not in (None, "counts", "log_counts")

    @property
    def ignores(self) -> tuple[str, ...]:
        """Which of `batch` and `covariates` the method has no place for."""
        return ()

    def unfiltered(self) -> Self:
        """For genes that are already chosen."""
        return self.model_copy(update={"min_detection": 0})

    @field_validator("enough_cells", mode="before")
    @classmethod
    def _false_is_off(cls, given: Any) -> Any:
        return None if given is False else given


class AddedOptions(Options):
    input: Normalization = "counts"


class DonorwiseOptions(Options):
    scale: Literal["relative", "absolute"] = "relative"
    factors: int = Field(default=4, ge=0, le=20)
    threshold: NonNegativeFloat = math.log2(1.5)


class EdgerOptions(Options):
    variant: Literal["ql", "lrt"] = "ql"
    input: Literal["counts", "cpm"] = "counts"

    @property
    def reads(self) -> Normalization | None:
        return None if self.input == "counts" else self.input


class MixedOptions(Options):
    random: Terms = Field(default=["donor", "sample", "batch"])
    enough_cells: NonNegativeInt | None = None


class BinomialOptions(MixedOptions):
    variant: Variant = "corrected"


class PoissonOptions(MixedOptions):
    offset: bool = False


class AsymptoticOptions(MixedOptions):
    """For models whose originals test as if there were many samples."""

    small_sample: bool | None = None

    @property
    def is_small_sample(self) -> bool:
        """By default, a model without the donor is the original's, and keeps its test."""
        return "donor" in self.random if self.small_sample is None else self.small_sample


class DreamOptions(AsymptoticOptions):
    enough_cells: NonNegativeInt | None = 150


class MmPoissonOptions(AsymptoticOptions):
    variant: Variant = "corrected"

    @property
    def reads(self) -> Normalization | None:
        return "counts" if self.variant == "paper" else None

    @property
    def divides_by_library(self) -> bool:
        return True


class MmVstOptions(AsymptoticOptions):
    variant: Variant = "corrected"

    @property
    def reads(self) -> Normalization:
        return "vst"


class MastOptions(Options):
    enough_cells: NonNegativeInt | None = None
    input: Literal["log_cpm", "log_counts"] = "log_cpm"
    cdr: bool = True


class MastMixedOptions(AsymptoticOptions):
    input: Literal["log_cpm", "log_counts"] = "log_cpm"
    cdr: bool | None = None


class PlainOptions(Options):
    @property
    def ignores(self) -> tuple[str, ...]:
        return "batch", "covariates"


class WilcoxonOptions(PlainOptions):
    input: Normalization = "lognorm"
    version: int = Field(default=4, ge=4, le=5)
    min_log2fc: NonNegativeFloat = 0
    min_pct: float = Field(default=0, ge=0, le=1)

    def unfiltered(self) -> Self:
        return super().unfiltered().model_copy(update={"min_log2fc": 0, "min_pct": 0})


class TtestOptions(PlainOptions):
    input: Normalization = "log_counts"


class DistinctOptions(Options):
    input: Normalization = "log_scaled"


class DrawOptions(Options):
    draws: int = Field(default=10_000, ge=10, le=1_000_000)
    max_draws: int = Field(default=100_000, ge=10, le=10_000_000)
    variant: Variant = "corrected"

    @property
    def divides_by_library(self) -> bool:
        return True

    @property
    def ignores(self) -> tuple[str, ...]:
        return ("batch", "covariates") if self.variant == "paper" else ()


class BootstrapOptions(DrawOptions):
    cells: int = Field(default=200, ge=1, le=10_000)
    small_sample: bool = True

    @property
    def reads(self) -> Normalization:
        return "cpm"

    @property
    def ignores(self) -> tuple[str, ...]:
        return ("covariates",) if self.variant == "paper" else ()


class ScviOptions(Options):
    epochs: PositiveInt | None = None
    delta: PositiveFloat = 0.25
    device: Literal["auto", "cpu", "gpu"] = "auto"

    @property
    def reads(self) -> Normalization:
        return "counts"
