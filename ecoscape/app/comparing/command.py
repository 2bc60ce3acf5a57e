"""`compare`, from its options to its folder."""

from typing import Any

from ecoscape.app.comparing.writing import write_comparison
from ecoscape.app.report.writing import report_view
from ecoscape.arguments import Clusters, Location, Names, When
from ecoscape.pipeline.comparing.command import Question, analyse, view_of_unmeasured_sites
from ecoscape.results.comparisons import ComparisonResult
from ecoscape.store.folder import Folder
from ecoscape.store.report.privacy import shows_coordinates
from ecoscape.summaries.selection import select


def compare(
    folder: Folder,
    out: Location,
    *,
    site: Names,
    start: When,
    end: When,
    hours: str | None,
    without: Clusters,
    coordinates: bool | None,
    **asked: Any,
) -> ComparisonResult:
    """`asked` are the fields of a `Question`."""
    question = Question(**asked)
    view = view_of_unmeasured_sites(folder, question) if without is None else None
    selection = select(view or report_view(folder), site, start, end, hours, without)
    analysis = analyse(folder, selection, question)
    shown = shows_coordinates(folder) if coordinates is None else coordinates
    return write_comparison(analysis, selection, out, shown)
