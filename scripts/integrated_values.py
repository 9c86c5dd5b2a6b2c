from donorwise.files import atomic
from donorwise.normalize.export import normalized_cells
from donorwise.normalize.fitted import read_fitted

from _job import job, study_counts

with job(snakemake), study_counts(snakemake) as (counts, cells), atomic(snakemake.output[0]) as scratch:
    normalized_cells(counts, cells, "integrated", read_fitted(snakemake.input.fitted)).write_h5ad(scratch)
