"""What every script does around its work: threads, the log, the notes and bad input."""

import os
import sys
import traceback
from contextlib import contextmanager
from pathlib import Path

from donorwise.errors import INPUT_ERROR_EXIT, InputError
from donorwise.layout import input_error_file
from donorwise.notes import collect_notes


@contextmanager
def job(snakemake):
    os.environ["DONORWISE_THREADS"] = str(snakemake.threads)
    subject = "/".join(snakemake.wildcards)
    with Path(snakemake.log[0]).open("w", encoding="utf-8") as log, collect_notes() as notes:
        try:
            yield
        except InputError as error:
            print(*notes, f"Error: {error}", sep="\n", file=log)
            Path(input_error_file(snakemake.config["outdir"])).write_text(f"{subject}: {error}", encoding="utf-8")
            sys.exit(INPUT_ERROR_EXIT)
        except Exception:
            print(*notes, traceback.format_exc(), sep="\n", file=log)
            raise
        print(*notes, "Done.", sep="\n", file=log)
    if path := snakemake.output.get("notes") or snakemake.output.get("quiet_notes"):
        Path(path).write_text("".join(f"{text}\n" for text in notes), encoding="utf-8")
    if snakemake.output.get("notes"):
        print(*(f"{subject}: {text}\n" for text in notes), sep="", end="", file=sys.stderr)


@contextmanager
def study_counts(snakemake):
    """The study's counts, with any clusters as cell columns, and QC's table of the cells."""
    from donorwise.clustering.halves import with_clusters
    from donorwise.files import read_table
    from donorwise.read.h5ad import open_counts

    with open_counts(snakemake.input.data, snakemake.params.layer) as counts:
        if path := snakemake.input.get("clusters"):
            counts = with_clusters(counts, read_table(path))
        yield counts, read_table(snakemake.input.cells)
