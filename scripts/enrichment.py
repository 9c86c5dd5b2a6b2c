from donorwise.enrichment.collections import read_collections
from donorwise.enrichment.over_representation import over_representation
from donorwise.files import read_table, write_table

from _job import job

with job(snakemake):
    table, sets = read_table(snakemake.input.table), read_collections(snakemake.input.sets)
    terms = over_representation(table, sets, snakemake.params.min_size, snakemake.params.max_size)
    write_table(terms, snakemake.output[0])
