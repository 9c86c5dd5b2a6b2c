from donorwise.config.analysis import QC, Columns
from donorwise.files import write_table
from donorwise.notes import note
from donorwise.qc.filters import screen
from donorwise.read.h5ad import open_counts

from _job import job

with job(snakemake):
    params = snakemake.params
    with open_counts(snakemake.input.data, params.layer) as counts:
        note(f"The counts are {counts.source!r}: {len(counts.obs):,} cells x {len(counts.genes):,} genes.")
        screened = screen(counts, Columns.parse(params.columns), QC.parse(params.qc), params.seed)
    write_table(screened.cells, snakemake.output.cells)
    write_table(screened.genes, snakemake.output.genes)
