import pandas as pd

from donorwise.config.analysis import Columns, Comparison
from donorwise.design.build import build_designs
from donorwise.files import read_table, write_table
from donorwise.read.h5ad import open_counts
from donorwise.sums.accumulate import sum_counts
from donorwise.sums.store import write_sums

from _job import job

with job(snakemake):
    params, cells = snakemake.params, read_table(snakemake.input.cells)
    with open_counts(snakemake.input.data, params.layer) as counts:
        designs = build_designs(counts.obs, cells, Columns.parse(params.columns), Comparison.parse(params.comparison))
        write_sums(sum_counts(counts, designs, keep_cells=snakemake.rule == "cells"), snakemake.output.sums)
    if path := snakemake.output.get("design"):
        write_table(pd.concat(design.sample_table() for design in designs), path)
