from donorwise.files import read_table
from donorwise.normalize.fitted import write_fitted
from donorwise.normalize.study import fit_normalization
from donorwise.read.h5ad import open_counts

from _job import job

with job(snakemake), open_counts(snakemake.input.data, snakemake.params.layer) as counts:
    fitted = fit_normalization(snakemake.wildcards.normalization, counts, read_table(snakemake.input.cells))
    write_fitted(fitted, snakemake.output[0])
