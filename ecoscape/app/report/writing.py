"""Write a study's report."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ecoscape.app.report.commands import study_argument
from ecoscape.app.report.event_chapters import events_in_report
from ecoscape.app.report.medoid_pictures import medoid_pictures
from ecoscape.app.report.positions import PositionHider
from ecoscape.app.report.rendering import render_events_report, render_report
from ecoscape.arguments import Location
from ecoscape.errors import EcoscapeError
from ecoscape.pipeline.events.event_recordings import event_recordings
from ecoscape.pipeline.reading.provenance import read_provenance
from ecoscape.pipeline.reading.views import open_view, with_notices
from ecoscape.pipeline.status.study_status import build_status
from ecoscape.results.status import Status
from ecoscape.store.folder import Folder
from ecoscape.store.inputs import REPORT
from ecoscape.store.report.privacy import keep_choice, shows_coordinates
from ecoscape.store.settings import has_only_events, read_settings
from ecoscape.summaries.view import StudyView
from ecoscape.tables.destinations import destination, write_file

_MOST_BYTES_AT_ONCE = 128 * 2**20


def write_report(
    folder: Folder,
    *,
    to: Location | None = None,
    coordinates: bool | None = None,
    view: StudyView | None = None,
) -> str:
    """`coordinates` is kept for every later report. None means the choice that was kept.

    `view` is from `report_view`, if the caller has just made one.
    """
    to = None if to is None else destination(to)
    if view is None and not has_only_events(read_settings(folder)):
        view = report_view(folder)
    shown = shows_coordinates(folder) if coordinates is None else coordinates
    # A kept choice is saved again, in case one of its copies was lost.
    if coordinates or not shown:
        try:
            keep_choice(folder, shown)
        except EcoscapeError:
            # A study that this account may only read can still be reported on, elsewhere.
            if to is None:
                raise
    make = partial(_page_of_events, folder)
    if view is not None:
        make = partial(_page, folder, view, medoid_pictures(folder, view, keep=to is None))
    page = make(shown)
    # Someone may have hidden the positions while a long report was being drawn.
    if coordinates is None and shown and not shows_coordinates(folder):
        page = make(False)
    if to is None:
        folder.write(REPORT, page)
        return folder.path(REPORT)
    return write_file(to, page)


def report_view(folder: Folder, status: Status | None = None) -> StudyView:
    """`status` is the result of `build_status`, if the caller has just made one."""
    view = open_view(folder)
    view = with_notices(view, folder, status or build_status(folder, read_settings(folder)))
    # Every site's are needed, and one Dask graph for all is several times cheaper than one each.
    cube, labels = view.cube, view.cube[["cluster", "status"]]
    if labels.nbytes <= _MOST_BYTES_AT_ONCE:
        cube = cube.assign(labels.compute().data_vars)
    return replace(view, cube=cube, provenance=read_provenance(folder, view.index_names))


def _page_of_events(folder: Folder, coordinates: bool) -> bytes:
    """For a study that has no minutes."""
    sites = event_recordings(folder, read_settings(folder)).rules.sites().index
    hider = None if coordinates else PositionHider(sites)
    study = study_argument(folder, hides_positions=not coordinates)
    sections = events_in_report(folder, hider)[0]
    return render_events_report(folder.name, sections, hider, study).encode()


def _page(folder: Folder, view: StudyView, pictures: pd.DataFrame, coordinates: bool) -> bytes:
    hider = None if coordinates else PositionHider(view.cube["site"].values)
    sections, species = events_in_report(folder, hider)
    if species and view.clusters is not None:
        sentences = [species.get(number, "") for number in view.clusters.indexes["cluster"]]
        view = replace(
            view, clusters=view.clusters.assign(species=("cluster", np.array(sentences, object)))
        )
    study = study_argument(folder, hides_positions=not coordinates)
    page = render_report(view, hider=hider, sections=sections, pictures=pictures, study=study)
    return page.encode()
