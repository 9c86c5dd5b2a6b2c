"""Around a run: its lock, its one error message, and its last line."""

import atexit
import logging

from donorwise.layout import input_error_file
from donorwise.workflow.claim import claim, drop_snakemake_locks

INPUT_ERROR = Path(input_error_file(CONFIG.outdir))
FOLDERS = [Path(files_of(name).path("")) for name in CONFIG.names]


def say_where():
    for report in (Path(files_of(name).report).absolute() for name in CONFIG.names):
        if report.exists() and not os.environ.get("DONORWISE_LAUNCHED"):
            print(f"Report: {report}", file=sys.stderr)


if workflow.is_main_process and Path(workflow.main_snakefile).resolve().parent == ROOT.resolve():  # not as a module
    drop_snakemake_locks(FOLDERS)


# A job that meets bad input leaves one message, which replaces Snakemake's account of the failed job.
onstart:
    try:
        claim(FOLDERS)
    except InputError as error:
        stop(error)
    INPUT_ERROR.unlink(missing_ok=True)
    logger.addFilter(lambda record: record.levelno < logging.WARNING or not INPUT_ERROR.exists())


onerror:
    if INPUT_ERROR.exists():
        stop(INPUT_ERROR.read_text(encoding="utf-8").strip() or "The disk is full. Free some space, and run the same command.")


onsuccess:
    atexit.register(say_where)
