import pandas as pd

from donorwise.clustering.halves import half, note_overlap
from donorwise.config.analysis import Columns, Comparison
from donorwise.design.build import build_designs
from donorwise.files import read_table, write_table
from donorwise.sums.accumulate import sum_counts
from donorwise.sums.store import write_sums

from _job import job, study_counts

with job(snakemake), study_counts(snakemake) as (counts, cells):
    params, comparison = snakemake.params, Comparison.parse(snakemake.params.comparison)
    if snakemake.input.seen_clusters:
        note_overlap(comparison, read_table(snakemake.input.seen_clusters), counts.obs)
        counts, cells = half(counts, cells, params.seed, for_testing=True)
    designs = build_designs(counts.obs, cells, Columns.parse(params.columns), comparison)
    write_sums(sum_counts(counts, designs, keep_cells=snakemake.rule == "cells"), snakemake.output.sums)
    if path := snakemake.output.get("design"):
        write_table(pd.concat(design.sample_table() for design in designs), path)
