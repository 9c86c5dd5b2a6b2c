"""The settings of a study's optional stages."""

import re
from typing import Annotated

from pydantic import Field, NonNegativeFloat

from donorwise.normalize.names import Normalization
from donorwise.schema import Level, OneOrMore, Section

NORMALIZATIONS: list[Normalization] = ["cpm", "lognorm"]


class Normalizing(Section):
    normalizations: OneOrMore[Normalization] = Field(
        default=NORMALIZATIONS, description="the variants to describe and partition"
    )
    integrate_by: str | None = Field(
        default=None, description="the cell column that `integrated` corrects for; by default the batch, else the donor"
    )

    @property
    def variants(self) -> list[str]:
        """The raw counts and each normalisation."""
        return list(dict.fromkeys(["counts", *self.normalizations]))


class Clustering(Section):
    k: int = Field(default=20, ge=2, le=200, description="the most clusters")
    z: NonNegativeFloat = Field(
        default=2, description="a gene is a feature if its excess of zeros is above so many standard errors"
    )
    subset: dict[str, OneOrMore[Level]] = Field(default={}, description="cell columns, each with the levels to cluster")
    markers: dict[str, Annotated[OneOrMore[str], Field(min_length=1)]] = Field(
        default={}, description="names of cell types, each with its genes; adds `hippo_type` and `hippo_name`"
    )
    split_counts: bool = Field(
        default=True, description="test clusters on the half of each count that did not make them"
    )


def is_cluster_column(name: str | None) -> bool:
    return bool(re.fullmatch(r"hippo(_k\d+|_type|_name)?", name or ""))
