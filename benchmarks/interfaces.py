"""Each feature's time as a user meets it, start-up and plotting included.

Usage: python benchmarks/interfaces.py FOLDER FILE DONOR CONDITION TEST REFERENCE BY [METHOD]...
Python's times leave out the import, which is shown once. The workflow's are those of its jobs, run one at a time.
"""

import logging
import sys
from functools import partial
from io import BytesIO
from pathlib import Path

import pandas as pd
import yaml

import donorwise
from donorwise.methods.registry import INSTALLED_METHODS

from harness import job_seconds, machine, measured, once


def main(folder: Path, file: str, donor: str, comparison: dict[str, str], methods: list[str]) -> None:
    study = {"data": {"path": file}, "donor": donor, "comparisons": {"c": comparison}, "methods": methods}
    study |= {"clustering": {"k": 5}, "normalizations": ["cpm", "lognorm", "vst", "integrated"]}
    (folder / "study.yaml").write_text(
        yaml.safe_dump({"studies": {"s": study | {"integrate_by": comparison["condition"]}}})
    )
    print("the whole workflow:", measured("donorwise", "run", "study.yaml", "--cores", 1, "--forceall", cwd=folder))
    print("import:", measured("python", "-c", "from donorwise import de"))
    flags = [f"--{key}={value}" for key, value in (comparison | {"donor": donor}).items()]
    de = partial(donorwise.de, file, donor=donor, **comparison)
    table, commands, functions = de(), {"init": measured("donorwise", "init", file).seconds}, {}
    for method in methods:
        run = measured("donorwise", "de", file, *flags, "--method", method, "-o", folder / "table.tsv")
        commands[f"fit/c/{method}"], functions[f"fit/c/{method}"] = run.seconds, once(partial(de, method=method))
    tasks = {
        "clustering": partial(donorwise.hippo, file, k=5),
        "variance/c": partial(donorwise.variance_partition, file, donor=donor, **comparison),
        "volcano": lambda: donorwise.plot.volcano(table).savefig(BytesIO()),
        "gene": lambda: donorwise.plot.gene(file, table, table["gene"][table["pvalue"].idxmin()]).savefig(BytesIO()),
    }
    for name in ("vst", "integrated"):
        tasks[f"normalization/{name}"] = partial(donorwise.normalized, file, name, integrate_by=comparison["condition"])
    functions |= {name: once(task) for name, task in tasks.items()}
    print(pd.DataFrame({"job": job_seconds(folder), "command": commands, "Python": functions}).round(1).to_string())


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print(machine())
    (where := Path(sys.argv[1]).resolve()).mkdir(exist_ok=True)
    asked = dict(zip(("condition", "test", "reference", "by"), sys.argv[4:8], strict=True))
    main(where, str(Path(sys.argv[2]).resolve()), sys.argv[3], asked, sys.argv[8:] or list(INSTALLED_METHODS))
