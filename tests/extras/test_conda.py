"""The demo under --use-conda. Needs `conda` on the PATH, and conda-forge."""

from deployments import assert_same_results, run_demo


def test_conda_gives_the_local_results(tmp_path, local_demo):
    assert_same_results(local_demo, run_demo(tmp_path, "--cores", 2, "--use-conda"), 1e-4)
