from donorwise.config.study import Study
from donorwise.layout import StudyFiles
from donorwise.report.page import write_report

from _job import job

with job(snakemake):
    files = StudyFiles(snakemake.config["outdir"], snakemake.wildcards.study)
    write_report(files, Study.parse(snakemake.params.study), snakemake.params.seed, snakemake.input.data_notes)
