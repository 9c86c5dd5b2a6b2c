"""Data flows one way, so a part of the package imports only those before it."""

import re

from donorwise.paths import PACKAGE

ORDER = """
errors paths notes progress limits layout schema files solvers normalize.names methods.options methods.registry config
read qc normalize clustering design sums methods table describe nulls enrichment simulate figures report
api benchmark explore plot scanpy_results starter workflow cli __init__
""".split()  # noqa: SIM905


def place(module):
    return ORDER.index(module if module in ORDER else module.split(".")[0])


def test_no_import_goes_backwards():
    imports = [
        (
            ".".join(path.relative_to(PACKAGE).with_suffix("").parts),
            f"{module}.{name}" if module == "methods" else module,
        )
        for path in PACKAGE.rglob("*.py")
        for module, name in re.findall(r"from donorwise\.([\w.]+) import \(?\s*(\w+)", path.read_text(encoding="utf-8"))
    ]
    assert len(imports) > 500
    assert [pair for pair in imports if place(pair[0]) < place(pair[1])] == []
