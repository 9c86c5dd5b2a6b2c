from donorwise.files import read_table, write_table
from donorwise.methods.registry import find_method
from donorwise.sums.store import read_sums
from donorwise.table.assemble import result_table

from _job import job

with job(snakemake):
    method = find_method(snakemake.wildcards.method)
    options, genes = method.options.parse(snakemake.params.options), read_table(snakemake.input.genes)
    table = result_table(read_sums(snakemake.input.sums), genes, method, options, must_test=snakemake.params.primary)
    write_table(table, snakemake.output.table)
