"""GO Biological Process gene sets from a release of the Gene Ontology."""

from collections import defaultdict
from csv import QUOTE_NONE
from functools import cache
from hashlib import sha256
from pathlib import Path

import obonet
import pandas as pd

from donorwise.enrichment.gmt import GeneSet, GeneSets
from donorwise.errors import InputError, choices
from donorwise.read.download import download

# The names under annotations/gaf/ in a release.
ANNOTATIONS = {
    "human": "HUMAN-uniprot",
    "mouse": "MOUSE-mod",
    "rat": "RAT-mod",
    "zebrafish": "DANRE-mod",
    "fly": "DROME-mod",
    "worm": "CAEEL-mod",
    "yeast": "YEAST-mod",
    "arabidopsis": "ARATH-mod",
    "chicken": "CHICK-uniprot",
    "cow": "BOVIN-uniprot",
    "dog": "CANLF-uniprot",
    "pig": "PIG-uniprot",
}
_GAF_COLUMNS = {2: "symbol", 3: "qualifier", 4: "term"}


def download_go(organism: str, url: str, folder: Path) -> tuple[GeneSets, str]:
    """The sets and the release's name. The files stay in `folder`, so that later runs use the same release."""
    if organism not in ANNOTATIONS:
        raise InputError(
            f"No GO annotations are known for {organism!r}. {choices(organism, ANNOTATIONS)} "
            "For another organism, give `enrichment.gene_sets` a GMT file."
        )
    folder /= sha256(url.encode()).hexdigest()[:8]
    ontology, annotations = (
        download(f"{url.rstrip('/')}/{path}", folder / Path(path).name)
        for path in ("ontology/go-basic.obo", f"annotations/gaf/{ANNOTATIONS[organism]}.gaf.gz")
    )
    try:
        return read_go(ontology, annotations)
    except (OSError, EOFError, KeyError, ValueError) as error:
        raise InputError(
            f"The files in {folder} are not a GO release ({error}). Delete them, and check `go_url`."
        ) from None


def read_go(ontology: Path, annotations: Path) -> tuple[GeneSets, str]:
    """Annotations name the most specific term; a gene also belongs to all that this `is_a` or is `part_of`."""
    graph = obonet.read_obo(ontology)
    process = {term: data for term, data in graph.nodes.items() if data.get("namespace") == "biological_process"}
    current = {old: term for term, data in process.items() for old in (term, *data.get("alt_id", []))}

    @cache
    def lineage(term: str) -> frozenset[str]:
        parents = [to for _, to, kind in graph.out_edges(term, keys=True) if kind in ("is_a", "part_of")]
        return frozenset([term]).union(*(lineage(parent) for parent in parents if parent in process))

    gaf = pd.read_csv(
        annotations, sep="\t", comment="!", header=None, names=range(17), dtype=str, quoting=QUOTE_NONE, na_filter=False
    ).rename(columns=_GAF_COLUMNS)
    gaf = gaf[gaf["term"].isin(current) & ~gaf["qualifier"].str.contains("NOT")]
    members = defaultdict(set)
    for term, symbols in gaf.groupby(gaf["term"].map(current))["symbol"]:
        for ancestor in lineage(term):
            members[ancestor].update(symbols)
    if not members:
        raise ValueError("no biological process is annotated")
    sets = {term: GeneSet(process[term]["name"], sorted(members[term])) for term in sorted(members)}
    return sets, graph.graph.get("data-version", "unknown release")
