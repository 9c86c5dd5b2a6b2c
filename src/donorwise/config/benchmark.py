"""The settings of a benchmark: methods, and the data sets on which they are scored."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from donorwise.config.data import File
from donorwise.config.simulation import Simulation
from donorwise.methods.registry import DEFAULT_METHODS, INSTALLED_METHODS, METHODS, find_method
from donorwise.schema import OneOrMore, Section, folder_names

Size = Annotated[int, Field(ge=50, le=100_000)]


class Entry(Section):
    method: str = Field(description="by default the entry's name")
    options: dict[str, Any] = Field(default={}, description="the method's")

    @model_validator(mode="after")
    def _known(self) -> Self:
        find_method(self.method).options.parse(self.options, "options")
        return self


class Scenario(Section):
    simulate: Simulation | None = Field(default=None, description="a new data set for each repeat")
    study: str | None = Field(default=None, description="or a study of this config, after its QC")
    comparison: str | None = Field(default=None, description="the study's; by default its first")
    batch: Literal["batch", "sample"] | None = Field(
        default=None, description="the simulated column that methods get as the batch; `batch` if there are several"
    )
    repeats: int | None = Field(default=None, ge=1, le=1000, description="by default the benchmark's; 1 for a study")
    truth: File | None = Field(default=None, description="for a study: the genes that differ, one on each line")
    shuffle: bool = Field(default=False, description="a negative control: permute the group labels")
    subsets: Literal["by", "donors"] | None = Field(
        default=None, description="score reproducibility, between the levels of `by` or between halves of the donors"
    )
    variable_genes: float = Field(default=1, gt=0, le=1, description="test only this share: the most variable")
    log_cells: bool = Field(default=False, description="adjust for the log of each sample's number of cells")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.simulate is None) == (self.study is None):
            raise ValueError("give exactly one of `simulate` and `study`.")
        if self.study and not (self.truth or self.shuffle or self.subsets):
            raise ValueError("a study has no known truth. Give `truth`, `shuffle` or `subsets`.")
        if wrong := self.model_fields_set & ({"batch"} if self.study else {"truth", "comparison"}):
            raise ValueError(f"`{wrong.pop()}` has no meaning for this kind of scenario. Remove it.")
        return self


class Runtime(Section):
    cells: OneOrMore[Size] = Field(default=[100, 1000, 10_000], description="tried with `fixed` genes")
    genes: OneOrMore[Size] = Field(default=[100, 1000, 10_000], description="tried with `fixed` cells")
    fixed: Size = Field(default=1000, description="the size that is held")
    repeats: int = Field(default=3, ge=1, le=100, description="data sets of each size")


class Benchmark(Section):
    methods: dict[str, Entry] = Field(
        default={name: Entry(method=name) for name in DEFAULT_METHODS},
        min_length=1,
        description="a list, `all`, or names, each with a `method` and its `options`",
    )
    scenarios: Annotated[dict[str, Scenario], AfterValidator(folder_names)] = Field(default={}, description="by name")
    repeats: int = Field(default=20, ge=1, le=1000, description="of each simulated scenario")
    min_detection: float = Field(default=0.1, ge=0, lt=1, description="keep genes with a count in more of the cells")
    top: int = Field(default=100, ge=1, description="the genes whose overlap is the headline of reproducibility")
    runtime: Runtime | None = Field(default=None, description="time each method on one core")

    def n_repeats(self, scenario: str) -> int:
        own = self.scenarios[scenario]
        return own.repeats or (self.repeats if own.simulate or own.shuffle or own.subsets == "donors" else 1)

    @property
    def by_environment(self) -> dict[str, dict[str, Entry]]:
        """The entries that each conda environment runs."""
        found: dict[str, dict[str, Entry]] = {}
        for name, entry in self.methods.items():
            found.setdefault(METHODS[entry.method].environment, {})[name] = entry
        return found

    @field_validator("methods", mode="before")
    @classmethod
    def _short_forms(cls, given: Any) -> Any:
        given = list(INSTALLED_METHODS) if given == "all" else [given] if isinstance(given, str) else given
        given = dict.fromkeys(map(str, given)) if isinstance(given, list) else given
        if not isinstance(given, dict):
            return given
        return {
            name: {"method": name} | (own or {}) if isinstance(own or {}, dict) else own for name, own in given.items()
        }

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not self.scenarios and not self.runtime:
            raise ValueError("give `scenarios` or `runtime`.")
        return self
