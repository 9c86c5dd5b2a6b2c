"""Hashes of the code behind a rule. Snakemake sees edits to a script, but not to what it imports."""

import re
from functools import cache
from hashlib import sha256
from pathlib import Path

from donorwise.paths import PACKAGE, ROOT

_IMPORT = re.compile(r"^\s*from donorwise\.([\w.]+) import (\w*)", re.MULTILINE)


@cache
def fingerprint(script: str, *more: str) -> str:
    """Hash `scripts/<script>.py`, the package files `more`, and all of the package that they import."""
    files: set[Path] = set()
    waiting = {
        ROOT / "scripts" / f"{script}.py",
        ROOT / "scripts" / "_job.py",
        *(path for name in more for path in PACKAGE.glob(name)),
    }
    while waiting:
        files |= waiting
        waiting = {module for file in waiting for module in _imports(file)} - files
    return sha256(b"".join(sorted(file.read_bytes() for file in files))).hexdigest()[:12]


@cache
def _imports(file: Path) -> list[Path]:
    found = _IMPORT.findall(file.read_text(encoding="utf-8"))
    names = [name.replace(".", "/") for module, first in found for name in (module, f"{module}.{first}")]
    return [path for name in names if (path := PACKAGE / f"{name}.py").is_file()]
