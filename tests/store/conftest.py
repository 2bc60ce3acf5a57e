import shutil

import pytest
from in_process import scheduler
from store import tiny_study

from ecoscape import Study


@pytest.fixture(scope="module", autouse=True)
def client():
    with scheduler():
        yield


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    with scheduler():
        return tiny_study.build(tmp_path_factory.mktemp("store"))


@pytest.fixture
def home(made, tmp_path):
    """The folder of a copy of the tiny study."""
    return shutil.copytree(made.folder, tmp_path / "study")


@pytest.fixture
def study(home):
    return Study(home, progress=False)
