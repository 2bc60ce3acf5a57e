"""The choice to keep positions out of a study's reports. It is saved apart from any run."""

from contextlib import suppress

import numpy as np
from numcodecs import Zstd

from ecoscape.store.checksums import spare_of
from ecoscape.store.folder import Folder
from ecoscape.store.inputs import REPORT
from ecoscape.store.settings import read_settings

# Only its presence counts, so that a damaged file still hides the positions.
NO_COORDINATES = "no-coordinates.txt"
# A sync that misses one file must not bring the positions back.
_COPIES = (NO_COORDINATES, spare_of(NO_COORDINATES))
_EXPLANATION = (
    b"The study's reports leave out the positions of its sites.\n"
    b"To show them again, run: ecoscape report STUDY --coordinates\n"
)


def shows_coordinates(folder: Folder) -> bool:
    if any(map(folder.exists, _COPIES)):
        return False
    return read_settings(folder).format > 1 or not _format_1_report_hides_them(folder)


def keep_choice(folder: Folder, coordinates: bool) -> None:
    if coordinates:
        folder.remove(filter(folder.exists, _COPIES))
        return
    for name in _COPIES:
        if not folder.exists(name):
            folder.write(name, _EXPLANATION)


def _format_1_report_hides_them(folder: Folder) -> bool:
    """Format 1 stored no choice. Its report shows one, by lacking positions that the study has."""
    page = folder.read(REPORT)
    if page is None or b"<th>latitude</th>" in page:
        return False
    # A position gives a time zone, so this report was written before any was known.
    if b"zone unknown" in page and b"local standard time" not in page:
        return False
    if chunk := folder.read("cube.zarr/latitude/c.0"):
        with suppress(RuntimeError, ValueError):
            return bool(np.nan_to_num(np.frombuffer(Zstd().decode(chunk), "<f8")).any())
    return True
