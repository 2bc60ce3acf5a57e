"""What people type about a cluster is kept, and can be used again."""

from pathlib import Path

import pandas as pd
from in_process import scheduler

from ecoscape import Study


def test_a_genus_and_its_notes_reach_the_export(study, tmp_path):
    study.name(1, category="Litoria sp.", notes="<faint>, near the dam")
    for spelling in ("Litoria sp.", "litoria sp"):
        study.export(tmp_path / "out.csv", clusters=spelling)
        rows = pd.read_csv(tmp_path / "out.csv")[["class", "cluster_notes"]].drop_duplicates()
        assert rows.to_numpy().tolist() == [["Litoria sp.", "<faint>, near the dam"]]
    with scheduler():
        Study(tmp_path / "again", progress=False).import_(tmp_path / "out.csv")


def test_a_title_row_stays(study):
    table = Path(study.folder.path("names.csv"))
    table.write_text("Names by Zoë;;\n\ncluster;class;name\n1;rain;\n", "utf-8")
    for name in ("drizzle", "downpour"):
        study.name(1, name)
    assert table.read_text("utf-8-sig").startswith("Names by Zoë")
    assert study.names().loc[1, ["name", "category"]].tolist() == ["downpour", "rain"]


def test_update_reports_without_a_faulty_row_and_says_so(study):
    Path(study.folder.path("names.csv")).write_text(
        "cluster,name,colour,notes\n1,lost,bleu,\n2,kept,,<faint>\n"
    )
    with scheduler():
        result = study.update()
    assert "line 2: 'bleu' is not a colour" in result["notes"][-1] and not result["errors"]
    assert "&lt;faint&gt;" in Path(result["report"]).read_text("utf-8")


def test_readers_name_a_faulty_row_and_leave_it_out(study, tmp_path, caplog):
    Path(study.folder.path("names.csv")).write_text("cluster,name,colour\n1,lost,bleu\n2,kept,\n")
    assert study.names()["name"].tolist() == ["", "kept", ""]
    study.export(tmp_path / "out.csv")
    assert set(pd.read_csv(tmp_path / "out.csv")["name"].dropna()) == {"kept"}
    assert caplog.text.count("line 2: 'bleu' is not a colour") == 2
    assert "Line 2 of names.csv is faulty" in Path(study.report()).read_text("utf-8")


def test_an_own_class_keeps_its_spelling_and_its_colour(study):
    def colours():
        return study.summary("hourly", by="class")["colour"].to_series().to_dict()

    Path(study.folder.path("names.csv")).write_text("cluster,class\n2,Tawny Owl\n")
    before = colours()["Tawny Owl"]
    study.name(1, category="tawny owl", second_category="BIRDS")
    study.name(3, category="Litoria caerulea")
    names = study.names()
    assert names["category"].tolist() == ["Tawny Owl", "Tawny Owl", "Litoria caerulea"]
    assert names.at[1, "second_category"] == "birds"
    assert colours()["Tawny Owl"] == before != colours()["Litoria caerulea"]
    assert set(study.export(clusters="litoria CAERULEA")["cluster"]) == {3}
    assert study.check()["ok"]
