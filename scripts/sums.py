"""Each rule that uses this script names the outputs that it wants."""

import sys

import pandas as pd

from donorwise.clustering.halves import half, note_overlap
from donorwise.config.analysis import Columns, Comparison
from donorwise.design.build import build_designs
from donorwise.design.overview import note_confounders, overview, overview_text
from donorwise.files import read_table, write_table
from donorwise.notes import collect_notes, note
from donorwise.sums.accumulate import sketches, sum_counts, sum_file
from donorwise.sums.store import read_pieces, write_pieces, write_sums

from _job import job, study_counts

with job(snakemake), study_counts(snakemake) as (counts, cells):
    params, given, wanted = snakemake.params, snakemake.input, snakemake.output
    columns, comparison = Columns.parse(params.columns), Comparison.parse(params.comparison)
    with collect_notes() as notes:
        if given.seen_clusters:
            note_overlap(comparison, read_table(given.seen_clusters), counts.obs)
            counts, cells = half(counts, cells, params.seed, for_testing=True)
        designs = build_designs(counts.obs, cells, columns, comparison)

    if wanted.get("sums"):
        for text in notes:
            note(text)
        note_confounders(counts.obs, designs, columns, comparison)
        print(f"{'/'.join(snakemake.wildcards)}: {overview_text(check := overview(designs))}", file=sys.stderr)
        write_table(check, wanted.check)
        write_table(pd.concat(design.sample_table() for design in designs), wanted.design)
        write_sums(sum_counts(counts, designs, pieces=read_pieces(given.pieces) if given.pieces else None), wanted.sums)
    if wanted.get("pieces"):
        write_pieces(sum_file(counts, designs, int(snakemake.wildcards.part)), wanted.pieces)
    if wanted.get("cells"):
        write_sums(sum_counts(counts, designs, keep_cells=True), wanted.cells)
    if wanted.get("sketch"):
        write_sums(sum_counts(counts, sketches(counts, designs), keep_cells=True), wanted.sketch)
