"""Telling a file's format from its name. The Snakefile asks too, so nothing heavy is imported."""

from pathlib import Path

STREAMED = (".h5ad", ".zarr")  # read in blocks where they lie; the others are loaded whole, and prepared once
TABLES = (".csv", ".tsv", ".txt", ".tab", ".xlsx")
KNOWN = (*STREAMED, ".h5", ".loom", ".rds", *TABLES)
FOLDER = "folder"


def suffix_of(name: str) -> str:
    """Any unknown one is taken for .h5ad."""
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    return suffix if suffix in (*KNOWN, ".mtx") else ".h5ad"


def format_of(path: Path) -> str:
    suffix = suffix_of(path.name)
    return FOLDER if suffix == ".mtx" or (path.is_dir() and suffix != ".zarr") else suffix


def files_read(path: Path) -> list[Path]:
    """The files behind an input. A Cell Ranger run's reads and reports are not among them."""
    if format_of(path) == FOLDER:
        folder = path if path.is_dir() else path.parent
        return sorted(file for pattern in ("*.mtx*", "*.tsv*") for file in folder.rglob(pattern))
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
