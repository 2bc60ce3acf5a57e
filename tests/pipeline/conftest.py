import pytest
from in_process import scheduler

from ecoscape import Study


@pytest.fixture(scope="module", autouse=True)
def client():
    with scheduler() as client:
        yield client


@pytest.fixture
def audio(tmp_path):
    return tmp_path / "audio"


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study", progress=False)


@pytest.fixture
def table(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write
