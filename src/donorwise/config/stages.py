"""The settings of a study's optional stages."""

import re
from typing import Annotated

from pydantic import Field, NonNegativeFloat

from donorwise.config.base import Level, OneOrMore, Section
from donorwise.methods.options import Normalization

NORMALIZATIONS: list[Normalization] = ["cpm", "lognorm"]


class Normalizing(Section):
    normalizations: OneOrMore[Normalization] = Field(default=NORMALIZATIONS)
    integrate_by: str | None = None

    @property
    def variants(self) -> list[str]:
        """The raw counts and each normalisation."""
        return list(dict.fromkeys(["counts", *self.normalizations]))


class Clustering(Section):
    k: int = Field(default=20, ge=2, le=200)
    z: NonNegativeFloat = 2
    subset: dict[str, OneOrMore[Level]] = Field(default={})
    markers: dict[str, Annotated[OneOrMore[str], Field(min_length=1)]] = Field(default={})
    split_counts: bool = True


def is_cluster_column(name: str | None) -> bool:
    return bool(re.fullmatch(r"hippo(_k\d+|_type|_name)?", name or ""))
