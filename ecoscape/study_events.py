"""`Study.events`: find, import and summarise a study's sound events."""

import os
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from ecoscape import docstrings
from ecoscape.app import event_wording
from ecoscape.app.notebook import summarised
from ecoscape.arguments import Clusters, Location, Locations, Names, When
from ecoscape.docstrings import documented
from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.execution.runner import Runner
from ecoscape.pipeline.events.reading import (
    chosen_sources,
    label_counts,
    read_patterns,
    require_patterns,
)
from ecoscape.results.events import DetectionResult, EventImportResult, FindingsResult
from ecoscape.results.runs import DetectorRun
from ecoscape.shell import quoted
from ecoscape.store import events as stored
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import RECORDINGS, TABLE
from ecoscape.store.own_files import refuse_own_file
from ecoscape.store.settings import IMPORTED, Settings, find_settings, read_settings
from ecoscape.study_species import FIGURES, StudySpecies, prepare_figures, write_figure
from ecoscape.tables.destinations import destination, resolved
from ecoscape.tables.records import records
from ecoscape.tables.writing import write_table

if TYPE_CHECKING:
    from holoviews.core import Dimensioned

    from ecoscape.events.model import EventModel
    from ecoscape.events.patterns import Patterns
    from ecoscape.pipeline.work import Work
    from ecoscape.summaries.selection import Selection


_KINDS = """\
kind : str
    "activity" gives each label's frequency, duration and mean length by site, day and window.
    "periods", "days" and "sites" add those up, and "drift" does so by week. "correlation"
    sets birds against people by the second. "disturbance" compares the birds after people's
    visits with quiet periods. "timeline" is the events themselves."""
_WITH_EVENTS = """\
>>> from ecoscape.synthetic.events import write_annotations
>>> _ = study.events.import_(write_annotations("demo", "notes.csv"))"""
_documented = documented(
    kinds=_KINDS,
    source=docstrings.EVENT_SOURCE,
    selection=docstrings.SELECTION,
    counting=docstrings.EVENT_COUNTING,
    reading=docstrings.EVENT_TABLES,
    with_events=_WITH_EVENTS,
)


