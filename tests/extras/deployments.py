"""What the checks of other deployments share: the demo's tables, to compare with a local run's."""

from pandas.testing import assert_frame_equal

from donorwise.files import read_table

from helpers import ROOT, succeed


def run_demo(folder, *flags):
    folder.mkdir(exist_ok=True)
    succeed("--snakefile", ROOT / "Snakefile", *flags, cwd=folder, program="snakemake")
    assert (folder / "results" / "demo" / "report.html").exists()
    return folder / "results" / "demo"


def assert_same_results(first, second, tolerance):
    tables = [
        path.relative_to(first)
        for stage in ("de", "qc", "nulls", "variance")
        for path in (first / stage).rglob("*.tsv")
    ]
    assert len(tables) > 10
    for table in tables:
        ours, theirs = read_table(first / table), read_table(second / table)
        if tolerance and "normalization" in ours:
            # Anchors are nearest neighbours, and another build of BLAS breaks a few near ties the other way.
            anchored = ours["normalization"] == "integrated"
            assert ours["share_residual"][anchored].corr(theirs["share_residual"][anchored]) > 0.999
            ours, theirs = ours[~anchored], theirs[~anchored]
        assert_frame_equal(ours, theirs, rtol=tolerance, atol=tolerance, obj=str(table))
