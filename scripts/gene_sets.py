from pathlib import Path

from donorwise.config.study import Enrichment
from donorwise.enrichment.collections import gather, write_collections
from donorwise.files import read_table

from _job import job

with job(snakemake):
    params, symbols = snakemake.params, list(read_table(snakemake.input.genes)["symbol"])
    sets = gather(Enrichment.parse(params.enrichment), params.organism, symbols, Path(params.downloads))
    write_collections(sets, snakemake.output.sets)
