from donorwise.describe.tables import effect_tables
from donorwise.files import read_table, write_table
from donorwise.normalize.fitted import read_variants
from donorwise.sums.store import read_sums

from _job import job

with job(snakemake):
    variants = read_variants(snakemake.params.variants, snakemake.input.fitted)
    tables = effect_tables(read_sums(snakemake.input.sums), read_table(snakemake.input.genes), variants)
    for table, path in zip(tables, snakemake.output, strict=True):
        write_table(table, path)
