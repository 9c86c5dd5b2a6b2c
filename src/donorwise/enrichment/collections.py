"""The gene sets that a study asks for, cut down to the genes that it has."""

import json
from collections.abc import Sequence
from pathlib import Path

from donorwise.config.study import CURRENT_GO, SHIPPED_GO, Enrichment
from donorwise.enrichment.gmt import GeneSet, GeneSets, read_gmt
from donorwise.errors import InputError, listing
from donorwise.files import PathLike, write_text
from donorwise.notes import note
from donorwise.paths import HUMAN_GO_BP

Collections = dict[str, GeneSets]


def gather(settings: Enrichment, organism: str, symbols: Sequence[str], downloads: Path) -> Collections:
    """Genes are matched, and stored, in upper case."""
    collections = {}
    for source in [SHIPPED_GO] if settings.gene_sets is None else dict.fromkeys(settings.gene_sets):
        name = source if Path(source).name in collections else Path(source).name
        try:
            sets, origin = _load(source, settings, organism, downloads)
            collections[name] = _match(sets, symbols, origin)
        except InputError as error:
            if settings.gene_sets is not None:
                raise
            note(f"Enrichment could not be run. {error}")
    return collections


def _load(source: str, settings: Enrichment, organism: str, downloads: Path) -> tuple[GeneSets, str]:
    if source == SHIPPED_GO and organism == "human":
        return read_gmt(HUMAN_GO_BP), "GO Biological Process (2022-07-01, from org.Hs.eg.db 3.16.0)"
    if source in (SHIPPED_GO, CURRENT_GO):
        from donorwise.enrichment.go_release import download_go

        sets, release = download_go(organism, settings.go_url, downloads)
        return sets, f"GO Biological Process for {organism} ({release})"
    return read_gmt(Path(source)), Path(source).name


def _match(sets: GeneSets, symbols: Sequence[str], origin: str) -> GeneSets:
    present = {symbol.upper() for symbol in symbols}
    matched = {
        term: GeneSet(name, sorted(found))
        for term, (name, genes) in sets.items()
        if (found := present.intersection(map(str.upper, genes)))
    }
    if not matched:
        raise InputError(
            f"No gene of the data, such as {listing(symbols[:3])}, is in {origin}, whose genes look like "
            f"{listing(next(iter(sets.values())).genes[:3])}. Check `organism`, or put symbols in a gene column "
            "called `symbol`."
        )
    n_found = len(set().union(*(genes for _, genes in matched.values())))
    note(f"{origin} covers {n_found:,} of the data's {len(present):,} gene symbols ({n_found / len(present):.0%}).")
    return matched


def write_collections(collections: Collections, path: PathLike) -> None:
    write_text(json.dumps(collections), path)


def read_collections(path: PathLike) -> Collections:
    stored = json.loads(Path(path).read_text(encoding="utf-8"))
    return {name: {term: GeneSet(*entry) for term, entry in sets.items()} for name, sets in stored.items()}