class StudyEvents(StudySpecies):
    """Each source of events (a detector, a set of annotations) is kept and summarised apart.

    Get one as `Study.events`. To train a model for `detect`, see `ecoscape.events.train`.
    """

    def __init__(self, folder: Folder | Location, runner: Runner | None = None) -> None:
        self.folder = folder if isinstance(folder, Folder) else Folder(folder)
        self._runner = runner or Runner()

    def __repr__(self) -> str:
        return f"Study({str(self.folder)!r}).events"

    @_documented
    def sources(self) -> list[str]:
        """The names of the study's sources of events, the current detector first.

        Examples
        --------
        {with_events}
        >>> study.events.sources()
        ['annotations']
        """
        return [source.name for source in chosen_sources(self.folder)]

    @_documented
    def detect(
        self,
        model: "EventModel | Location | None" = None,
        *,
        threshold_db: float | None = None,
        min_probability: float | None = None,
        weights: Location | None = None,
        species: Location | Sequence[str] | None = None,
        floor: float | None = None,
        budget: str | float | None = None,
        seed: int | None = None,
        site: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
        to: Location | None = None,
    ) -> DetectionResult:
        """Run BirdNET, or your own detector, on the audio that it has not yet examined.

        Another model, or settings that change what is stored, start a new source of events.
        Nothing is replaced. The options from `weights` to `without` are for BirdNET. `update`
        keeps to the budget and the selection that were last given.

        Parameters
        ----------
        model : "birdnet", EventModel or path, optional
            "birdnet", or a model from `ecoscape.events.train`, or its file. Without one, the
            study's own detector goes on or, if it has none, BirdNET does.
        threshold_db : float, optional
            For your own detector: how far a sound must rise over the background. It is 9 dB for
            a new model.
        min_probability : float, optional
            For your own detector: an event is "unknown" if no class reaches this. It is 0.6 for
            a new model.
        weights : path, optional
            A folder with the model's files, which the study remembers. By default the makers'
            package fetches them. BirdNET's are for non-commercial use only.
        species : path, list of str, "range" or "all", optional
            The species to report: a file of names, or the names. "range" is those expected at
            each site in each week, and is the default for a new study. Changing this needs no
            audio.
        floor : float, optional
            The lowest score that is stored. It is 0.05 for a new study.
        budget : str or float, optional
            Examine only this share of each site's selected audio, such as "10%" or 0.1. Minutes
            that are likely to add species are preferred, and rates allow for that.
        seed : int, optional
            Another seed makes a budget pick other minutes. The default is 0.
        {selection}
        to : path, optional
            Also write all of the source's events: as CSV or Parquet, or for Raven if the name
            ends in .txt.

        Returns
        -------
        DetectionResult
            The `source`, what was examined now, and the number of its `events` of each label.

        Examples
        --------
        >>> from ecoscape.synthetic.events import write_clips
        >>> model, _ = ecoscape.events.train(write_clips("clips", each=6), classifier="svm")
        >>> study.events.detect(model, threshold_db=30)["source"]
        'detector'
        """
        from ecoscape.events.table_writing import check_table_name
        from ecoscape.pipeline.classifying import asking

        if to is not None:
            check_table_name(to)
            refuse_own_file(self.folder, to)
        self._require_audio()
        own_options = {"threshold_db": threshold_db, "min_probability": min_probability}
        options = asking.Options(
            weights, species, floor, budget, seed, site, start, end, hours, without
        )
        name = asking.classifier_meant(self.folder, model, own_options, options)
        notes: list[str] = []
        if name is None:
            result = self._run_own_detector(model, threshold_db, min_probability)
        else:
            from ecoscape.pipeline.classifying.running import classify_as_asked

            request = asking.request_for(self.folder, name, options, goes_on=model is None)
            with self._working() as work:
                result, notes = classify_as_asked(work, request)
        if to is not None:
            _write_placed_events(self.table(result["source"]), to)
        labels = label_counts(self.folder, result["source"])
        counts = labels["counted"][labels["counted"] > 0].to_dict()
        found = DetectionResult(**result, events=counts, notes=notes, study=str(self.folder))
        if name is not None:
            found["stored_scores"] = int(labels["detections"].sum())
            found["species"] = records(self.species(source=result["source"])) if counts else []
        return summarised(found, event_wording.detected)

    def _run_own_detector(
        self,
        model: "EventModel | Location | None",
        threshold_db: float | None,
        min_probability: float | None,
    ) -> DetectorRun:
        from ecoscape.events.learning import read_model_file
        from ecoscape.events.model import EventModel
        from ecoscape.pipeline.events.detection import detect

        if threshold_db is not None and not 1 <= threshold_db <= 60:
            raise UsageError(f"The threshold must be from 1 to 60 dB, not {threshold_db}.")
        _check_probability(min_probability or 0)
        packed = None
        if isinstance(model, EventModel):
            packed = model.to_bytes(), model.labels
        elif model is not None:
            content = read_model_file(model)
            packed = content, EventModel.from_bytes(content, os.fspath(model)).labels
        given = {"threshold_db": threshold_db, "min_probability": min_probability}
        settings = {name: float(value) for name, value in given.items() if value is not None}
        with self._working() as work:
            return detect(work, packed, settings)

    @_documented
    def import_(
        self,
        tables: Locations,
        *,
        source: str | None = None,
        site: str | None = None,
        audio: Location | None = None,
        label_column: str | None = None,
        span: tuple[float, float] | None = None,
        all_audio: bool = False,
        min_probability: float = 0.0,
        pattern: str | None = None,
    ) -> EventImportResult:
        """Put annotations, or another program's detections, on the study's time axis.

        Their audio need not be indexed, and the study need not exist yet. Importing a table again
        replaces what it said before.

        Parameters
        ----------
        tables : path, or list of paths
            Plain tables of events, tables from Raven, Audacity, Kaleidoscope or BirdNET, or
            folders of them.
        source : str, optional
            The name to keep them under. By default "birdnet", "kaleidoscope" or "annotations".
        site : str, optional
            The site of the recordings, if those of several sites have the same name, or if they
            are not indexed and their folder is not named after it.
        {reading}
        span : (float, float), optional
            The seconds of each recording that were examined. By default, all of it.
        all_audio : bool, default False
            Recordings that no table names were examined too, and had no events.
        min_probability : float, default 0
            Leave out detections whose probability, or confidence, is below this.
        pattern : str, optional
            Where the site and the time stand in the paths of recordings that are not indexed,
            such as "{site}_%d%m%Y_%H%M".

        Returns
        -------
        EventImportResult
            What each of the `sources` gained, and the tables or recordings that were `skipped`.

        Examples
        --------
        >>> from ecoscape.synthetic.events import write_annotations
        >>> study.events.import_(write_annotations("demo", "notes.csv"))["sources"]
        {'annotations': {'events': 8, 'recordings': 4, 'unlabelled': 0}}
        """
        from ecoscape.events.tables import table_paths
        from ecoscape.pipeline.events.gathering import gathered
        from ecoscape.pipeline.events.importing import import_events
        from ecoscape.pipeline.events.unindexed import Placing
        from ecoscape.pipeline.work import working

        _check_probability(min_probability)
        with (
            gathered(table_paths(tables), audio, label_column, self._runner.progress) as read,
            working(self.folder, self._runner, Settings(IMPORTED, [])) as work,
        ):
            is_new = find_settings(self.folder) is None
            result = import_events(
                work,
                read,
                Placing(site, pattern, span),
                source=source,
                all_audio=all_audio,
                min_probability=min_probability,
            )
        if is_new:
            result["notes"].insert(0, f"{self.folder} is a new study.")
        result["skipped"] = read.unreadable + result["skipped"]
        return summarised(result, event_wording.imported)

    @_documented
    def remove(self, source: str) -> None:
        """Delete a source and its events.

        Parameters
        ----------
        source : str
            Its name, as `sources` lists it.

        Examples
        --------
        {with_events}
        >>> study.events.remove("annotations")
        """
        from ecoscape.pipeline.events.importing import forget_unnamed_recordings

        with self._working() as work:
            (removed,) = chosen_sources(self.folder, source)
            stored.remove_source(self.folder, removed)
            forget_unnamed_recordings(work)

    @_documented
    def table(
        self,
        source: str | None = None,
        *,
        site: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
    ) -> pd.DataFrame:
        """A row for each stored event, including those whose scores are too low to count.

        Parameters
        ----------
        {source}
        {selection}

        Returns
        -------
        DataFrame
            `site`, `start`, `end`, `label`, `probability` and `source`. The event's audio is the
            `seconds` from `offset` seconds into `channel` of `file`. `scientific_name` and
            `sound_group` ("bird", "amphibian" and so on) are empty where they are not known.
            `counted` says whether summaries count it, by its label's `validation` and by any
            `answer` that a person gave.

        Examples
        --------
        {with_events}
        >>> study.events.table()["label"].unique().tolist()
        ['bird', 'human']
        """
        from ecoscape.events.patterns import as_text
        from ecoscape.pipeline.events.judging import read_detections
        from ecoscape.pipeline.events.timeline import no_events

        selection = self._select(site, start, end, hours, without)
        sources = read_detections(
            self.folder, chosen_sources(self.folder, source), selection, scores="all"
        )
        frames = [
            as_text(one.events).join(one.labels["validation"], "label") for one in sources.values()
        ]
        events = pd.concat(frames or [no_events()], ignore_index=True).drop(columns="recording")
        return selection.stamped(events, column=False) if selection else events

    @_documented
    def examined(
        self,
        source: str | None = None,
        *,
        site: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
    ) -> pd.DataFrame:
        """The time in which each source looked for events. All rates are over this time.

        Parameters
        ----------
        {source}
        {selection}

        Examples
        --------
        {with_events}
        >>> study.events.examined().columns.tolist()
        ['source', 'site', 'start', 'end', 'chance']
        """
        selection = self._select(site, start, end, hours, without)
        sources = require_patterns(self.folder, source, selection)
        spans = _stacked({name: patterns.examined for name, patterns in sources.items()})
        return selection.stamped(spans, column=False) if selection else spans

    @_documented
    def patterns(
        self,
        source: str | None = None,
        *,
        site: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
        windows: Sequence[str] | None = None,
        birds: Collection[str] | None = None,
        humans: Collection[str] | None = None,
        after_minutes: float = 10.0,
        min_probability: float | None = None,
    ) -> dict[str, "Patterns"]:
        """Each source's events, read once, from which to take several summaries.

        Parameters
        ----------
        {source}
        {selection}
        {counting}

        Examples
        --------
        {with_events}
        >>> study.events.patterns()["annotations"].bird_labels
        ['bird']
        """
        selection = self._select(site, start, end, hours, without)
        sources = read_patterns(self.folder, source, selection, min_probability)
        return _counting(sources, windows, birds, humans, after_minutes)

    @_documented
    def summary(
        self,
        kind: str = "activity",
        source: str | None = None,
        *,
        site: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
        windows: Sequence[str] | None = None,
        birds: Collection[str] | None = None,
        humans: Collection[str] | None = None,
        after_minutes: float = 10.0,
        min_probability: float | None = None,
        to: Location | None = None,
    ) -> pd.DataFrame:
        """One kind of summary as a table, with rows for each source.

        Parameters
        ----------
        {kinds}
        {source}
        {selection}
        {counting}
        to : path, optional
            Also write the table, as CSV or Parquet. A "timeline" named .txt is for Raven.

        Examples
        --------
        {with_events}
        >>> study.events.summary("sites")[["label", "frequency"]].to_numpy().tolist()
        [['bird', 4], ['human', 4]]
        """
        selection = self._select(site, start, end, hours, without)
        sources = require_patterns(self.folder, source, selection, min_probability)
        sources = _counting(sources, windows, birds, humans, after_minutes)
        return _summary_table(self.folder, kind, sources, selection, to)

    @_documented
    def findings(
        self,
        kind: str | None = None,
        source: str | None = None,
        *,
        site: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
        windows: Sequence[str] | None = None,
        birds: Collection[str] | None = None,
        humans: Collection[str] | None = None,
        after_minutes: float = 10.0,
        min_probability: float | None = None,
        to: Location | None = None,
    ) -> FindingsResult:
        """What the events show, in sentences and rows, as `ecoscape events summary` prints it.

        Parameters
        ----------
        kind : str, optional
            One of the kinds of `summary`. By default, all of them except "timeline".
        {source}
        {selection}
        {counting}
        to : path, optional
            Write that kind as a table, in place of giving its rows. Without a kind, "activity"
            is written as well.

        Examples
        --------
        {with_events}
        >>> study.events.findings()["sources"][0]["findings"][-1]
        'Counted as birds: bird (4). Counted as people: human (4). To choose other labels, ...'
        """
        from ecoscape.app.event_findings import findings
        from ecoscape.events.patterns import KINDS

        selection = self._select(site, start, end, hours, without)
        sources = require_patterns(self.folder, source, selection, min_probability)
        sources = _counting(sources, windows, birds, humans, after_minutes)
        result: FindingsResult = {"notes": selection.notes() if selection else []}
        if to is not None:
            _summary_table(self.folder, kind or "activity", sources, selection, to)
            result["file"] = resolved(to)
        if to is None or kind is None:
            kinds = [kind] if kind else [name for name in KINDS if name != "timeline"]
            result["kind"] = kind
            result["sources"] = [findings(name, one, kinds) for name, one in sources.items()]
        return summarised(result, event_wording.findings)

    @_documented
    def plot(
        self,
        kind: str = "timeline",
        source: str | None = None,
        *,
        site: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
        windows: Sequence[str] | None = None,
        birds: Collection[str] | None = None,
        humans: Collection[str] | None = None,
        after_minutes: float = 10.0,
        min_probability: float | None = None,
        to: Location | None = None,
    ) -> "Dimensioned":
        """The figure of a summary, with panels for each source.

        Parameters
        ----------
        {kinds}
        {source}
        {selection}
        {counting}
        to : path, optional
            Also write the figure, as PNG, SVG or PDF.

        Returns
        -------
        HoloViews object
            The figure, which a notebook shows.

        Examples
        --------
        {with_events}
        >>> figure = study.events.plot("periods", to="periods.svg")
        """
        from ecoscape.app.event_figures import event_figure
        from ecoscape.plots.figure import subtitled

        if to is not None:
            destination(to, FIGURES)
        selection = self._select(site, start, end, hours, without)
        sources = require_patterns(self.folder, source, selection, min_probability)
        sources = _counting(sources, windows, birds, humans, after_minutes)
        prepare_figures()
        plot = event_figure(kind, sources)
        if selection and selection.described():
            plot = subtitled(plot, selection.described())
        if to is not None:
            write_figure(plot, to)
        return plot

    def _require_audio(self) -> None:
        read_settings(self.folder)
        if (RECORDINGS.read(self.folder)["format"] == TABLE).all():
            raise EcoscapeError(
                f"{self.folder} has no audio in which to look for events. Add some with: "
                f"ecoscape index AUDIO -o {quoted(self.folder)}"
            )

    def _working(self) -> AbstractContextManager["Work"]:
        from ecoscape.pipeline.work import working

        return working(self.folder, self._runner)


