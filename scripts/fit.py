from donorwise.files import read_table, write_table
from donorwise.methods.registry import find_method
from donorwise.normalize.fitted import read_fitted
from donorwise.sums.store import read_sums
from donorwise.table.assemble import result_table

from _job import job

with job(snakemake):
    params, method = snakemake.params, find_method(snakemake.wildcards.method)
    options, genes = method.options.parse(params.options), read_table(snakemake.input.genes)
    cell_types = read_sums(snakemake.input.sums, read_fitted(snakemake.input.fitted))
    table = result_table(cell_types, genes, method, options, seed=params.seed, must_test=params.primary)
    write_table(table, snakemake.output.table)
