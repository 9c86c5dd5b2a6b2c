"""What a run was made from, so that it can be repeated."""

import hashlib
import json
import platform
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from donorwise.files import PathLike, write_text
from donorwise.paths import PACKAGE
from donorwise.read.formats import files_read

_LIBRARIES = ("donorwise", "snakemake", "anndata", "scanpy", "numpy", "scipy", "pandas", "numba", "pydeseq2", "gseapy")


def write_record(inputs: Iterable[PathLike], config: dict[str, Any], path: PathLike) -> None:
    files = [file for given in map(Path, inputs) for file in files_read(given)]
    code = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(PACKAGE.rglob("*.py")))).hexdigest()
    sums = {str(file): _sha256(file) for file in files}
    record = {"config": config, "sha256": sums, "versions": versions(), "code_sha256": code}
    write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", path)


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for library in _LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:  # under --use-conda, donorwise runs from the checkout
            continue
    return found


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
