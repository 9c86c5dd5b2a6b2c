"""Gene sets in GMT files."""

import csv
import gzip
from pathlib import Path
from typing import NamedTuple

from donorwise.errors import InputError
from donorwise.notes import note


class GeneSet(NamedTuple):
    name: str
    genes: list[str]


GeneSets = dict[str, GeneSet]


def read_gmt(path: Path) -> GeneSets:
    """Each line holds an id, a description and genes, separated by tabs."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as stream:
            rows = [list(map(str.strip, row)) for row in csv.reader(stream, delimiter="\t")]
    except (OSError, EOFError, UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"Can't read the gene sets in {path} ({error}). Save them as tab-separated UTF-8.") from None
    sets: GeneSets = {}
    skipped = []
    for number, row in enumerate(rows, start=1):
        if not (genes := list(filter(None, row[2:]))):
            skipped += [str(number)] * any(row)
        elif row[0] in sets:
            raise InputError(f"Line {number} of {path} repeats the gene set {row[0]!r}. Rename or remove it.")
        else:
            # MSigDB puts a link where others put the name.
            described = row[1] and row[1].lower() != "na" and not row[1].startswith("http")
            sets[row[0]] = GeneSet(row[1] if described else row[0], genes)
    if not sets:
        raise InputError(
            f"{path} holds no gene set. Each line needs an id, a description and genes, separated by tabs."
        )
    if skipped:
        note(f"{path.name}: {len(skipped)} line(s) with no genes are skipped, the first being line {skipped[0]}.")
    return sets
