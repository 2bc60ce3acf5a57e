"""Judge whether a table means the study's recording, when only the two names agree.

Recorders such as the AudioMoth name a file by its time alone, so every site has the same names.
"""

import os
import posixpath
import re
from contextlib import suppress

import pandas as pd

from ecoscape.errors import EcoscapeError
from ecoscape.locations import absolute
from ecoscape.pipeline.catalog.rules import SiteNames
from ecoscape.pipeline.events.event_recordings import stem_of
from ecoscape.pipeline.events.unindexed import header_at_hand
from ecoscape.shell import quoted

_ONLY_A_TIME = re.compile(r"[\d\W_tz]+|[\da-f]{8}t?")
_NAMES_NO_SITE = re.compile(
    r"(?i)(?:[\W_]*(?:audio|data|field|files?|raw|recordings?|records?|sounds?|wavs?|flac|input"
    r"|downloads|desktop|documents|te?mp))*|\w:|[\d\W_]{6,}"
)


def is_only_a_time(file: str) -> bool:
    return bool(_ONLY_A_TIME.fullmatch(stem_of(file)))


def folder_of(file: str) -> str:
    return posixpath.basename(_parent(file))


def _parent(path: str) -> str:
    return posixpath.dirname(path.replace("\\", "/"))


def is_same_recording(
    file: str, stated_site: str, table: str, recording: pd.Series, names: SiteNames
) -> bool:
    """False if something shows that it is another. If that only may be so, the user must say."""
    if header := header_at_hand(file):
        if header["fingerprint"] == recording["fingerprint"]:
            return True
        if header["format"] == recording["format"]:
            return False
    if stated_site:
        return False
    folder = folder_of(file)
    # A table that states no path is taken to lie beside its recording.
    if _parent(file) == _parent(absolute(table)):
        is_doubtful = _lies_beside_a_sites_folder(absolute(table), names)
    else:
        is_doubtful = not _NAMES_NO_SITE.fullmatch(folder)
    if is_doubtful:
        raise EcoscapeError(
            f"{folder}/{stem_of(file)} has the name of a recording at {recording['site']}, but "
            f"lies in another folder. If it is that recording, give --site "
            f"{quoted(recording['site'])}. If it is from a new site, give --site {quoted(folder)}."
        )
    return True


def _lies_beside_a_sites_folder(table: str, names: SiteNames) -> bool:
    """As in results/heath beside results/wood, where the folder `wood` has tables too."""
    above, ending = os.path.dirname(os.path.dirname(table)), os.path.splitext(table)[1]
    for site in names.sites:
        # It is asked for every table, so it must not list a large folder to its end.
        with suppress(OSError), os.scandir(os.path.join(above, site)) as entries:
            if any(entry.name.endswith(ending) for entry in entries):
                return True
    return False
