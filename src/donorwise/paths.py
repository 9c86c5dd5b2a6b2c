"""Where the workflow's own files are: inside the package when installed from a wheel, else in the checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
HUMAN_GO_BP = ROOT / "resources" / "go_bp_human.gmt.gz"
HUMAN_ENSEMBL = ROOT / "resources" / "ensembl_human.tsv.gz"
PARTIAL = ".partial-"  # starts the name of a folder that holds a file still being written
