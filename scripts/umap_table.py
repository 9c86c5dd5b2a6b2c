from donorwise.clustering.embedding import umap_table
from donorwise.files import write_table

from _job import job, study_counts

with job(snakemake), study_counts(snakemake) as (counts, cells):
    write_table(umap_table(counts, cells, snakemake.params.columns, snakemake.params.seed), snakemake.output.table)
