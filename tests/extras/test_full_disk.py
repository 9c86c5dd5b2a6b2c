"""A disk that fills up in the middle of a run. Needs root, to mount a small one."""

import subprocess

from deployments import assert_same_results

from helpers import ROOT, command


def test_the_same_command_finishes_once_there_is_room(tmp_path, local_demo):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", tmp_path], check=True)
    try:
        codes = []
        for megabytes in (4, 14, 24, 40, 56, 66, 500):
            subprocess.run(["mount", "-o", f"remount,size={megabytes}m", tmp_path], check=True)
            result = command("run", ROOT / "config" / "config.yaml", cwd=tmp_path)
            codes.append(result.returncode)
            assert not result.returncode or "disk is full" in result.stderr or "No space left" in result.stderr
        assert sum(map(bool, codes)) > 2
        assert codes[-1] == 0, result.stderr
        assert_same_results(local_demo, tmp_path / "results" / "demo", 0)
    finally:
        subprocess.run(["umount", tmp_path], check=True)
