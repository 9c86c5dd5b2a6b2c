from donorwise.files import write_table
from donorwise.qc.summary import sample_summary

from _job import job, study_counts

with job(snakemake), study_counts(snakemake) as (counts, cells):
    params = snakemake.params
    write_table(sample_summary(cells, counts.obs, params.conditions, **params.columns), snakemake.output[0])
