"""Where each of a study's results goes. With no names given, the paths are Snakemake patterns."""

from dataclasses import dataclass

COMPARISON, METHOD = "{comparison}", "{method}"
NULL_TABLES = ("verdict", "draws", "quantiles", "spike_ins")
CLUSTER_TABLES = ("labels", "tree", "features", "markers", "donors")
NORMALIZATION_TABLES = ("library_sizes", "detection", "histograms")
EFFECT_TABLES = ("genes", "library_sizes")
BENCHMARK_TABLES = ("scores", "summary", "precision_recall", "false_positives", "reproducibility", "agreement")


@dataclass(frozen=True)
class _Folder:
    outdir: str
    name: str

    def path(self, inside: str) -> str:
        return f"{self.outdir}/{self.name}/{inside}"

    report = property(lambda self: self.path("report.html"))
    figures = property(lambda self: self.path("figures"))
    workbook = property(lambda self: self.path("results.xlsx"))

    record = property(lambda self: self.path("run.json"))

    def log(self, job: str) -> str:
        return self.path(f"logs/{job}.log")


@dataclass(frozen=True)
class BenchmarkFiles(_Folder):
    name: str = "{benchmark}"

    def table(self, table: str) -> str:
        return self.path(f"{table}.tsv")

    def truth(self, scenario: str = "{scenario}") -> str:
        return self.path(f"data/{scenario}/truth.txt")

    def trial(self, kind: str, scenario: str = "{scenario}", repeat: object = "{repeat}", env: str = "{env}") -> str:
        return self.path(f"cache/trials/{scenario}/{repeat}-{env}.{kind}")

    def runtime(self, env: str = "{env}") -> str:
        return self.path(f"cache/runtime/{env}.tsv")


@dataclass(frozen=True)
class StudyFiles(_Folder):
    name: str = "{study}"

    simulated = property(lambda self: self.path("data/simulated.h5ad"))
    converted = property(lambda self: self.path("data/converted.h5ad"))
    go_downloads = property(lambda self: self.path("data/go"))
    qc_cells = property(lambda self: self.path("qc/cells.tsv"))
    qc_genes = property(lambda self: self.path("qc/genes.tsv"))
    qc_samples = property(lambda self: self.path("qc/samples.tsv"))

    umap = property(lambda self: self.path("clustering/umap.tsv"))
    half_labels = property(lambda self: self.path("clustering/labels_from_half.tsv"))
    integrated = property(lambda self: self.path("normalization/integrated.h5ad"))

    def downloaded(self, suffix: str = "{suffix}") -> str:
        return self.path(f"data/downloaded{suffix}")

    def published(self, file: str = "{file}") -> str:
        return self.path(f"data/published/{file}")

    def clustering(self, table: str) -> str:
        return self.path(f"clustering/{table}.tsv")

    def normalization(self, table: str) -> str:
        return self.path(f"normalization/{table}.tsv")

    def effects(self, table: str, comparison: str = COMPARISON) -> str:
        return self.path(f"normalization/comparisons/{comparison}/{table}.tsv")

    def variance(self, comparison: str = COMPARISON) -> str:
        return self.path(f"variance/{comparison}.tsv")

    def design(self, comparison: str = COMPARISON) -> str:
        return self.path(f"design/{comparison}.tsv")

    def design_check(self, comparison: str = COMPARISON) -> str:
        return self.path(f"design/checks/{comparison}.tsv")

    def de(self, comparison: str = COMPARISON, method: str = METHOD) -> str:
        return self.path(f"de/{comparison}/{method}.tsv")

    def enrichment(self, comparison: str = COMPARISON, method: str = METHOD) -> str:
        return self.path(f"enrichment/{comparison}/{method}.tsv")

    def ranked_enrichment(self, comparison: str = COMPARISON) -> str:
        return self.path(f"enrichment/{comparison}/ranked/gsea.tsv")

    def nulls(self, table: str, comparison: str = COMPARISON, method: str = METHOD) -> str:
        return self.path(f"nulls/{comparison}/{method}/{table}.tsv")

    # What jobs hand to each other. It has no stable format: it is rebuilt when the code that writes it changes.

    gene_sets = property(lambda self: self.path("cache/gene_sets.json"))

    def sums(self, comparison: str = COMPARISON) -> str:
        return self.path(f"cache/sums/{comparison}.npz")

    def cells(self, comparison: str = COMPARISON) -> str:
        """The sums with each cell's counts."""
        return self.path(f"cache/cells/{comparison}.npz")

    def sketch(self, comparison: str = COMPARISON) -> str:
        """The same, for no more cells than the descriptive stages need."""
        return self.path(f"cache/sketch/{comparison}.npz")

    def prepared(self, part: object = "{part}") -> str:
        return self.path(f"cache/prepared/{part}.h5")

    def part_sums(self, comparison: str = COMPARISON, part: object = "{part}") -> str:
        return self.path(f"cache/part_sums/{comparison}/{part}.npz")

    def fitted(self, normalization: str = "{normalization}") -> str:
        return self.path(f"cache/normalizations/{normalization}.npz")

    def fit(self, comparison: str = COMPARISON, method: str = METHOD) -> str:
        return self.path(f"cache/fit/{comparison}/{method}.tsv")

    def notes(self, job: str) -> str:
        return self.path(f"cache/notes/{job}.txt")


def input_error_file(outdir: str) -> str:
    """Where a job leaves the message of an `InputError`, for the main process to print."""
    return f"{outdir}/.input-error"
