import pytest
from deployments import run_demo


@pytest.fixture(scope="session")
def local_demo(tmp_path_factory):
    return run_demo(tmp_path_factory.mktemp("local"), "--cores", 2)
