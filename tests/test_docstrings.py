"""The public Python interface explains itself, and its examples run."""

import doctest
import importlib
import inspect
import re
import shutil
from pathlib import Path

import pytest
from in_process import scheduler

import ecoscape
from ecoscape.app.event_figures import event_figure
from ecoscape.app.kind_names import KINDS, OPTIONS
from ecoscape.study_events import StudyEvents
from ecoscape.study_species import StudySpecies

ROOT = Path(ecoscape.__file__).parent


def _examples():
    for path in sorted(ROOT.rglob("*.py")):
        if ">>> " in path.read_text("utf-8"):
            name = ".".join(path.relative_to(ROOT.parent).with_suffix("").parts)
            found = doctest.DocTestFinder().find(
                importlib.import_module(name.removesuffix(".__init__"))
            )
            yield from (test for test in found if test.examples)


def _public():
    for name in ecoscape.__all__:
        if inspect.isfunction(thing := getattr(ecoscape, name)):
            yield thing
    yield from (ecoscape.events.train, ecoscape.events.evaluate, ecoscape.events.classify)
    yield from (ecoscape.events.load_model, ecoscape.events.Patterns, event_figure)
    for owner in (ecoscape.Study, ecoscape.HybridClustering):
        yield owner
    for owner in (ecoscape.Study, StudyEvents, StudySpecies):
        yield from (
            method
            for name, method in vars(owner).items()
            if inspect.isfunction(method) and not name.startswith("_")
        )


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with scheduler():
        study = ecoscape.Study(tmp_path_factory.mktemp("examples") / "demo", progress=False)
        study.demo(days=3)
        yield str(study.folder)


@pytest.mark.parametrize("example", list(_examples()), ids=lambda example: example.name)
def test_example_runs(example, demo, tmp_path, monkeypatch):
    """Each runs in a folder of its own, with `ecoscape` imported and `study` a fresh demo."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(demo, "demo")
    example.globs |= {"ecoscape": ecoscape, "study": ecoscape.Study("demo", progress=False)}
    said = []
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, _ = doctest.DocTestRunner(verbose=False, optionflags=flags).run(
        example, out=said.append
    )
    assert not failed, "".join(said)


@pytest.mark.parametrize("function", list(_public()), ids=lambda function: function.__qualname__)
def test_every_parameter_is_named_typed_and_explained(function):
    text = inspect.getdoc(function)
    section = text.partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    explained = {
        name.lstrip("*")
        for names in re.findall(r"^([\w*, ]+?) : .*\n {4}\S", section, re.MULTILINE)
        for name in names.split(", ")
    }
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    assert explained == {parameter.name for parameter in parameters}
    assert all(p.annotation is not p.empty and p.kind != p.VAR_KEYWORD for p in parameters)
    assert ">>> " in text.partition("Examples\n--------\n")[2]


@pytest.mark.parametrize("method", [ecoscape.Study.plot, ecoscape.Study.summary])
def test_figures_take_every_option_and_list_every_kind(method):
    assert set(inspect.signature(method).parameters) - {"as_frame"} == {
        "self",
        "kind",
        "to",
        *OPTIONS,
    }
    assert all(re.search(rf"^{kind} ", method.__doc__, re.MULTILINE) for kind in KINDS)


def test_a_misspelt_option_names_the_method(tmp_path):
    with pytest.raises(TypeError, match=r"Study\.run\(\).*'profil'"):
        ecoscape.Study(tmp_path).run(tmp_path, profil=2023)


def test_undo_returns_to_the_model_that_was_in_use(demo, tmp_path):
    study = ecoscape.Study(shutil.copytree(demo, tmp_path / "study"), progress=False)
    study.cluster(recut=True, k2=4)
    study.cluster(recut=True, k2=5)
    assert study.cluster(model=1)["model"]["number"] == 1
    assert [study.cluster(undo=True)["model"]["number"] for _ in range(3)] == [3, 2, 1]
    with pytest.raises(ecoscape.EcoscapeError, match="no undoing"):
        study.cluster(undo=True)


def test_a_notebook_shows_a_study_whose_run_was_stopped_before_any_day(demo, tmp_path, monkeypatch):
    def stop(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("ecoscape.pipeline.indexing.reconcile_cube", stop)
    study = ecoscape.Study(tmp_path / "study", progress=False)
    with pytest.raises(KeyboardInterrupt):
        study.index(f"{demo}/synthesised-audio/creek/20240901_060000.wav", site="creek")
    assert "0 minutes at 1" in study._repr_html_()


def test_a_notebook_shows_results_in_a_few_lines_of_text(demo, tmp_path):
    from IPython.core.formatters import DisplayFormatter

    study = ecoscape.Study(shutil.copytree(demo, tmp_path / "study"), progress=False)
    study.rename("creek", "<i>creek")
    for result in (study.refresh(), study.status()):
        shown = DisplayFormatter().format(result)[0]
        assert f"{result['minutes']['labelled']} labelled" in shown["text/html"]
        assert "<i>" not in shown["text/html"]
        assert len(shown["text/plain"].splitlines()) < 45
    assert "&lt;i&gt;creek" in shown["text/html"]
    names = DisplayFormatter().format(study.edit_names(cluster=1, name="dawn"))[0]["text/plain"]
    assert "Named: 1 of" in names
