"""What the stored report was made from, so that a run which changes nothing need not draw it."""

import hashlib
import json
from contextlib import suppress

import ecoscape
from ecoscape.results.heard import Heard
from ecoscape.store import checksums, inputs
from ecoscape.store.folder import Folder
from ecoscape.store.report.medoid_pictures import MEDOID_PICTURES
from ecoscape.store.report.privacy import shows_coordinates
from ecoscape.store.settings import read_settings

LAST_REPORT = "runs/last-report.json"
# Every run saves the first again, and the report itself writes the second.
_NOT_BY_CHECKSUM = (checksums.SETTINGS, MEDOID_PICTURES.file)


def report_basis(folder: Folder, *more: object) -> str:
    """Changes whenever anything does that a report could show. Take it before drawing."""
    listed = checksums.read_list(folder)
    return _digest(
        ecoscape.__version__,
        str(folder),
        read_settings(folder),
        {name: entry for name, entry in listed.items() if name not in _NOT_BY_CHECKSUM},
        folder.each(folder.read, [checksums.EVENTS_LIST, *inputs.TABLES]),
        shows_coordinates(folder),
        *more,
    )


def remember_report(folder: Folder, basis: str, heard: Heard) -> None:
    record = {"heard": heard, "digest": _with_report(folder, basis, heard)}
    folder.write(LAST_REPORT, json.dumps(record).encode())


def heard_in_current_report(folder: Folder, basis: str) -> Heard | None:
    """What the stored report's first page says. None if that report is outdated or has changed."""
    with suppress(ValueError, KeyError, TypeError):
        record = json.loads(folder.read(LAST_REPORT) or b"")
        if record["digest"] == _with_report(folder, basis, record["heard"]):
            heard: Heard = record["heard"]
            return heard
    return None


def _with_report(folder: Folder, basis: str, heard: Heard) -> str:
    return _digest(basis, json.dumps(heard), checksums.checksum(folder.read(inputs.REPORT) or b""))


def _digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=16).hexdigest()
