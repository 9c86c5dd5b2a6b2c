"""What every script does around its work: threads, the log, the notes and bad input."""

import errno
import os
import sys
import traceback
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from donorwise.errors import INPUT_ERROR_EXIT, InputError
from donorwise.files import read_table, write_text
from donorwise.layout import input_error_file
from donorwise.notes import collect_notes


@contextmanager
def job(snakemake):
    os.environ["DONORWISE_THREADS"] = str(snakemake.threads)
    subject, log = "/".join(snakemake.wildcards), snakemake.log[0]
    with collect_notes() as notes:
        try:
            yield
            if path := snakemake.output.get("notes") or snakemake.output.get("quiet_notes"):
                write_text("".join(f"{text}\n" for text in notes), path)
            _write([*notes, "Done."], log)
        except Exception as error:
            message = _cure(error)
            _write([*notes, f"Error: {message}" if message else traceback.format_exc()], log)
            if not message:
                raise
            _write([f"{subject}: {message}"], input_error_file(snakemake.config["outdir"]))
            sys.exit(INPUT_ERROR_EXIT)
    if snakemake.output.get("notes"):
        print(*(f"{subject}: {text}\n" for text in notes), sep="", end="", file=sys.stderr)


def _cure(error):
    """The message of an error that the user can put right."""
    if isinstance(error, InputError):
        return str(error)
    if os.strerror(errno.ENOSPC) in f"{error} {error.__context__}":  # h5py has it only in the text
        return "The disk is full. Free some space, and run the same command."
    return None


def _write(lines, path):
    with suppress(OSError):  # on a full disk
        Path(path).write_text("\n".join(lines), encoding="utf-8")


def given_counts(snakemake):
    from donorwise.config.data import Reading
    from donorwise.read.source import open_counts

    reading = Reading.parse(snakemake.params.reading)
    return open_counts(snakemake.input.data, reading.layer, reading.metadata, snakemake.input.prepared)


@contextmanager
def study_counts(snakemake):
    """The study's counts, with any clusters as cell columns, and QC's table of the cells."""
    from donorwise.clustering.halves import with_clusters

    with ExitStack() as files:
        with collect_notes():  # QC has passed them on
            counts = files.enter_context(given_counts(snakemake))
        if path := snakemake.input.get("clusters"):
            counts = with_clusters(counts, read_table(path))
        yield counts, read_table(snakemake.input.cells)
