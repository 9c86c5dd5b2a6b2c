import numpy as np
import pandas as pd

from donorwise.benchmark.parts import simulated_parts, study_parts, varied
from donorwise.benchmark.structure import cell_structure
from donorwise.benchmark.trial import trials, write_trials
from donorwise.config.analysis import Columns, Comparison
from donorwise.config.benchmark import Entry, Scenario
from donorwise.files import write_table

from _job import job, study_counts


def parts():
    if scenario.simulate:
        yield from simulated_parts(scenario, seed)
        return
    with study_counts(snakemake) as (counts, cells):
        settings = Columns.parse(params.columns), Comparison.parse(params.comparison)
        yield from study_parts(counts, cells, *settings, snakemake.input.truth)


with job(snakemake):
    params, repeat = snakemake.params, int(snakemake.wildcards.repeat)
    scenario, entries = (
        Scenario.parse(params.scenario),
        {name: Entry.parse(own) for name, own in params.entries.items()},
    )
    rng = np.random.default_rng([params.seed, repeat])
    seed, found, cells = int(rng.integers(2**31)), [], pd.DataFrame(columns=["donor"])
    for part in (each for whole in parts() for each in varied(whole, scenario, rng)):
        if repeat == 1 and not found:
            cells = cell_structure(part, np.random.default_rng(seed))
        found += trials(part, entries, scenario, params.min_detection, seed)
    write_trials(found, snakemake.output.trials)
    write_table(cells, snakemake.output.cells)
