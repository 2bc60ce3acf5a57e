"""`Study`: every command as a method. The work itself is done in `pipeline/` and `app/`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from ecoscape import docstrings
from ecoscape.app import check_wording, kind_names, naming_wording, own_sounds_wording, wording
from ecoscape.app.finishing import finish, raise_errors
from ecoscape.app.notebook import summarised
from ecoscape.arguments import Clusters, Location, Locations, Names, When
from ecoscape.docstrings import documented
from ecoscape.errors import UsageError
from ecoscape.execution.runner import Runner
from ecoscape.locations import absolute_paths, flat
from ecoscape.pipeline import indexing
from ecoscape.pipeline.catalog import corrections
from ecoscape.pipeline.catalog.renaming import Pairs, asked_renames, rename_sites
from ecoscape.pipeline.checks.microphones import exclude_doubtful_days
from ecoscape.pipeline.measure import recipe
from ecoscape.pipeline.reconcile import (
    catch_up,
    ready_to_read,
    reconcile_cube,
    refresh_cube,
    secure_segments,
    with_cube_mended,
)
from ecoscape.pipeline.status.study_status import build_status
from ecoscape.pipeline.work import Work, working
from ecoscape.results.comparisons import ComparisonResult
from ecoscape.results.outputs import (
    CheckResult,
    ExportResult,
    NamesResult,
    ProposalResult,
    SamplesResult,
    SheetResult,
)
from ecoscape.results.runs import (
    ChangeResult,
    ImportResult,
    IndexResult,
    RunResult,
    TuningResult,
)
from ecoscape.results.sounds import SoundsResult
from ecoscape.results.status import ScanResult, Status
from ecoscape.store import inputs
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import DAYS
from ecoscape.store.lock import Busy, clear_marker
from ecoscape.store.own_files import refuse_own_file
from ecoscape.store.settings import IMPORTED, Settings, read_settings
from ecoscape.tables.destinations import destination, inside
from ecoscape.tables.writing import SUFFIXES, write_table

if TYPE_CHECKING:
    from pathlib import Path

    import pandas as pd
    import xarray as xr
    from holoviews.core import Dimensioned

    from ecoscape.app.explorer.component import Explorer
    from ecoscape.pipeline.naming.minutes import Minutes
    from ecoscape.study_events import StudyEvents
    from ecoscape.summaries.view import StudyView

_of_a_kind = documented(
    selection=docstrings.SELECTION,
    options=docstrings.parameters(
        {k: v for k, v in kind_names.OPTIONS.items() if k not in kind_names.SELECTION}
    ),
    kinds=kind_names.kinds_help(96),
)


Options = ParamSpec("Options")
Returned = TypeVar("Returned")


def _mends_cube(
    method: Callable[Concatenate[Study, Options], Returned],
) -> Callable[Concatenate[Study, Options], Returned]:
    """A method that meets a damaged chunk has it laid out again, and starts afresh."""

    @wraps(method)
    def mending(self: Study, /, *args: Options.args, **kwargs: Options.kwargs) -> Returned:
        return with_cube_mended(lambda: method(self, *args, **kwargs), self.folder, self._runner)

    return mending


class Study:
    """A study folder: the minutes measured from an archive, their clusters, and your names.

    Each command of `ecoscape` is a method. A method that changes the study returns a dictionary,
    which is what the command prints with `--json`. A problem that you can mend raises
    `ecoscape.EcoscapeError`.

    Parameters
    ----------
    path : path or URL
        The study's folder. It does not need to exist yet.
    workers : int, optional
        How many processes share heavy work on this machine. The default is one for each core.
    scheduler : str, optional
        The address of a Dask scheduler, or its scheduler file, to do the work on other machines.
        Without it, the current Dask client is used if there is one.
    progress : bool, default True
        Show progress on standard error.
    verbose : bool, default False
        Also show Dask's own log.

    Examples
    --------
    The examples of all the methods use this small study. Its audio is synthesised.

    >>> import ecoscape
    >>> study = ecoscape.Study("demo")
    >>> result = study.demo(days=3)
    >>> [site["site"] for site in result["sites"]]
    ['creek', 'ridge']
    """

    def __init__(
        self,
        path: Location,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: bool = True,
        verbose: bool = False,
    ) -> None:
        self.folder = Folder(path)
        self._runner = Runner(workers, scheduler, progress=progress, verbose=verbose)

    def __repr__(self) -> str:
        return f"Study({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        from ecoscape.app.display import study_html

        return study_html(self.folder)

    # Bringing data in

    @documented(audio=docstrings.AUDIO, recipe=docstrings.RECIPE)
    @_mends_cube
    def run(
        self,
        *audio: Locations,
        sites: Location | None = None,
        site: str | None = None,
        pattern: str | None = None,
        profile: str | int | None = None,
        channel: int | str | None = None,
        lead_in: float | None = None,
        sounds: bool | None = None,
        add_sets: str | Sequence[str] = (),
        recompute: bool = False,
    ) -> IndexResult:
        """Go from recordings to labelled minutes and a report.

        It is safe to repeat. Only new audio is measured, and a model is fitted only if the study
        has none, so the clusters keep their numbers.

        Parameters
        ----------
        {audio}
        {recipe}

        Returns
        -------
        IndexResult
            What `status` gives, what this run did, and the path of the `report`.

        Examples
        --------
        >>> result = ecoscape.Study("creek").run("demo/synthesised-audio/creek")
        >>> result["new_minutes"], result["minutes"]["labelled"]
        (144, 144)
        """
        options = _arguments(locals())
        with indexing.indexed(self.folder, self._runner, **options) as (work, done):
            fitted = {}
            if work.settings.model is None and DAYS.read(self.folder)["ok"].any():
                from ecoscape.pipeline.clustering import use_model
                from ecoscape.pipeline.models.fitting import fit

                use_model(work, fit(work))
                fitted["fitted"] = True
            return finish("run", work, {**done, **fitted}, wording.indexed, report=True)

    @documented(audio=docstrings.AUDIO, recipe=docstrings.RECIPE)
    def index(
        self,
        *audio: Locations,
        sites: Location | None = None,
        site: str | None = None,
        pattern: str | None = None,
        profile: str | int | None = None,
        channel: int | str | None = None,
        lead_in: float | None = None,
        sounds: bool | None = None,
        add_sets: str | Sequence[str] = (),
        recompute: bool = False,
    ) -> IndexResult:
        """Measure new audio into the cube, and label it if the study has a model.

        Parameters
        ----------
        {audio}
        {recipe}

        Returns
        -------
        IndexResult
            What `status` gives, and what this run did.

        Examples
        --------
        >>> result = ecoscape.Study("old-style").index("demo/synthesised-audio/creek", profile=2023)
        >>> result["profile"], result["new_minutes"]
        ('2023', 144)
        """
        options = _arguments(locals())
        with indexing.indexed(self.folder, self._runner, **options) as (work, done):
            return finish("index", work, done, wording.indexed)

    @documented(audio=docstrings.AUDIO)
    def scan(
        self,
        *audio: Locations,
        sites: Location | None = None,
        site: str | None = None,
        pattern: str | None = None,
    ) -> ScanResult:
        """Show what `index` would read, with what times and why. Nothing is decoded or written.

        Parameters
        ----------
        {audio}

        Returns
        -------
        ScanResult
            The `sites`, every file under `recordings`, and the `skipped` files with their reasons.

        Examples
        --------
        >>> study.scan("demo/synthesised-audio/creek")["files"]["used"]
        144
        """
        from ecoscape.pipeline.status.survey import survey

        given = indexing.read_sites_file(sites)
        with self._runner as runner:
            result = survey(indexing.find(flat(audio), [], site, pattern), given, runner)
        return raise_errors(summarised(result, wording.scan))

    def import_(
        self,
        *tables: Locations,
        sites: Location | None = None,
        site: str | None = None,
        profile: str | int | None = None,
        indices: Names = None,
    ) -> ImportResult:
        """Bring in tables of indices by minute, and label them if the study has a model.

        Parameters
        ----------
        *tables : path, or list of paths
            CSV or Parquet files with `site`, `time` and a column for each index; the tables of
            AnalysisPrograms or Kaleidoscope; or folders of such tables.
        sites : path, optional
            A table with a row for each site, as for `run`.
        site : str, optional
            One site name for all the rows.
        profile : {"field", 2023, 2016}, optional
            Say that the values were computed in this profile, so that audio may join them.
        indices : str or list of str, optional
            The columns to take as indices. By default every column of numbers is taken.

        Returns
        -------
        ImportResult
            What `status` gives, the number of `rows` read, and the tables that were `refused`.

        Examples
        --------
        >>> _ = study.export("minutes.csv", site="creek")
        >>> ecoscape.Study("from-tables").import_("minutes.csv")["new_minutes"]
        144
        """
        from ecoscape.pipeline.importing import import_tables

        profile = recipe.profile_setting(profile)
        given = indexing.read_sites_file(sites)
        names = [n.strip() for n in indices.split(",")] if isinstance(indices, str) else indices
        with self._working(Settings(IMPORTED, [])) as work:
            done = import_tables(
                work, flat(tables), given, site=site, profile=profile, indices=names
            )
            return finish("import", work, done, wording.imported)

    def demo(self, *, days: int = 28) -> IndexResult:
        """Synthesise a small archive in the study's folder `synthesised-audio`, and run on it.

        Parameters
        ----------
        days : int, default 28
            How many days to synthesise at each of two sites, from 1 to 400.

        Returns
        -------
        IndexResult
            As `run` gives it.

        Examples
        --------
        >>> ecoscape.Study("demo").demo(days=3)["synthetic"]
        True
        """
        from ecoscape.pipeline.demo import prepare_demo

        with self._working(recipe.audio_settings(None, None)) as work:
            audio, sites = prepare_demo(work, days)
        return self.run(audio, sites=sites)

    def update(self) -> IndexResult:
        """Measure and label new audio in the remembered folders, and write a new report.

        This is meant for a schedule. It never fits a model, and it leaves files that changed in
        the last five minutes for the next time, since they may still be arriving.

        Returns
        -------
        IndexResult
            As `run` gives it.

        Examples
        --------
        >>> study.update()["new_minutes"]
        0
        """
        from ecoscape.pipeline.updating import update

        with self._working() as work:
            return finish("update", work, update(work), wording.indexed, report=True)

    # Models

    @_mends_cube
    def cluster(
        self,
        *,
        k1: int | None = None,
        k2: int | None = None,
        seed: int | None = None,
        indices: Names = None,
        drop_correlated: bool = False,
        recut: bool = False,
        undo: bool = False,
        model: int | Location | None = None,
    ) -> RunResult:
        """Fit a model and give every minute a cluster. Earlier models are kept, with their names.

        Parameters
        ----------
        k1 : int, optional
            The number of k-means centroids. The default grows with the study, up to 25,000.
        k2 : int, optional
            The number of clusters. The default grows with the study, up to 60.
        seed : int, default 0
            The same seed gives the same model.
        indices : str or list of str, optional
            The indices to fit on. The default is the study's own, without any added set.
        drop_correlated : bool, default False
            Leave out each index that mostly repeats another.
        recut : bool, default False
            Do not fit, but cut the current model into `k2` clusters.
        undo : bool, default False
            Do not fit, but return to the model that was in use before this one.
        model : int or path, optional
            Do not fit, but use the stored model of this number, or the model of another study.

        Returns
        -------
        RunResult
            What `status` gives. `model` describes the model that is now in use.

        Examples
        --------
        >>> study.cluster(k2=5)["model"]["k2"]
        5
        >>> study.cluster(undo=True)["model"]["number"]
        1
        """
        options = _arguments(locals())
        from ecoscape.pipeline.clustering import ModelChoice, change_model

        choice = ModelChoice(**options)
        with self._working() as work:
            change_model(work, choice)
            return finish("cluster", work, {"fitted": choice.makes_model}, wording.clustered)

    @_mends_cube
    def tune(
        self,
        *,
        k1: int | Sequence[int] | None = None,
        k2: int | Sequence[int] | None = None,
        days: Location | None = None,
        seed: int = 0,
        indices: Names = None,
    ) -> TuningResult:
        """Try a grid of k1 and k2, and recommend a pair. The study's model does not change.

        Parameters
        ----------
        k1, k2 : int or list of int, optional
            The numbers of centroids and of clusters to try. The defaults suit the study's size.
        days : path, optional
            A table of `group`, `site` and `day`, with three days that sound alike in each group.
            By default, calm days are chosen for you.
        seed : int, default 0
            The same seed gives the same scores.
        indices : str or list of str, optional
            The indices to fit on, as for `cluster`.

        Returns
        -------
        TuningResult
            The recommended `k1` and `k2`, and all the `scores`. `plot("tuning")` draws them.

        Examples
        --------
        >>> result = study.tune(k1=[40], k2=[4, 6, 8])
        >>> [score["k2"] for score in result["scores"]]
        [4, 6, 8]
        """
        from ecoscape.pipeline.models.tuning import tune, tuning_result

        with self._working() as work:
            catch_up(work)
            tuning = tune(work, k1=k1, k2=k2, days=days, seed=seed, indices=indices)
        return summarised(tuning_result(tuning, self.folder), wording.tuning)

    # Corrections

    @documented(span=docstrings.SPAN)
    def correct(self, site: str, by: str, *, start: When = None, end: When = None) -> ChangeResult:
        """Correct a recorder's clock. The span is in the wrong times, as the files give them.

        Parameters
        ----------
        site : str
            The site, or "*" for every site.
        by : str
            The time to add, such as "+5h", "-1h30m" or "+19723d". It replaces an earlier
            correction of the same files.
        {span}

        Returns
        -------
        ChangeResult
            What `status` gives, and the `changed_labels`. The correction is kept in clocks.csv.

        Examples
        --------
        >>> study.correct("creek", "+1h")["sites"][0]["first"]
        '2024-09-01T01:00:00'
        """
        return self._add_span(inputs.CLOCKS, site, start, end, by)

    @documented(span=docstrings.SPAN)
    def exclude(
        self,
        site: str | None = None,
        reason: str | None = None,
        *,
        start: When = None,
        end: When = None,
        doubtful: bool = False,
    ) -> ChangeResult:
        """Leave a span out of fits and rates. Its minutes keep their values, but get no cluster.

        Parameters
        ----------
        site : str
            The site, or "*" for every site.
        reason : str
            Why, for the record.
        {span}
        doubtful : bool, default False
            Leave out only the days on which the microphone is in doubt, which `status` lists as
            `doubts`. The site and the reason are then optional.

        Returns
        -------
        ChangeResult
            What `status` gives. To take the exclusion back, delete its row in exclusions.csv.

        Examples
        --------
        >>> result = study.exclude("creek", "recorder in the car", end="2024-09-01 06:00")
        >>> result["minutes"]["excluded"]
        12
        """
        if doubtful:
            ready_to_read(self.folder, self._runner)
            exclude_doubtful_days(self.folder, site or "*", start, end, reason or "")
            return self._apply(inputs.EXCLUSIONS)
        if site is None or reason is None:
            raise UsageError("Give the site and the reason (--site, --reason), or --doubtful.")
        return self._add_span(inputs.EXCLUSIONS, site, start, end, reason)

    @documented(span=docstrings.SPAN)
    def drop(
        self, site: str, *, start: When = None, end: When = None, reason: str = ""
    ) -> ChangeResult:
        """Take a site or a span out of the cube. Its measurements stay in the study's folder.

        Parameters
        ----------
        site : str
            The site, or "*" for every site.
        {span}
        reason : str, optional
            Why, for the record.

        Returns
        -------
        ChangeResult
            What `status` gives. To bring the minutes back, delete the row in dropped.csv.

        Examples
        --------
        >>> [site["site"] for site in study.drop("ridge")["sites"]]
        ['creek']
        """
        return self._add_span(inputs.DROPPED, site, start, end, reason)

    @documented(span=docstrings.SPAN)
    def channel(
        self, site: str, use: int | str, *, start: When = None, end: When = None
    ) -> ChangeResult:
        """Choose a site's channel yourself, whatever the check of its microphones found.

        Parameters
        ----------
        site : str
            The site, or "*" for every site.
        use : int, "mix" or "none"
            The channel, counted from 1; "mix" for their average; "none" if no channel works.
        {span}

        Returns
        -------
        ChangeResult
            What `status` gives. The choice is kept in channels.csv.

        Examples
        --------
        >>> result = study.channel("creek", "none", start="2024-09-03")
        >>> result["minutes"]["faulty_microphone"]
        48
        """
        return self._add_span(inputs.CHANNELS, site, start, end, use)

    def rename(
        self,
        old: str | Pairs | None = None,
        new: str | None = None,
        *,
        table: Location | None = None,
    ) -> ChangeResult:
        """Rename sites, or join them. Several are renamed at once, so two can swap names.

        Parameters
        ----------
        old : str, dict or list of pairs
            The site's name now, or the old and the new name of each of several sites.
        new : str, optional
            Its new name. If a site has that name already, the two become one. The exclusions,
            corrections and dates of each still apply only to its own recordings.
        table : path, optional
            A table with the columns `old` and `new`, in the place of the other two.

        Returns
        -------
        ChangeResult
            What `status` gives.

        Examples
        --------
        >>> [site["site"] for site in study.rename("creek", "valley")["sites"]]
        ['ridge', 'valley']
        >>> [site["site"] for site in study.rename({"ridge": "B", "valley": "A"})["sites"]]
        ['A', 'B']
        """
        pairs = asked_renames(old, new, table)
        with self._working() as work:
            secure_segments(work, decode=False)
            rename_sites(work, pairs)
            done = reconcile_cube(work, decode=False)
            return finish("rename", work, done, wording.changed)

    def retire(self, source: Location) -> None:
        """Stop `update` from expecting a folder of audio. Its minutes stay in the study.

        Parameters
        ----------
        source : path or URL
            The folder, as `status` lists it under `sources`.

        Examples
        --------
        >>> study.retire(study.status()["sources"][0]["root"])
        >>> study.status()["sources"][0]["retired"]
        True
        """
        with self._working() as work:
            corrections.retire_source(work, os.fspath(source))

    def refresh(self) -> ChangeResult:
        """Apply your edits to the study's tables, and finish whatever a run left undone.

        Returns
        -------
        ChangeResult
            What `status` gives, and the `changed_labels`.

        Examples
        --------
        >>> study.refresh()["finished"]
        True
        """
        with self._working() as work:
            return finish("refresh", work, refresh_cube(work), wording.changed)

    def check(self, *, repair: bool = False) -> CheckResult:
        """Verify every stored file by its checksum.

        Parameters
        ----------
        repair : bool, default False
            Also mend whatever the rest of the study allows: from spare copies, from the stored
            segments, from the audio if it is there, or from the cube. A damaged file that cannot
            be made again is kept in the study's folder `set-aside`.

        Returns
        -------
        CheckResult
            `ok` is true if nothing is wrong or, after a repair, if nothing was lost. `problems`
            lists each bad file, and what the repair did about it.

        Examples
        --------
        >>> study.check()["problems"]
        []
        """
        from ecoscape.pipeline.repairing import check_study

        return summarised(
            check_study(self.folder, self._runner, repair=repair), check_wording.check
        )

    def unlock(self) -> bool:
        """Clear the marker that a dead run left in a study at a URL.

        Do this only when no run is going on. A study on a disk unlocks itself.

        Returns
        -------
        bool
            Whether there was a marker.

        Examples
        --------
        >>> study.unlock()
        False
        """
        return clear_marker(self.folder)

    # Results

    def status(self) -> Status:
        """Say what became of every file and minute, and describe the model and the microphones.

        Returns
        -------
        Status
            Counts of `files` and `minutes`, the `sites`, the `skipped` files with their reasons,
            the `model`, and `advice` on anything that needs a look.

        Examples
        --------
        >>> study.status()["sites"][0]["recorded_days"]
        3
        """
        ready_to_read(self.folder, self._runner, apply_edits=False)
        return summarised(build_status(self.folder, read_settings(self.folder)), wording.status)

    @property
    def cube(self) -> xr.Dataset:
        """The study's minutes as a lazy `xarray.Dataset`, by `site`, `day` and `minute`.

        Its variables include `indices`, `seconds`, `status` and `cluster`.

        Examples
        --------
        >>> background = study.cube["indices"].sel(site="creek", index="BGN")
        >>> int(background.count().compute())
        144
        """
        from ecoscape.pipeline.reading.views import open_cube

        return open_cube(self._current())

    def group(self, name: str) -> xr.DataArray:
        """Values that are stored beside the cube, lazily, on the cube's axes.

        Parameters
        ----------
        name : str
            "spectra" for the indices of each frequency bin, "extra" for the further summary
            values, or the name of an added index set.

        Returns
        -------
        xarray.DataArray

        Examples
        --------
        >>> study.group("spectra").dims
        ('site', 'day', 'minute', 'spectral_index', 'frequency')
        """
        from ecoscape.pipeline.reading.views import open_group

        return open_group(self._current(), name)

    @_of_a_kind
    @_mends_cube
    def summary(
        self,
        kind: str,
        *,
        to: Location | None = None,
        as_frame: bool = False,
        site: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
        by: str | None = None,
        clusters: Clusters = None,
        index: str | None = None,
        day: When = None,
        days: int | None = None,
        year: int | None = None,
        against: Clusters = None,
        table: Location | pd.DataFrame | None = None,
        column: str | None = None,
        lags: int | None = None,
        of: str | None = None,
        ignore: Names = None,
        group: str | None = None,
        periods: str | None = None,
        size: str | None = None,
        members: int | None = None,
        channels: str | None = None,
        colours: str | None = None,
        time: When = None,
        audio: Location | None = None,
        remote_audio: bool | None = None,
    ) -> xr.Dataset | pd.DataFrame:
        """The numbers behind a figure.

        Parameters
        ----------
        kind : str
            One of the kinds that are listed below, each with the options that it takes.
        to : path or URL, optional
            Also write the numbers as a .csv or .parquet file, or for "map" as .geojson.
        as_frame : bool, default False
            Return the rows that such a file would have, without writing one.
        {selection}
        {options}

        Returns
        -------
        xarray.Dataset or pandas.DataFrame
            A Dataset or, with `to` or `as_frame`, the rows.

        Notes
        -----
        {kinds}

        Examples
        --------
        >>> daily = study.summary("daily", site="creek")
        >>> int(daily["minutes"].sum())
        144
        >>> len(study.summary("hourly", index="NDSI", site="creek", as_frame=True))
        24
        """
        options = _arguments(locals(), leave_out=("kind", "to", "as_frame"))
        from ecoscape.app import kinds

        if to is None:
            return (kinds.table if as_frame else kinds.summarise)(self._view(), kind, **options)
        refuse_own_file(self.folder, to)
        rows = kinds.table(self._view(), kind, **options)
        write_table(rows, to)
        return rows

    @_of_a_kind
    @_mends_cube
    def plot(
        self,
        kind: str,
        *,
        to: Location | None = None,
        site: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
        by: str | None = None,
        clusters: Clusters = None,
        index: str | None = None,
        day: When = None,
        days: int | None = None,
        year: int | None = None,
        against: Clusters = None,
        table: Location | pd.DataFrame | None = None,
        column: str | None = None,
        lags: int | None = None,
        of: str | None = None,
        ignore: Names = None,
        group: str | None = None,
        periods: str | None = None,
        size: str | None = None,
        members: int | None = None,
        channels: str | None = None,
        colours: str | None = None,
        time: When = None,
        audio: Location | None = None,
        remote_audio: bool | None = None,
    ) -> Dimensioned | Path | str:
        """Draw one figure.

        Parameters
        ----------
        kind : str
            One of the kinds that are listed below, each with the options that it takes.
        to : path or URL, optional
            Write the figure as a .png, .svg, .pdf or .html file.
        {selection}
        {options}

        Returns
        -------
        HoloViews object or path
            The figure, which a notebook shows, or with `to` the file that was written.

        Notes
        -----
        {kinds}

        Examples
        --------
        >>> figure = study.plot("diel", site="creek", index="BGN")
        >>> study.plot("hourly", to="hourly.png").name
        'hourly.png'
        """
        options = _arguments(locals(), leave_out=("kind", "to"))
        from ecoscape.app import kinds

        if to is None:
            return kinds.draw(self._view(), kind, **options)
        return kinds.save_figure(self._view(), kind, to, **options)

    @_mends_cube
    def report(self, *, to: Location | None = None, coordinates: bool | None = None) -> str:
        """Write the report: one page that works without a network.

        Parameters
        ----------
        to : path or URL, optional
            The file to write. The default is report.html in the study.
        coordinates : bool, optional
            Whether the sites' positions may be shown. The study keeps your choice for every later
            report, also those of `run`, `update` and the explorer. At first they are shown.

        Returns
        -------
        str
            Where the report is.

        Examples
        --------
        >>> study.report(to="to-share.html", coordinates=False).endswith("to-share.html")
        True
        """
        from ecoscape.app.report.writing import write_report

        if to is not None:
            refuse_own_file(self.folder, to)
        return write_report(self._current(), to=to, coordinates=coordinates)

    @documented(selection=docstrings.SELECTION)
    @_mends_cube
    def compare(
        self,
        out: Location,
        *,
        group: str,
        within: str | None = None,
        site: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
        by: str | None = None,
        clusters: Clusters = None,
        source: str | None = None,
        as_groups: bool = False,
        all_minutes: bool = False,
        distance: str = "bray",
        permutations: int | None = None,
        seed: int = 0,
        coordinates: bool | None = None,
    ) -> ComparisonResult:
        """Test whether groups of sites sound different, and write figures, tables and a page.

        Sites are the replicates, and are compared on the hours that they share.

        Parameters
        ----------
        out : path or URL
            The folder to write. Its `comparison.html` has the results and the methods.
        group : str
            A column of the sites file, or "year", "month" or "season". A column of numbers is a
            gradient.
        within : str, optional
            A second factor, such as the season of each visit, or the block that a site is in.
        {selection}
        by : {"cluster", "class", "sound", "event", "species"}, optional
            What a composition is made of. The default is clusters.
        clusters : str, int or list, optional
            Compare only these clusters, classes or sounds.
        source : str, optional
            The source of events, if the study has several.
        as_groups : bool, default False
            Take the numbers in `group` as names of groups, and not as a gradient.
        all_minutes : bool, default False
            Do not thin groups that were recorded for longer than the others. Effort may then pass
            for a difference.
        distance : {"bray", "hellinger"}, default "bray"
            Bray and Curtis's dissimilarity, or Hellinger's distance, in which rare labels count
            for more.
        permutations : int, optional
            By default 9,999, or 999 for a test of more than 500 samples.
        seed : int, default 0
            The seed of the permutations.
        coordinates : bool, optional
            Whether to write the map. By default it is written unless the study's report hides the
            sites' positions.

        Returns
        -------
        ComparisonResult
            The `tests`, the paragraphs of `results` and `methods`, and any `warnings`.

        Examples
        --------
        >>> result = study.compare("comparison", group="habitat")
        >>> [warning["code"] for warning in result["warnings"]]
        ['few_sites']
        """
        options = _arguments(locals())
        from ecoscape.app.comparing.command import compare
        from ecoscape.app.comparing.wording import comparison
        from ecoscape.app.comparing.writing import PAGE

        refuse_own_file(self.folder, destination(inside(out, PAGE)))
        return summarised(compare(self._current(), **options), comparison)

    @documented(selection=docstrings.SELECTION)
    @_mends_cube
    def export(
        self,
        to: Location | None = None,
        *,
        site: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
        clusters: Clusters = None,
        indices: Names = None,
        files: bool = False,
    ) -> ExportResult | pd.DataFrame:
        """A row for each minute that has values: its site, time, indices and cluster.

        Parameters
        ----------
        to : path or URL, optional
            A .csv, .csv.gz or .parquet file to write, or a .nc file for NetCDF.
        {selection}
        clusters : str, int or list, optional
            Use only the minutes of these clusters, given by number, name or class.
        indices : str or list of str, optional
            Write only these indices.
        files : bool, default False
            Write where the minutes' audio is (file, start and end) in place of their values.

        Returns
        -------
        ExportResult or pandas.DataFrame
            The `file`, its number of `rows`, and `notes` on the selection. Without `to`, the rows.

        Examples
        --------
        >>> study.export("dawn.csv", site="creek", hours="05:00-07:00")["rows"]
        12
        >>> len(study.export(site="creek", hours="05:00-07:00"))
        12
        """
        options = _arguments(locals())
        from ecoscape.pipeline.reading.exporting import export

        return export(self._current(), **options)

    @documented(selection=docstrings.SELECTION)
    @_mends_cube
    def table(
        self,
        per: str | Sequence[str] = "deployment",
        *,
        to: Location | None = None,
        long: bool = False,
        indices: Names = None,
        by: Names = None,
        clusters: Clusters = None,
        site: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
    ) -> pd.DataFrame | ExportResult:
        """A table for your own statistics: means and shares, with effort, sites, sun and moon.

        It has every value, cluster and sound, unless you give `indices`, `by` or `clusters`.

        Parameters
        ----------
        per : str or list of str, default "deployment"
            What a row is: any of "minute", "hour", "day", "deployment", "site", "hour_of_day",
            "month", "year", "season" and the sites file's columns. No row holds two sites.
        to : path or URL, optional
            Write the table as a .csv, .csv.gz, .tsv or .parquet file, a part at a time.
        long : bool, default False
            Give each value and share a row of its own, in place of a column.
        indices : str or list of str, optional
            The indices, levels or sounds' probabilities to average.
        by : str or list of str, optional
            What to give the shares of: any of "cluster", "class" and "sound".
        clusters : str, int or list, optional
            Give the shares of only these clusters, classes or sounds.
        {selection}

        Returns
        -------
        pandas.DataFrame or ExportResult
            The table, with `attrs["notes"]`. With `to`, the `file`, its `rows` and the `notes`.

        Examples
        --------
        >>> rows = study.table(per=["site", "day"], indices="ACI", site="creek")
        >>> rows["minutes"].tolist()
        [48, 48, 48]
        >>> study.table(per="hour", long=True, indices="ACI,BGN", site="creek", to="r.csv")["rows"]
        144
        """
        from ecoscape.pipeline.reading.tidy_table import tidy_table, write_tidy_table
        from ecoscape.summaries.selection import select
        from ecoscape.summaries.tidy.layout import choose_layout

        selection = select(self._view(), site, start, end, hours, without)
        layout = choose_layout(selection, per, indices, by, clusters)
        if to is None:
            return tidy_table(layout, long)
        return write_tidy_table(self.folder, layout, long, to)

    @property
    def events(self) -> StudyEvents:
        """The study's species and other sound events: `detect`, `validate`, `species` and more.

        Examples
        --------
        >>> study.events.sources()
        []
        """
        from ecoscape.study_events import StudyEvents

        return StudyEvents(self.folder, self._runner)

    # Finding minutes

    @documented(selection=docstrings.WITHIN_SITES)
    @_mends_cube
    def similar(
        self,
        site: str | None = None,
        time: When = None,
        *,
        band: str | Sequence[float] | None = None,
        top: int = 100,
        to: Location | None = None,
        search_sites: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
    ) -> pd.DataFrame:
        """The minutes that are most like one minute, best first.

        It compares the stored per-bin indices, so it needs no audio, and it refuses a study of
        imported tables. Your answers for this example, in matches.csv, sharpen the search.

        Parameters
        ----------
        site : str, optional
            The example's site. It is needed if the study has several.
        time : str or datetime
            The example's minute on the study's clock, such as "2024-03-10 05:30".
        band : str or pair of float, optional
            The frequencies that hold the sound, in hertz, such as "2000-3500". Without it, the
            band is the one in which the example's best matches stand out most.
        top : int, default 100
            How many minutes to list. The example itself is never listed.
        to : path or URL, optional
            Also write the rows as a .csv or .parquet file.
        search_sites : str or list of str, optional
            Search only these sites. By default every site is searched.
        {selection}

        Returns
        -------
        pandas.DataFrame
            `site`, `time` and `score`, which is at most 1. `attrs["notes"]` says what was searched.

        Examples
        --------
        >>> example = study.unusual(top=1).iloc[0]
        >>> study.similar(example["site"], example["time"], band="2000-5000", top=5).shape
        (5, 3)
        """
        from ecoscape.pipeline.finding.answers import choose_example
        from ecoscape.pipeline.finding.scanning import checked_top
        from ecoscape.pipeline.finding.similar import Search
        from ecoscape.summaries.selection import select

        top = checked_top(top)
        self._check_table_destination(to)
        minutes = self._minutes()
        example = choose_example(minutes, site, time, band)
        selection = select(self._view(), search_sites, start, end, hours, without)
        return _also_written(Search(minutes, selection, example).best(top), to)

    @documented(selection=docstrings.SELECTION)
    @_mends_cube
    def unusual(
        self,
        site: Names = None,
        *,
        top: int = 100,
        to: Location | None = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
    ) -> pd.DataFrame:
        """The minutes least like the usual ones of their site, hour and cluster, oddest first.

        It compares the stored per-bin indices, so it needs no audio, and it refuses a study of
        imported tables.

        Parameters
        ----------
        top : int, default 100
            How many minutes to list.
        to : path or URL, optional
            Also write the rows as a .csv or .parquet file.
        {selection}

        Returns
        -------
        pandas.DataFrame
            `site`, `time` and `score`. Most minutes score under 1. `attrs["notes"]` says what is
            odd about the first five.

        Examples
        --------
        >>> list(study.unusual("creek", hours="22-04", top=10))
        ['site', 'time', 'score']
        """
        from ecoscape.pipeline.finding.scanning import checked_top
        from ecoscape.pipeline.finding.unusual import find_unusual
        from ecoscape.summaries.selection import select

        top = checked_top(top)
        self._check_table_destination(to)
        selection = select(self._view(), site, start, end, hours, without)
        return _also_written(find_unusual(self._minutes().cube, selection, top), to)

    # Listening and naming

    @documented(moved_audio=docstrings.MOVED_AUDIO)
    def explore(self, *, audio: Locations = (), remote_audio: bool = False) -> Explorer:
        """The explorer, in which you click a minute to hear it and name the clusters.

        End a notebook's cell with this call to show it there. `serve` opens it in a browser.

        Parameters
        ----------
        {moved_audio}

        Returns
        -------
        Explorer
            A Panel component.

        Examples
        --------
        >>> explorer = study.explore()
        """
        folder = self._current()
        from ecoscape.app.explorer.component import Explorer, prepare_notebook
        from ecoscape.app.explorer.study_cache import StudyCache

        cache = StudyCache(folder, absolute_paths(audio), remote_audio)
        prepare_notebook()
        return Explorer(cache)

    @documented(moved_audio=docstrings.MOVED_AUDIO)
    def serve(
        self,
        *,
        port: int | None = None,
        browser: bool = True,
        audio: Locations = (),
        remote_audio: bool = False,
    ) -> None:
        """Run the explorer in a browser until you press Ctrl-C, as `ecoscape explore` does.

        Parameters
        ----------
        port : int, optional
            The port on this machine. The default is 5006, or any port that is free.
        browser : bool, default True
            Open the printed address in a browser.
        {moved_audio}

        Examples
        --------
        This does not return until it is stopped.

        >>> study.serve(port=8123, browser=False)  # doctest: +SKIP
        """
        self.explore(audio=audio, remote_audio=remote_audio).show(port=port, open=browser)

    def names(self) -> pd.DataFrame:
        """List the clusters, with their sizes, names, proposed names and what was heard in them.

        Returns
        -------
        pandas.DataFrame
            A row for each cluster. `category` is its class. Where people's labels give no
            `proposal`, it comes from the sounds, and says that it is model-labelled.

        Examples
        --------
        >>> int(study.names()["minutes"].sum()) == study.status()["minutes"]["labelled"]
        True
        """
        from ecoscape.pipeline.naming.cluster_table import cluster_table

        return cluster_table(self._minutes(), self._view())

    @documented(name=docstrings.NAME)
    def name(
        self,
        cluster: int,
        name: str | None = None,
        *,
        category: str | None = None,
        second_category: str | None = None,
        colour: str | None = None,
        notes: str | None = None,
    ) -> None:
        """Name a cluster of the current model. What you do not give stays as it is.

        Parameters
        ----------
        cluster : int
            The cluster's number.
        {name}

        Examples
        --------
        >>> study.name(2, "dawn chorus", category="birds")
        >>> study.names().loc[2, "name"]
        'dawn chorus'
        """
        from ecoscape.pipeline.naming.names import FIELDS, current_model, save_names

        given = zip(FIELDS, (name, category, second_category, colour, notes), strict=True)
        if not (edit := {field: text for field, text in given if text is not None}):
            raise UsageError("Give a name, a class, a second class, a colour or notes.")
        save_names(self.folder, current_model(self.folder)[0], {cluster: edit})

    @documented(labels=docstrings.LABELS)
    @_mends_cube
    def propose_names(
        self,
        table: Location,
        *,
        column: str | None = None,
        classes: Mapping[str, str] | None = None,
    ) -> ProposalResult:
        """Propose a class for each cluster, from a table of minutes that have labels.

        Parameters
        ----------
        table : path
            A table with `site`, `time` and labels.
        {labels}

        Returns
        -------
        ProposalResult
            How many rows matched a minute, and how many clusters got a proposal.

        Examples
        --------
        >>> from pathlib import Path
        >>> _ = Path("labels.csv").write_text("site,time,label\\ncreek,2024-09-01 06:00,AVE\\n")
        >>> study.propose_names("labels.csv", column="label", classes={"AVE": "birds"})["minutes"]
        1
        """
        from ecoscape.pipeline.naming.proposals import propose_from_table

        return propose_from_table(self._minutes(), table, column, classes)

    def accept_proposals(self) -> list[int]:
        """Give every cluster that has no name yet the name that is proposed for it.

        A model-labelled proposal is left waiting if its sound is untested.

        Returns
        -------
        list of int
            The clusters that were named.

        Examples
        --------
        >>> accepted = study.accept_proposals()
        >>> bool((study.names().loc[accepted, "category"] != "").all())
        True
        """
        from ecoscape.pipeline.naming.names import accept_proposals, current_model
        from ecoscape.summaries.highlights.cluster_classes import sound_proposals

        number, _ = current_model(self.folder)
        return accept_proposals(self.folder, number, sound_proposals(self._view()))

    @documented(name=docstrings.NAME, labels=docstrings.LABELS)
    def edit_names(
        self,
        *,
        cluster: int | None = None,
        name: str | None = None,
        category: str | None = None,
        second_category: str | None = None,
        colour: str | None = None,
        notes: str | None = None,
        read: Location | None = None,
        propose: Location | None = None,
        column: str | None = None,
        classes: Mapping[str, str] | None = None,
        accept: bool = False,
    ) -> NamesResult:
        """Do what `ecoscape names` does: name, read a sheet, propose and accept, in that order.

        Parameters
        ----------
        cluster : int, optional
            The cluster that the next five describe.
        {name}
        read : path, optional
            A filled sheet, as for `read_samples`.
        propose : path, optional
            A table of minutes that have labels, as for `propose_names`.
        {labels}
        accept : bool, default False
            Accept every proposal, as `accept_proposals` does.

        Returns
        -------
        NamesResult
            What each step did, and all the `clusters` afterwards.

        Examples
        --------
        >>> study.edit_names(cluster=1, category="insects")["named_clusters"]
        1
        """
        from ecoscape.pipeline.naming.cluster_table import names_result
        from ecoscape.pipeline.naming.names import FIELDS

        texts = dict(zip(FIELDS, (name, category, second_category, colour, notes), strict=True))
        if cluster is None and any(text is not None for text in texts.values()):
            raise UsageError("Say which cluster that is for, with --cluster N.")
        if (classes or column) and not propose:
            raise UsageError("--column NAME and --as CODE=CLASS go with --propose TABLE.")
        steps: dict[str, object] = {}
        if cluster is not None:
            self.name(cluster, **texts)
        if read:
            steps["sheet"] = self.read_samples(read)
        if propose:
            steps["table"] = self.propose_names(propose, column=column, classes=classes)
        if accept:
            steps["accepted"] = self.accept_proposals()
        changed = bool(cluster or read or accept)
        result = names_result(self._minutes(), self._view(), steps, changed)
        return summarised(result, naming_wording.names)

    @documented(selection=docstrings.SELECTION, moved_audio=docstrings.MOVED_AUDIO)
    @_mends_cube
    def samples(
        self,
        out: Location,
        *,
        site: Names = None,
        start: When = None,
        end: When = None,
        hours: str | None = None,
        without: Clusters = None,
        clusters: Clusters = None,
        count: int = 20,
        seed: int = 0,
        as_recorded: bool = False,
        audio: Locations = (),
        remote_audio: bool = False,
    ) -> SamplesResult:
        """Write minutes of each cluster as WAV files to listen to, with a sheet to fill in.

        Parameters
        ----------
        out : path or URL
            The folder to write.
        {selection}
        clusters : str, int or list, optional
            Only these clusters, given by number, name or class.
        count : int, default 20
            How many random minutes each cluster gets, beside its most typical one. At most 1,000.
        seed : int, default 0
            Another seed draws other minutes.
        as_recorded : bool, default False
            Keep the level and the sample rate. By default the audio is amplified, and brought
            down to 48 kHz if its rate is higher.
        {moved_audio}

        Returns
        -------
        SamplesResult
            The `sheet`, the number of `files`, and any audio that is `missing`.

        Examples
        --------
        >>> study.samples("listening", clusters=1, count=2)["files"]
        3
        """
        from ecoscape.pipeline.naming.listening_sheet import write_samples
        from ecoscape.summaries.selection import select

        choice = site, start, end, hours, without
        everything = all(option is None for option in choice)
        return write_samples(
            self._minutes(audio),
            out,
            clusters,
            count=count,
            seed=seed,
            as_recorded=as_recorded,
            selection=None if everything else select(self._view(), *choice, for_sharing=True),
            remote=remote_audio,
        )

    @_mends_cube
    def read_samples(self, sheet: Location) -> SheetResult:
        """Take in the names, and what was heard, from the sheet that `samples` wrote.

        Parameters
        ----------
        sheet : path
            The sheet, after you have filled it in.

        Returns
        -------
        SheetResult
            How many minutes were `heard`, and how many clusters were `named`.

        Examples
        --------
        >>> import pandas as pd
        >>> sheet = study.samples("listening", clusters=1, count=2)["sheet"]
        >>> pd.read_csv(sheet).assign(heard="insects").to_csv(sheet, index=False)
        >>> study.read_samples(sheet)["heard"]
        3
        """
        from ecoscape.pipeline.naming.listening_sheet import read_sheet

        return read_sheet(self._minutes(), sheet)

    @documented(moved_audio=docstrings.MOVED_AUDIO)
    @_mends_cube
    def sounds(
        self,
        labels: Location | None = None,
        *,
        column: str | None = None,
        codes: Mapping[str, str] | None = None,
        indices: Names = None,
        ask: Location | None = None,
        count: int = 40,
        audio: Locations = (),
        remote_audio: bool = False,
    ) -> SoundsResult:
        """Learn the study's sounds from labelled minutes, and measure how well they can be told.

        It learns from all the labels that it was ever given, and from heard.csv. The study's own
        model scores a sound only if it beats the shipped model on held-out sites or days.

        Parameters
        ----------
        labels : path, optional
            A table with `site`, `time` and labels, or a sheet that `ask` wrote and you filled in.
            The study keeps its labels in sound_labels.csv.
        column : str, optional
            The table's column of labels, if it has no usual name such as `label`. A table may
            also have a column of 0 and 1 for each label.
        codes : dict, optional
            The sound that each label stands for, such as {"LLUVIA": "rain"}. "" leaves a label
            out. The study keeps these in sound_codes.csv.
        indices : str or list of str, optional
            Learn from only these values, now and later. The default, "all", is every index, added
            set and shipped score, and the indices of each frequency bin.
        ask : path, optional
            A folder in which to write the minutes to label next, as clips with a sheet.
        count : int, default 40
            How many minutes to ask for. At most 1,000.
        {moved_audio}

        Returns
        -------
        SoundsResult
            For each of the `sounds`: its `verdict`, its `scorer` and `auc`, its `labelled_share`,
            and the hours and months that have no labels.

        Examples
        --------
        Here the labels are made up: an owl is heard before 05:00.

        >>> import pandas as pd
        >>> times = pd.date_range("2024-09-01", periods=144, freq="30min")
        >>> table = pd.DataFrame({"site": "creek", "time": times, "BUHO": times.hour < 5})
        >>> table.to_csv("labels.csv", index=False)
        >>> (owl,) = study.sounds("labels.csv", codes={"BUHO": "owl"})["sounds"]
        >>> owl["sound"], owl["scorer"], owl["held_out"], owl["auc"] > 0.9
        ('owl', 'own', 'days', True)
        >>> study.sounds(ask="questions", count=8)["questions"]["files"]
        8
        """
        options = _arguments(locals(), leave_out=("audio",))
        from ecoscape.pipeline.own_sounds.command import teach

        with self._working() as work:
            result = teach(work, audio=absolute_paths(audio), **options)
        return summarised(result, own_sounds_wording.sounds)

    # What the methods share

    def _working(self, new: Settings | None = None) -> AbstractContextManager[Work]:
        return working(self.folder, self._runner, new)

    def _add_span(
        self, table: str, site: str, start: When, end: When, value: object
    ) -> ChangeResult:
        notes = corrections.add_span(self.folder, table, site, start, end, value)
        result = self._apply(table)
        if notes:
            result["notes"] = [*result.get("notes", []), *notes]
        return result

    def _apply(self, table: str) -> ChangeResult:
        """Apply a row that was just saved in one of people's tables, unless a run is busy."""
        try:
            return self.refresh()
        except Busy as busy:
            result = ChangeResult(
                **self.status(),
                errors=[],
                notes=[f"Saved in {table}, to be applied later. {busy}"],
                decoded_files=0,
                new_minutes=0,
                changed_labels=[],
            )
            return summarised(result, wording.changed)

    def _current(self) -> Folder:
        return ready_to_read(self.folder, self._runner)

    def _check_table_destination(self, to: Location | None) -> None:
        if to is not None:
            refuse_own_file(self.folder, destination(to, SUFFIXES))

    def _view(self) -> StudyView:
        from ecoscape.pipeline.reading.views import open_view

        return open_view(self._current())

    def _minutes(self, audio: Locations = ()) -> Minutes:
        from ecoscape.pipeline.naming.minutes import Minutes

        return Minutes(self._current(), absolute_paths(audio))


def _arguments(local_names: dict[str, Any], leave_out: Sequence[str] = ()) -> dict[str, Any]:
    """A method's arguments, from the `locals()` of its first line, to pass on as they came."""
    return {name: value for name, value in local_names.items() if name not in ("self", *leave_out)}


def _also_written(rows: pd.DataFrame, to: Location | None) -> pd.DataFrame:
    if to is not None:
        write_table(rows, to)
    return rows
