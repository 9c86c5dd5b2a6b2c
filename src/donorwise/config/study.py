"""A study: its data and its stages."""

from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    Field,
    ValidationInfo,
    field_validator,
)

from donorwise.config.analysis import QC, Calls, Columns, Comparison
from donorwise.config.data import Data, Url
from donorwise.config.stages import NORMALIZATIONS, Clustering, Normalizing, is_cluster_column
from donorwise.errors import listing
from donorwise.methods.registry import DEFAULT_METHODS, INSTALLED_METHODS, find_method
from donorwise.schema import OneOrMore, Section, existing_file, folder_names

SHIPPED_GO, CURRENT_GO = "go_bp", "go_bp_current"


def _gene_set_source(source: str, info: ValidationInfo) -> str:
    return source if source in (SHIPPED_GO, CURRENT_GO) else existing_file(source, info)


class Enrichment(Section):
    # None is `go_bp` where that can be had; sets that the user names must work.
    gene_sets: OneOrMore[Annotated[str, AfterValidator(_gene_set_source)]] | None = Field(
        default=None,
        description="`go_bp`, `go_bp_current` and paths of GMT files; by default `go_bp`, where it can be had",
    )
    go_url: Url = Field(
        default="https://current.geneontology.org", description="or a mirror, or a release with the same layout"
    )
    min_size: int = Field(default=10, ge=1, description="of a set, in tested genes")
    max_size: int = Field(default=500, ge=1, description="likewise")
    ranked: bool = Field(default=True, description="also run GSEA on the primary method's ranking")


def _known_methods(names: list[str]) -> list[str]:
    return (
        list(INSTALLED_METHODS) if names == ["all"] else list(dict.fromkeys(find_method(name).name for name in names))
    )


class Nulls(Section):
    permutations: int = Field(default=20, ge=0, le=10_000, description="draws of each null; 0 turns the stage off")
    spike_ins: int = Field(default=10, ge=0, le=10_000, description="draws with planted effects")
    genes: int | None = Field(
        default=None,
        ge=1,
        description="the most to draw in a cell type; by default 2,000, falling to 300 as samples grow from 30 to 200",
    )
    methods: Annotated[OneOrMore[str], AfterValidator(_known_methods)] | None = Field(
        default=None, description="those to check, or `all`; by default the primary one"
    )


# What `false` and `true` mean for each stage.
_SWITCHES: dict[str, tuple[Any, Any]] = {
    "clustering": (None, {}),
    "normalizations": ([], NORMALIZATIONS),
    "nulls": ({"permutations": 0}, {}),
    "enrichment": ({"gene_sets": [], "ranked": False}, {}),
}


class Study(Columns, Normalizing):
    data: Data = Field(description="exactly one of `path`, `url`, `samples`, `simulate` and `reader`")
    comparisons: Annotated[dict[str, Comparison], AfterValidator(folder_names)] = Field(
        min_length=1, description="by name"
    )
    organism: Annotated[str, AfterValidator(str.lower)] = Field(
        default="human",
        description="for GO: human, mouse, rat, zebrafish, fly, worm, yeast, arabidopsis, chicken, cow, dog or pig",
    )
    cell_type: str | None = Field(
        default=None,
        description="the cell column that the study's figures group by; by default the first `by`, else its condition",
    )
    qc: QC = Field(default=QC(), description="empty cells, and those with no donor, are always removed")
    clustering: Clustering | None = Field(
        default=None, description="HIPPO; adds the cell columns `hippo` and `hippo_k2`, `hippo_k3`, ..."
    )
    umap: bool | None = Field(default=None, description="draw one; by default where there is a clustering")
    show_genes: OneOrMore[str] = Field(
        default=[], max_length=20, description="genes whose counts get a histogram under each normalisation"
    )
    variance: bool = Field(default=True, description="partition each gene's variance")
    methods: Annotated[OneOrMore[str], AfterValidator(_known_methods)] = Field(
        default=[*DEFAULT_METHODS], min_length=1, description="a list, or `all`; the first is the primary one"
    )
    options: dict[str, dict[str, Any]] = Field(default={}, description="for each method, its options")
    calls: Calls = Field(default=Calls(), description="what `is_de` means; changing it refits nothing")
    nulls: Nulls = Field(default=Nulls(), description="the calibration check; `false` turns it off")
    enrichment: Enrichment = Field(default=Enrichment(), description="`false` turns it off")

    @property
    def assessed(self) -> list[str]:
        """The methods that the nulls are run for: by default, the primary one."""
        wanted = self.methods[:1] if self.nulls.methods is None else self.nulls.methods
        return [method for method in self.methods if method in wanted and self.nulls.permutations]

    @property
    def has_umap(self) -> bool:
        return self.clustering is not None if self.umap is None else self.umap

    @property
    def kind_column(self) -> str:
        """What the study's cells are grouped by in its figures."""
        first = next(iter(self.comparisons.values()))
        return self.cell_type or first.by or (self.donor if first.continuous else first.condition)

    def needs_clusters(self, *columns: str | None) -> bool:
        return self.clustering is not None and any(map(is_cluster_column, columns))

    def splits_counts(self, comparison: str) -> bool:
        """Whether the comparison's groups are clusters, which must not be tested on the counts that made them."""
        own = self.comparisons[comparison]
        is_on = self.clustering is not None and self.clustering.split_counts
        return is_on and any(map(is_cluster_column, (own.condition, getattr(own.interaction, "column", None))))

    @field_validator("options")
    @classmethod
    def _known_options(cls, options: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        for name, given in options.items():
            find_method(name).options.parse(given, name)
        return options

    @field_validator(*_SWITCHES, mode="before")
    @classmethod
    def _switch(cls, given: Any, info: ValidationInfo) -> Any:
        return _SWITCHES[str(info.field_name)][given] if isinstance(given, bool) else given

    @field_validator("nulls")
    @classmethod
    def _methods_that_run(cls, nulls: Nulls, info: ValidationInfo) -> Nulls:
        named = [] if nulls.methods == list(INSTALLED_METHODS) else nulls.methods or []
        if absent := [method for method in named if method not in info.data.get("methods", named)]:
            raise ValueError(f"{listing(absent)} is not among the study's `methods`. Add it there.")
        return nulls
