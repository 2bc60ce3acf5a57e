"""Every file of a small study whose audio is gone is deleted, emptied, halved and made older.

`check` must notice each case. No command may then give a wrong number or destroy anything, and a
repair must bring back every number. By default each case meets one command that reads and one that
writes, in turn; with ECOSCAPE_FULL_SWEEP=1 it meets every command, each on a new copy.
"""

import os
import re
import shutil
from contextlib import suppress
from itertools import cycle

import pytest
from store.tiny_study import READERS, assert_true, files_of

from ecoscape import EcoscapeError, Study
from ecoscape.store.inputs import TABLES

FULL = bool(os.environ.get("ECOSCAPE_FULL_SWEEP"))
HARMS = ["deleted", "emptied", "halved", "older"]


def rename_and_back(study, made):
    study.rename("marsh", "fen")
    study.rename("fen", "marsh")


WRITERS = {
    "refresh": lambda study, made: study.refresh(),
    "index": lambda study, made: study.index(made.audio),
    "cluster": lambda study, made: study.cluster(model=2),
    "rename": rename_and_back,
    "detect": lambda study, made: study.events.detect(),
}
if FULL:
    WRITERS["update"] = lambda study, made: study.update()


def harm(folder, made, name, how):
    """False if the file has no older copy."""
    whole = made.files[name]
    if how == "older" and made.older.get(name, whole) == whole:
        return False
    if how == "deleted":
        (folder / name).unlink()
    else:
        cut = {"emptied": b"", "halved": whole[: len(whole) // 2]}
        (folder / name).write_bytes(cut[how] if how in cut else made.older[name])
    return True


def is_chunk(name):
    return name.startswith("cube.zarr/") and "/c." in name and name.count(".") >= 4


def is_never_read(name):
    """Only other programs, or a repair, read these."""
    return name.startswith(("spare/", "runs/", "cube.zarr/")) and not is_chunk(name)


def cannot_be_noticed(name, how):
    """Logs may be deleted, and an older table of a person's looks like their edit."""
    is_table = name.removeprefix("spare/").replace(".previous", "") in TABLES
    if name.startswith("runs/"):
        is_record = name.removeprefix("runs/")[0].isdigit()
        return how == "deleted" or not is_record
    return is_table and (how == "older" or name.startswith("spare/"))


def is_irreplaceable(name):
    return name.startswith(("segments/", "models/", "events/1/", "events/2/")) or name in TABLES


def copy_of(made, folder):
    shutil.rmtree(folder, ignore_errors=True)
    return Study(shutil.copytree(made.folder, folder), progress=False)


def read_or_refuse(study, made, readers):
    for reader in readers:
        with suppress(EcoscapeError):
            assert_true(study, made, [reader])


@pytest.mark.parametrize("how", HARMS)
def test_check_notices_damage_to_each_file_and_changes_nothing(made, home, study, how):
    assert study.check()["problems"] == []
    for name, whole in made.files.items():
        if not cannot_be_noticed(name, how) and harm(home, made, name, how):
            result = study.check()
            assert not result["ok"] and name in [p["file"] for p in result["problems"]], name
            (home / name).write_bytes(whole)
    assert files_of(home) == made.files


@pytest.mark.parametrize("how", HARMS)
def test_no_damaged_chunk_gives_a_value(made, home, study, how):
    cube = study.cube.assign(spectra=study.group("spectra"))
    arrays = {**cube.data_vars, **{name: study.group(name) for name in ("extra", "sounds")}}
    for name in filter(is_chunk, made.files):
        if harm(home, made, name, how):
            with pytest.raises(EcoscapeError, match=name):
                arrays[name.split("/")[1]].compute(scheduler="synchronous")
            (home / name).write_bytes(made.files[name])


def cases(made):
    """Files that one command reads are harmed one by one, and the rest in groups."""
    groups = [list(filter(kind, made.files)) for kind in (is_chunk, is_never_read)]
    alone = [
        name for name in made.files if not is_never_read(name) and (FULL or not is_chunk(name))
    ]
    return [[name] for name in alone] + groups


@pytest.mark.parametrize("how", HARMS)
def test_no_command_destroys_anything_or_gives_a_wrong_number(made, tmp_path, how):
    folder, turn = tmp_path / "study", HARMS.index(how)
    writers, readers = (cycle([*names][turn:] + [*names][:turn]) for names in (WRITERS, READERS))
    # A file that is emptied takes much the same way as one that is halved, so they share the files.
    share = {"emptied": slice(0, None, 2), "halved": slice(1, None, 2)}
    for names in cases(made)[slice(None) if FULL else share.get(how, slice(None))]:
        one_each = [([r], []) for r in READERS] + [([], [w]) for w in WRITERS]
        for first, then in one_each if FULL else [([next(readers)], [next(writers)])]:
            study = copy_of(made, folder)
            if not sum(harm(folder, made, name, how) for name in names):
                break
            try:
                run_case(study, folder, made, names, how, first, then)
            except Exception as failure:
                raise AssertionError(f"{names[0]} {how}, then {first} {then}") from failure


def run_case(study, folder, made, names, how, readers, writers):
    is_edit = names[0] in TABLES and how in ("deleted", "older")
    if not is_edit:
        read_or_refuse(study, made, readers)
    for writer in writers:
        with suppress(EcoscapeError):
            WRITERS[writer](study, made)

    now = files_of(folder)
    for name in filter(is_irreplaceable, set(made.files) - set(names)):
        # Renaming rewrites people's tables, and keeps what they held.
        assert now[name] == made.files[name] or (name in TABLES and writers == ["rename"]), name
    if is_edit:
        assert made.files[names[0]] in now.values()
        (folder / names[0]).write_bytes(made.files[names[0]])
    elif FULL or not study.check()["ok"]:
        read_or_refuse(study, made, ["export"])

    result = study.check(repair=True)
    if re.fullmatch(r"events/2/[0-9a-f]+\.parquet", names[0]):
        # Without the audio a detector's events have no second copy. They return with their file.
        assert [problem["outcome"] for problem in result["problems"]] == ["lost"]
        (folder / names[0]).write_bytes(made.files[names[0]])
    else:
        assert result["ok"], result
    most_at_risk = "events" if names[0].startswith("events/") else "export"
    assert_true(study, made, READERS if FULL else {most_at_risk, *readers})