def _counting(
    sources: dict[str, "Patterns"],
    windows: Sequence[str] | None,
    birds: Collection[str] | None,
    humans: Collection[str] | None,
    after_minutes: float,
) -> dict[str, "Patterns"]:
    windows = [windows] if isinstance(windows, str) else windows
    return {
        name: replace(one, windows=windows, birds=birds, humans=humans, after_minutes=after_minutes)
        for name, one in sources.items()
    }


def _summary_table(
    folder: Folder,
    kind: str,
    sources: dict[str, "Patterns"],
    selection: "Selection | None",
    to: Location | None,
) -> pd.DataFrame:
    table = _stacked({name: patterns.table(kind) for name, patterns in sources.items()})
    if selection:
        table = selection.stamped(table, column=kind != "timeline")
    if to is not None:
        refuse_own_file(folder, to)
        (_write_placed_events if kind == "timeline" else write_table)(table, to)
    return table


def _write_placed_events(events: pd.DataFrame, path: Location) -> None:
    """Write rows of `StudyEvents.table`: as they are, or for Raven if `path` ends in .txt."""
    from ecoscape.events.learning import with_file_lengths
    from ecoscape.events.table_writing import write_events

    if not os.fspath(path).lower().endswith(".txt"):
        write_table(events, path)
        return
    rows = events.assign(
        time=events["start"], start=events["offset"], end=events["offset"] + events["seconds"]
    )
    write_events(with_file_lengths(rows.drop(columns=["offset", "seconds"])), path)


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat([t.assign(source=name) for name, t in tables.items()], ignore_index=True)
    return table[["source", *table.columns.drop("source")]]


def _check_probability(value: float) -> None:
    if not 0 <= value <= 1:
        raise UsageError(f"A probability must be from 0 to 1, not {value}.")
