import pandas as pd

from donorwise.config.study import Nulls
from donorwise.files import read_table, write_table
from donorwise.methods.registry import find_method
from donorwise.normalize.fitted import read_fitted
from donorwise.nulls.assess import assess
from donorwise.progress import progress
from donorwise.sums.store import read_sums

from _job import job

with job(snakemake):
    params, method = snakemake.params, find_method(snakemake.wildcards.method)
    passed_qc = (read_table(snakemake.input.genes)["removed"] == "").to_numpy()
    settings = (method, method.options.parse(params.options), Nulls.parse(params.nulls), params.seed)
    sketches = read_sums(snakemake.input.sketch, read_fitted(snakemake.input.fitted))
    cell_types = progress(zip(read_sums(snakemake.input.sums), sketches, strict=True), "Checking the calibration")
    found = [assess(*cell_type, passed_qc, *settings) for cell_type in cell_types]
    for name, path in snakemake.output.items():
        tables = [getattr(assessment, name) for assessment in found]
        write_table(pd.concat([table for table in tables if len(table)] or tables), path)
