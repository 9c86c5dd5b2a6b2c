"""Rebuild the human gene sets and id map from Debian's r-bioc-go.db and r-bioc-org.hs.eg.db.

Usage: python resources/build.py [R_LIBRARY]
"""

import gzip
import sqlite3
import sys
from pathlib import Path

HERE = Path(__file__).parent

TERMS = """
    SELECT go_id, term, group_concat(DISTINCT symbol)
    FROM go_bp_all JOIN gene_info USING (_id) JOIN go.go_term USING (go_id)
    GROUP BY go_id ORDER BY go_id
"""
# Where an id has several symbols, take the oldest Entrez gene's: the others are read-throughs or paralogues.
IDS = """
    SELECT ensembl_id, symbol, min(CAST(gene_id AS INTEGER))
    FROM ensembl JOIN gene_info USING (_id) JOIN genes USING (_id)
    GROUP BY ensembl_id ORDER BY ensembl_id
"""


def write(name: str, rows: list[list[str]]) -> None:
    text = "".join("\t".join(row) + "\n" for row in rows)
    (HERE / name).write_bytes(gzip.compress(text.encode(), mtime=0))


def main(library: Path) -> None:
    db = sqlite3.connect(f"file:{library}/org.Hs.eg.db/extdata/org.Hs.eg.sqlite?mode=ro", uri=True)
    db.execute("ATTACH ? AS go", [f"file:{library}/GO.db/extdata/GO.sqlite?mode=ro"])
    write("go_bp_human.gmt.gz", [[go, name, *sorted(genes.split(","))] for go, name, genes in db.execute(TERMS)])
    write("ensembl_human.tsv.gz", [["ensembl", "symbol"], *([id_, symbol] for id_, symbol, _ in db.execute(IDS))])
    for row in db.execute("SELECT * FROM metadata WHERE name IN ('GOSOURCEDATE', 'EGSOURCEDATE', 'ENSOURCEDATE')"):
        print(*row)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/lib/R/site-library"))
