from donorwise.files import write_table
from donorwise.normalize.fitted import read_variants
from donorwise.normalize.summary import summarise
from donorwise.read.labels import labels

from _job import job, study_counts

with job(snakemake), study_counts(snakemake) as (counts, cells):
    params = snakemake.params
    cells["cell_type"] = labels(counts.obs, params.cell_type, "cell_type")
    found = summarise(counts, cells, read_variants(params.variants, snakemake.input.fitted), params.genes, params.seed)
    for name, path in snakemake.output.items():
        write_table(getattr(found, name), path)
