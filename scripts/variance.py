from donorwise.describe.tables import variance_table
from donorwise.files import read_table, write_table
from donorwise.normalize.fitted import read_variants
from donorwise.sums.store import read_sums

from _job import job

with job(snakemake):
    variants = read_variants(snakemake.params.variants, snakemake.input.fitted)
    table = variance_table(read_sums(snakemake.input.sums), read_table(snakemake.input.genes), variants)
    write_table(table, snakemake.output.table)
