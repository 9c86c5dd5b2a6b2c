from donorwise.normalize.fitted import write_fitted
from donorwise.normalize.study import fit_normalization

from _job import job, study_counts

with job(snakemake), study_counts(snakemake) as (counts, cells):
    fitted = fit_normalization(snakemake.wildcards.normalization, counts, cells, snakemake.params.integrate_by)
    write_fitted(fitted, snakemake.output.fitted)
