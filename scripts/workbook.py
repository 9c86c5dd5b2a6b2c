from donorwise.config.study import Study
from donorwise.layout import StudyFiles
from donorwise.report.workbook import write_workbook

from _job import job

with job(snakemake):
    files = StudyFiles(snakemake.config["outdir"], snakemake.wildcards.study)
    write_workbook(files, Study.parse(snakemake.params.study))
