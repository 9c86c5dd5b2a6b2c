"""The config file: studies, their data and their stages."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from donorwise.config.analysis import QC, Calls, Columns, Comparison
from donorwise.config.base import OneOrMore, Section
from donorwise.errors import listing
from donorwise.methods.registry import DEFAULT_METHODS, INSTALLED_METHODS, find_method

SHIPPED_GO, CURRENT_GO = "go_bp", "go_bp_current"


def _existing_file(path: str, info: ValidationInfo) -> str:
    folder = (info.context or {}).get("folder", Path())
    found = (folder / Path(path).expanduser()).resolve()
    if not found.is_file():
        raise ValueError(f"there is no file {found}. Paths start from the config file's folder.")
    return str(found)


def _gene_set_source(source: str, info: ValidationInfo) -> str:
    return source if source in (SHIPPED_GO, CURRENT_GO) else _existing_file(source, info)


def _folder_names(entries: dict[str, Any]) -> dict[str, Any]:
    for name in entries:
        if not re.fullmatch(r"\w([\w .+-]{0,98}[\w+-])?", name):
            raise ValueError(
                f"{name!r} will name a folder: use up to 100 letters, digits, spaces and _ . + -, "
                "starting with a letter or digit."
            )
    if len({name.casefold() for name in entries}) < len(entries):
        raise ValueError("two names differ only in letter case, so their folders can clash. Rename one.")
    return entries


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://", "ftp://")):
        raise ValueError(f"{url!r} must start with https://, http:// or ftp://.")
    return url


Url = Annotated[str, AfterValidator(_web_address)]


class Simulation(Section):
    """A simulated study: see `donorwise.simulate.study`."""

    donors: int = Field(default=8, ge=2, le=1000)
    paired: bool = True
    cell_types: int = Field(default=2, ge=1, le=50)
    cells: int = Field(default=100, ge=1, le=10_000)
    genes: int = Field(default=2000, ge=50, le=15_000)
    term: str = "GO:0051607"
    planted: NonNegativeInt = 80
    log2fc: float = 1.5
    donor_sd: NonNegativeFloat = 0.25
    sample_sd: NonNegativeFloat = 0.15


class Data(Section):
    path: Annotated[str, AfterValidator(_existing_file)] | None = None
    url: Url | None = None
    sha256: str | None = Field(default=None, pattern=r"^[0-9a-fA-F]{64}$")
    simulate: Simulation | None = None
    layer: str | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.path, self.url, self.simulate].count(None) != 2:
            raise ValueError("give exactly one of `path`, `url` and `simulate`.")
        if self.sha256 and not self.url:
            raise ValueError("`sha256` checks a download: give it with `url`, or remove it.")
        return self


class Enrichment(Section):
    # None is `go_bp` where that can be had; sets that the user names must work.
    gene_sets: OneOrMore[Annotated[str, AfterValidator(_gene_set_source)]] | None = None
    go_url: Url = "https://current.geneontology.org"
    min_size: int = Field(default=10, ge=1)
    max_size: int = Field(default=500, ge=1)


def _known_methods(names: list[str]) -> list[str]:
    return (
        list(INSTALLED_METHODS) if names == ["all"] else list(dict.fromkeys(find_method(name).name for name in names))
    )


class Nulls(Section):
    permutations: int = Field(default=20, ge=0, le=10_000)
    spike_ins: int = Field(default=10, ge=0, le=10_000)
    genes: int = Field(default=2000, ge=1)
    methods: Annotated[OneOrMore[str], AfterValidator(_known_methods)] | None = None


class Study(Columns):
    data: Data
    comparisons: Annotated[dict[str, Comparison], AfterValidator(_folder_names)] = Field(min_length=1)
    organism: Annotated[str, AfterValidator(str.lower)] = "human"
    qc: QC = QC()
    methods: Annotated[OneOrMore[str], AfterValidator(_known_methods)] = Field(default=[*DEFAULT_METHODS], min_length=1)
    options: dict[str, dict[str, Any]] = Field(default={})
    calls: Calls = Calls()
    nulls: Nulls = Nulls()
    enrichment: Enrichment = Enrichment()

    @property
    def assessed(self) -> list[str]:
        """The methods that the nulls are run for: by default, the primary one."""
        wanted = self.methods[:1] if self.nulls.methods is None else self.nulls.methods
        return [method for method in self.methods if method in wanted and self.nulls.permutations]

    @field_validator("options")
    @classmethod
    def _known_options(cls, options: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        for name, given in options.items():
            find_method(name).options.parse(given, name)
        return options

    @field_validator("nulls", "enrichment", mode="before")
    @classmethod
    def _switch(cls, given: Any, info: ValidationInfo) -> Any:
        off: dict[str, Any] = {"permutations": 0} if info.field_name == "nulls" else {"gene_sets": []}
        return ({} if given else off) if isinstance(given, bool) else given

    @field_validator("nulls")
    @classmethod
    def _methods_that_run(cls, nulls: Nulls, info: ValidationInfo) -> Nulls:
        named = [] if nulls.methods == list(INSTALLED_METHODS) else nulls.methods or []
        if absent := [method for method in named if method not in info.data.get("methods", named)]:
            raise ValueError(f"{listing(absent)} is not among the study's `methods`. Add it there.")
        return nulls


class Config(Section):
    outdir: str = Field(default="results", min_length=1)
    seed: NonNegativeInt = 0
    studies: Annotated[dict[str, Study], AfterValidator(_folder_names)] = Field(min_length=1)

    @field_validator("outdir")
    @classmethod
    def _usable_folder(cls, outdir: str) -> str:
        if "{" in outdir or "}" in outdir:
            raise ValueError("Snakemake reads braces as wildcards. Choose a folder without them.")
        folder = Path(outdir).expanduser()
        if blocker := next((path for path in (folder, *folder.parents) if path.is_file()), None):
            raise ValueError(f"{blocker} is a file. Choose a folder for the results.")
        return str(folder)
