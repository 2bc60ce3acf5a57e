"""The methods of `Study.events` that check and count species."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ecoscape import docstrings
from ecoscape.app.notebook import summarised
from ecoscape.arguments import Clusters, Location, Locations, Names, When
from ecoscape.docstrings import documented
from ecoscape.execution.runner import Runner
from ecoscape.locations import absolute_paths
from ecoscape.results.species import SpeciesThreshold, ValidationResult
from ecoscape.store.folder import Folder
from ecoscape.store.own_files import refuse_own_file
from ecoscape.tables.destinations import destination, write_file
from ecoscape.tables.records import records_of
from ecoscape.tables.writing import SUFFIXES, write_table

if TYPE_CHECKING:
    from holoviews.core import Dimensioned

    from ecoscape.summaries.selection import Selection

FIGURES = (".png", ".svg", ".pdf")

_documented = documented(
    kinds="""\
kind : str, default "list"
    "list" gives each species of each group, with its rate, effort, and first and last
    detection. "richness" gives the species heard and estimated, and "accumulation" their curve.
    "matrix" has a column for each species. "diel" and "seasonal" give rates by hour and by week.
    "history" gives detection histories for the R package unmarked.""",
    grouping="""\
by : str or list of str, optional
    What to group by: "site", "deployment", "season", "month", "year", any column of the sites
    file, or "study" for no groups. The default is "site", but "study" for "diel" and "seasonal".
occasion : str, optional
    The sampling unit of richness and histories, such as "1d", "7d" or "1h". The default is a
    day, or an hour if most groups have fewer than three days.""",
    species="""\
species : str or list of str, optional
    Only these, by label or scientific name. A group, such as "bird", means its species.""",
    source=docstrings.EVENT_SOURCE,
    selection=docstrings.SELECTION,
    min_probability=docstrings.MIN_PROBABILITY,
    moved_audio=docstrings.MOVED_AUDIO,
    with_species="""\
