"""`update`: new audio in the remembered folders is measured, and given to the study's detectors."""

from ecoscape.errors import EcoscapeError
from ecoscape.pipeline.catalog.sources import Scope, is_there, list_scopes
from ecoscape.pipeline.classifying.updating import classify_new
from ecoscape.pipeline.events.detection import detect_new
from ecoscape.pipeline.indexing import index
from ecoscape.pipeline.work import Work
from ecoscape.shell import quoted
from ecoscape.store.ledger import RECORDINGS
from ecoscape.store.runs import record_run

# A file that changed more recently than this may still be arriving.
ARRIVING_SECONDS = 300


def update(work: Work) -> dict[str, object]:
    """Nobody watches a scheduled run, so an error that stops it is also recorded in the study."""
    try:
        scopes, errors = _remembered_scopes(work)
        done = index(work, scopes, {}, arriving_seconds=ARRIVING_SECONDS)
        done["errors"] += errors
        events = detect_new(work.folder, work.runner)
        species = classify_new(work, done["errors"])
    except EcoscapeError as error:
        record_run(work.folder, "update", {"errors": [str(error)]})
        raise
    return {**done, "events": events, "species": species}


def _remembered_scopes(work: Work) -> tuple[list[Scope], list[str]]:
    """The listings of the study's sources, and an error for each that is not mounted."""
    sources, used = work.settings.sources, set(RECORDINGS.read(work.folder)["source"].unique())
    there = {source.root: is_there(source.root) for source in sources if not source.retired}
    scopes = list_scopes([root for root in there if there[root]], sources, None, None)
    absent = [root for root in there if not there[root]]
    # An empty mount point looks like an archive that has lost all its files.
    absent += [scope.base for scope in scopes if scope.base in used and not scope.found]
    errors = [
        f"{root} is not there, or holds no audio, as if it were not mounted. If it has gone for "
        f"good, this keeps its minutes: ecoscape retire {quoted(work.folder)} {quoted(root)}"
        for root in absent
    ]
    return scopes, errors
