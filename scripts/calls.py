from donorwise.config.analysis import Calls
from donorwise.files import read_table, write_table
from donorwise.table.calls import is_de

from _job import job

with job(snakemake):
    table = read_table(snakemake.input[0])
    write_table(table.assign(is_de=is_de(table, Calls.parse(snakemake.params.calls))), snakemake.output[0])
