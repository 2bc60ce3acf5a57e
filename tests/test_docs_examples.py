"""Every command and block of Python in the manual runs, in the order of its page."""

import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import dask
import manual_inputs
import pytest
from click.testing import CliRunner
from distributed import LocalCluster
from in_process import ON_LOOPBACK, little_bookkeeping
from manual_pages import PAGES, examples, name_of

import ecoscape
from ecoscape.cli.main import commands
from ecoscape.detectors import birdnet

# The examples that cannot run here, by how they begin, and why.
NOT_RUN = {
    r"python3 -m venv|py -m venv|pip install|(source )?\.venv": "It installs; .ci/run does that.",
    r"ecoscape explore|ssh ": "A server waits until it is stopped; see tests/explorer.",
    r"sbatch ": "It needs Slurm; see tests/distributed/test_jobs.py.",
    r"sh deploy/|export DASK_|closed=|dask |ecoscape run /data/": (
        "It needs several machines; see tests/distributed/test_given_cluster.py."
    ),
    r"export AWS_|ecoscape \w+ s3://": "It needs S3; see tests/distributed/test_s3.py.",
    r"python benchmarks/": "A benchmark takes minutes, and most need outside data.",
    r"library\(|\w+ <- ": "It is R, which the tests do not install.",
}
# These pages measure their audio again and again, so they get a few files and not the shared study.
UNTIDY_ARCHIVE = ("archives.md", "indices.md")


def reason_not_to_run(code):
    return next((why for start, why in NOT_RUN.items() if re.match(start, code)), None)


def runnable(page):
    return [(language, code) for language, code in examples(page) if not reason_not_to_run(code)]


@pytest.fixture(scope="module", autouse=True)
def in_this_process():
    """A real scheduler in this process spares each command the start of its own workers."""
    workers = {"n_workers": 1, "threads_per_worker": 1, "memory_limit": 0}
    with (
        little_bookkeeping(),
        LocalCluster(processes=False, **workers, **ON_LOOPBACK) as cluster,
        dask.config.set({"scheduler-address": cluster.scheduler_address}),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(birdnet, "BirdNet", manual_inputs.BirdNetWithoutWeights)
        yield


@pytest.fixture(scope="module")
def home(in_this_process, tmp_path_factory):
    """The recordings in `audio`, and in `desk` their study with the reader's other files."""
    home = tmp_path_factory.mktemp("manual")
    manual_inputs.write_archive(home / "audio")
    (home / "sites.csv").write_text(manual_inputs.SITES, "utf-8")
    study = ecoscape.Study(home / "desk/STUDY", progress=False)
    study.index(home / "audio", sites=home / "sites.csv", add_sets="levels")
    study.cluster(k2=12)
    minutes = study.export()
    for category, hour in (("insects", 1), ("birds", 5), ("cicadas", 13)):
        commonest = minutes.loc[minutes["time"].dt.hour == hour, "cluster"].mode()[0]
        study.name(int(commonest), category=category)
    study.run(home / "audio")
    manual_inputs.write_files(home / "desk", minutes)
    shutil.copytree(home / "desk", home / "fresh-desk")
    return home


def run_command(line, audio):
    program, *words = shlex.split(line, comments=True)
    assert program == "ecoscape", "Say in NOT_RUN why this cannot run."
    words = [str(audio) if word == "AUDIO" else word for word in words]
    if words[0] == "import":  # Tables of other programs cannot join a study of audio.
        words = [f"from-{words[1]}" if word == "STUDY" else word for word in words]
    for word in words:
        if word.endswith("sheet.csv"):
            manual_inputs.fill_in(word)
    done = CliRunner().invoke(commands, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    for option, value in pairwise(words):
        if option == "--to":
            assert Path(value).stat().st_size > 0
        elif option == "-o":
            assert Path(value).exists()


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)], ids=name_of)
def test_the_examples_of_a_page_run(page, home, tmp_path, monkeypatch):
    # At the same path the stored report is still current, so a repeated `run` is quick.
    audio, desk = home / "audio", home / "desk"
    shutil.rmtree(desk)
    shutil.copytree(home / "fresh-desk", desk)
    monkeypatch.chdir(desk)
    monkeypatch.syspath_prepend(desk)
    if page.name in UNTIDY_ARCHIVE:
        shutil.rmtree("STUDY")
        manual_inputs.write_untidy_archive(audio := tmp_path / "audio")
    if page.name == "archives.md":
        ecoscape.Study("STUDY", progress=False).index(audio)
    names = {"ecoscape": ecoscape, "study": ecoscape.Study("STUDY", progress=False)}
    for language, code in runnable(page):
        try:
            if language == "python":
                exec(code, names)
            else:
                run_command(code, audio)
        except Exception as error:
            error.add_note(f"{name_of(page)}: {code}")
            raise


def test_every_reason_not_to_run_is_still_needed():
    reasons = {reason_not_to_run(code) for page in PAGES for _, code in examples(page)}
    assert reasons >= set(NOT_RUN.values())