>>> from ecoscape.synthetic.species import write_detections
>>> _ = study.events.import_(write_detections("birdnet.csv"))""",
)


class StudySpecies:
    """The part of `Study.events` that is about species."""

    folder: Folder
    _runner: Runner

    @_documented
    def validate(
        self,
        source: str | None = None,
        *,
        species: Names = None,
        out: Location | None = None,
        count: int = 50,
        seed: int = 0,
        read: Location | None = None,
        precision: float | None = None,
        site: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
        audio: Locations = (),
        remote_audio: bool = False,
        to: Location | None = None,
    ) -> ValidationResult:
        """Give each species' threshold from people's answers, and draw detections to answer.

        You can also answer in the explorer. The selection limits only which clips are drawn.

        Parameters
        ----------
        source : str, optional
            The source of events. By default, the first that has scores.
        {species}
        out : path, optional
            Write clips of unanswered detections into this folder, with a sheet to fill in.
        count : int, default 50
            How many clips of each species, spread over its scores.
        seed : int, default 0
            Another seed draws other detections.
        read : path, optional
            Take in the answers of a sheet, or of the one in this folder.
        precision : float, optional
            How likely a detection at the threshold must be to be right, from 0.5 to 0.99. The
            study keeps it, for the chosen species or for all. At first it is 0.9.
        {selection}
        {moved_audio}
        to : path, optional
            Write the thresholds as CSV or Parquet, or their curves as PNG, SVG or PDF.

        Returns
        -------
        ValidationResult
            The `species` with their thresholds, and what was `read` or written as `clips`.

        Examples
        --------
        {with_species}
        >>> import pandas as pd
        >>> sheet = study.events.validate(species="Wren", out="clips")["clips"]["sheet"]
        >>> rows = pd.read_csv(sheet)
        >>> rows["answer"] = ["yes" if score > 0.6 else "no" for score in rows["probability"]]
        >>> rows.to_csv(sheet, index=False)
        >>> study.events.validate(species="Wren", read=sheet)["species"][0]["validation"]
        'validated'
        """
        from ecoscape.app import species_wording
        from ecoscape.pipeline.events.answers import save_precision
        from ecoscape.pipeline.species import validating

        validating.check_precision(precision)
        self._refuse_destination(to)
        homes = absolute_paths(audio)
        draw = None if out is None else validating.Draw(out, count, seed, homes, remote_audio)
        selection = self._select(site, start, end, hours, without)
        sheet = None if read is None else validating.open_sheet(read)
        sources = validating.read_sources(self.folder, source, selection, draw, sheet)
        checked, name = sources[0], sources[0].source.name
        chosen = list(validating.labels_to_check(checked, species).index) if species else []
        notes = validating.notes_on_sources(sources)
        notes += validating.notes_on_chosen_thresholds(self.folder, checked)
        result = ValidationResult(study=str(self.folder), source=name, species=[], notes=notes)
        if sheet is not None:
            result["read"] = validating.read_sheet(self.folder, sources, sheet)
        if precision is not None:
            save_precision(self.folder, name, chosen, precision)
        if read is not None or precision is not None:
            checked = checked.judged_again(self.folder)
        if draw is not None:
            within = checked.within(selection) if selection else checked
            result["clips"] = validating.write_clips(self.folder, within, chosen, draw)
        table = validating.threshold_table(checked, chosen)
        result["species"] = records_of(SpeciesThreshold, table)
        if to is not None and _is_figure(to):
            from ecoscape.app.species_figures import precision_figure

            prepare_figures()
            result["file"] = write_figure(
                precision_figure(checked.events, table.set_index("label")), to
            )
        elif to is not None:
            result["file"] = write_table(table, to)
        return summarised(result, species_wording.validated)

    @_documented
    def species(
        self,
        kind: str = "list",
        source: str | None = None,
        *,
        by: Names = None,
        species: Names = None,
        occasion: str | None = None,
        min_probability: float | None = None,
        site: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
        to: Location | None = None,
    ) -> pd.DataFrame:
        """A table of species, with the effort behind it. Only detections that count are in it.

        Parameters
        ----------
        {kinds}
        {source}
        {grouping}
        {species}
        {min_probability}
        {selection}
        to : path, optional
            Also write the table as CSV or Parquet, or its figure as PNG, SVG or PDF.

        Returns
        -------
        DataFrame
            Its `attrs["notes"]` say which thresholds applied, and what was left out.

        Examples
        --------
        {with_species}
        >>> study.events.species("richness")[["site", "species", "unvalidated"]].to_numpy().tolist()
        [['heath', 2, 2], ['wood', 3, 3]]
        >>> history = study.events.species("history", species="Tawny Owl", to="owl.csv")
        """
        from ecoscape.pipeline.species.surveys import SpeciesRequest, joined_rows, species_tables

        self._refuse_destination(to)
        selection = self._select(site, start, end, hours, without)
        request = SpeciesRequest(kind, source, by, species, occasion, min_probability)
        tables = species_tables(self.folder, request, selection)
        rows = joined_rows(tables, selection)
        if to is not None and _is_figure(to):
            from ecoscape.app.species_figures import species_figure

            prepare_figures()
            write_figure(species_figure(tables, selection), to)
        elif to is not None:
            write_table(rows, to, for_excel=tables[0].kind != "history")
        return rows

    @_documented
    def plot_species(
        self,
        kind: str = "list",
        source: str | None = None,
        *,
        by: Names = None,
        species: Names = None,
        occasion: str | None = None,
        min_probability: float | None = None,
        site: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
    ) -> "Dimensioned":
        """The figure of a table of `species`, which a notebook shows. A "history" has none.

        Parameters
        ----------
        {kinds}
        {source}
        {grouping}
        {species}
        {min_probability}
        {selection}

        Examples
        --------
        {with_species}
        >>> figure = study.events.plot_species("diel", species="Wren", by="site")
        """
        from ecoscape.app.species_figures import species_figure
        from ecoscape.pipeline.species.surveys import SpeciesRequest, species_tables

        selection = self._select(site, start, end, hours, without)
        request = SpeciesRequest(kind, source, by, species, occasion, min_probability)
        prepare_figures()
        return species_figure(species_tables(self.folder, request, selection), selection)

    def _select(
        self, site: Names, start: When, end: When, hours: str | None, without: Clusters
    ) -> "Selection | None":
        from ecoscape.pipeline.reading.event_selection import select_events

        return select_events(self.folder, self._runner, site, start, end, hours, without)

    def _refuse_destination(self, to: Location | None) -> None:
        if to is not None:
            refuse_own_file(self.folder, destination(to, (*SUFFIXES, *FIGURES)))


def _is_figure(path: Location) -> bool:
    return os.fspath(path).lower().endswith(FIGURES)


def prepare_figures() -> None:
    from ecoscape.plots import saving

    saving.load_matplotlib()
    saving.prepare_notebook()


def write_figure(plot: "Dimensioned", to: Location) -> str:
    from ecoscape.plots import saving

    return write_file(to, saving.as_file(plot, Path(to).suffix.lower()[1:]))
