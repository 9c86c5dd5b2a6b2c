"""A simulated study of the GLIMES paper's size, through every stage and the paper's methods.

Usage: python benchmarks/paper_size.py FOLDER
"""

import sys
from pathlib import Path

import yaml

from harness import job_seconds, machine, measured

STUDY = """
data: {simulate: {donors: 6, cell_types: 5, cells: 950, cell_shape: 0, genes: 29000, splat: {library_location: 8.2}}}
donor: donor
clustering: {k: 20}
normalizations: [cpm, lognorm, vst, integrated]
comparisons:
  treated: {condition: condition, test: treated, reference: control, subset: {cell_type: type 1}}
methods: [donorwise, poisson_glmm, binomial_glmm, deseq2, edger, mast, wilcoxon, mm_vst, mm_poisson]
"""

if __name__ == "__main__":
    (folder := Path(sys.argv[1]).resolve()).mkdir(exist_ok=True)
    (folder / "study.yaml").write_text(yaml.safe_dump({"studies": {"large": yaml.safe_load(STUDY)}}))
    print(machine(), measured("donorwise", "run", "study.yaml", "--forceall", cwd=folder), sep="\n")
    print(job_seconds(folder).nlargest(10).round())
