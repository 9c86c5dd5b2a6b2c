from donorwise.config.analysis import QC, Columns
from donorwise.files import write_table
from donorwise.notes import note
from donorwise.qc.filters import screen

from _job import given_counts, job

with job(snakemake):
    params = snakemake.params
    with given_counts(snakemake) as counts:
        note(f"The counts are {counts.source!r}: {len(counts.obs):,} cells x {len(counts.genes):,} genes.")
        screened = screen(counts, Columns.parse(params.columns), QC.parse(params.qc), params.seed)
    write_table(screened.cells, snakemake.output.cells)
    write_table(screened.genes, snakemake.output.genes)
