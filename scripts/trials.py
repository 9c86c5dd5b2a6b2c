from donorwise.benchmark.parts import study_parts
from donorwise.benchmark.repeat import run_repeat
from donorwise.benchmark.trial import write_trials
from donorwise.config.analysis import Columns, Comparison
from donorwise.config.benchmark import Entry, Scenario
from donorwise.files import write_table

from _job import job, study_counts


def real_parts():
    with study_counts(snakemake) as (counts, cells):
        settings = Columns.parse(params.columns), Comparison.parse(params.comparison)
        yield from study_parts(counts, cells, *settings, snakemake.input.truth)


with job(snakemake):
    params, repeat = snakemake.params, int(snakemake.wildcards.repeat)
    scenario = Scenario.parse(params.scenario)
    entries = {name: Entry.parse(own) for name, own in params.entries.items()}
    found, cells = run_repeat(scenario, real_parts(), entries, params.min_detection, params.seed, repeat)
    write_trials(found, snakemake.output.trials)
    write_table(cells, snakemake.output.cells)
