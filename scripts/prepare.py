from pathlib import Path

from donorwise.config.data import Metadata
from donorwise.read.metadata import cell_ids
from donorwise.read.prepare import prepare

from _job import job

with job(snakemake):
    cells = cell_ids([Metadata(path=path) for path in snakemake.input.metadata])
    prepare(list(map(Path, snakemake.input.files)), snakemake.params.layer, cells, snakemake.output.prepared)
