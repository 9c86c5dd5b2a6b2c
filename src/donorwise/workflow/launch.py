"""`donorwise run`: Snakemake with the packaged workflow."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from donorwise.config.file import read_config
from donorwise.config.whole import Config
from donorwise.layout import StudyFiles
from donorwise.paths import ROOT


def launch(config_file: Path, outdir: str | None, cores: str | None, flags: Sequence[str]) -> tuple[int, list[Path]]:
    """Snakemake's exit code, and the reports that are new or up to date."""
    given = read_config(config_file)
    if outdir is not None:
        given["outdir"] = outdir
    config = Config.parse(given, folder=config_file.parent)

    flags = list(flags)
    if outdir is not None:
        # Snakemake keeps only the last --config, and reads its values as YAML.
        at = next((i for i, flag in enumerate(flags) if flag in ("--config", "-C")), None)
        setting = f"outdir={json.dumps(config.outdir, ensure_ascii=False)}"
        flags = [*flags, "--config", setting] if at is None else [*flags[: at + 1], setting, *flags[at + 1 :]]
    # A bare name is one of the packaged profiles.
    flags = [
        str(ROOT / "profiles" / flag)
        if before == "--profile" and not Path(flag).exists() and (ROOT / "profiles" / flag).is_dir()
        else flag
        for before, flag in zip(["", *flags], flags, strict=False)
    ]
    command = ["--configfile", str(config_file.absolute())]
    is_dry = {"-n", "--dry-run", "--dryrun", "--dag", "--rulegraph", "--summary"} & set(flags)
    command += [] if is_dry or {"--verbose", "--quiet", "-q"} & set(flags) else ["--quiet", "rules", "host"]
    has_profile = any(flag.startswith("--profile") for flag in flags)
    command += ["--cores", cores or "all"] if cores or not has_profile else []
    command += ["--snakefile", str(ROOT / "Snakefile")]  # last, as it ends the list of the flag before
    code = subprocess.call(
        [sys.executable, "-m", "snakemake", *command, *flags], env=os.environ | {"DONORWISE_LAUNCHED": "1"}
    )
    if code or is_dry:
        return code, []
    reports = [Path(StudyFiles(config.outdir, name).report).absolute() for name in config.names]
    return code, [report for report in reports if report.exists()]
