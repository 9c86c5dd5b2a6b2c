from donorwise.enrichment.collections import read_collections
from donorwise.enrichment.ranked import ranked_enrichment
from donorwise.enrichment.terms import each_tested
from donorwise.files import read_table, write_table
from donorwise.sums.store import read_sums

from _job import job

with job(snakemake):
    params, table, sets = snakemake.params, read_table(snakemake.input.table), read_collections(snakemake.input.sets)
    tested = list(each_tested(table, sets, params.min_size, params.max_size))
    cell_types = read_sums(snakemake.input.sums, only={own.cell_type for own in tested})
    write_table(ranked_enrichment(tested, cell_types, params.seed), snakemake.output[0])
