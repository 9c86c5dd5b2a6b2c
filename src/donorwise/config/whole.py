"""A whole config: studies and benchmarks."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, NonNegativeInt, field_validator, model_validator

from donorwise.config.benchmark import Benchmark
from donorwise.config.study import Study
from donorwise.errors import choices
from donorwise.schema import Section, folder_names


class Config(Section):
    outdir: str = Field(default="results", min_length=1, description="the folder of results")
    seed: NonNegativeInt = Field(default=0, description="for every random step")
    studies: Annotated[dict[str, Study], AfterValidator(folder_names)] = Field(default={}, description="by name")
    benchmarks: Annotated[dict[str, Benchmark], AfterValidator(folder_names)] = Field(default={}, description="by name")

    @property
    def names(self) -> list[str]:
        """Each has a folder of results, with a report."""
        return [*self.studies, *self.benchmarks]

    @property
    def methods(self) -> set[str]:
        entries = (entry for benchmark in self.benchmarks.values() for entry in benchmark.methods.values())
        return {entry.method for entry in entries}.union(*(study.methods for study in self.studies.values()))

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if not self.names:
            raise ValueError("studies: this key is required; add it, or `benchmarks`")
        if len({name.casefold() for name in self.names}) < len(self.names):
            raise ValueError("a study and a benchmark share a name, and so a folder. Rename one.")
        for scenario in (each for benchmark in self.benchmarks.values() for each in benchmark.scenarios.values()):
            if scenario.study and scenario.study not in self.studies:
                raise ValueError(f"there is no study {scenario.study!r}. {choices(scenario.study, self.studies)}")
            if scenario.comparison and scenario.comparison not in (
                known := self.studies[str(scenario.study)].comparisons
            ):
                raise ValueError(
                    f"there is no comparison {scenario.comparison!r}. {choices(scenario.comparison, known)}"
                )
        return self

    @field_validator("outdir")
    @classmethod
    def _usable_folder(cls, outdir: str) -> str:
        if "{" in outdir or "}" in outdir:
            raise ValueError("Snakemake reads braces as wildcards. Choose a folder without them.")
        folder = Path(outdir).expanduser()
        if blocker := next((path for path in (folder, *folder.parents) if path.is_file()), None):
            raise ValueError(f"{blocker} is a file. Choose a folder for the results.")
        return str(folder)
