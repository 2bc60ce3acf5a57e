"""Which figures a study's report shows, in what order, and what is said of them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecoscape.app.kind_names import KINDS
from ecoscape.app.kinds import TABLE, plot_summary
from ecoscape.app.report import microphones, words
from ecoscape.app.report.abbreviations import index_rows
from ecoscape.app.report.cards import cluster_cards
from ecoscape.app.report.commands import plot_command
from ecoscape.app.report.comparisons_chapter import compared_columns, tested_groups
from ecoscape.app.report.page import FEW_SITES, Chapter, Figure, Prose, Rows
from ecoscape.app.report.positions import PositionHider
from ecoscape.errors import EcoscapeError
from ecoscape.flags import LABELLED
from ecoscape.plots.axes import Timeline
from ecoscape.plots.saving import as_json
from ecoscape.summaries.highlights.cluster_classes import UNKNOWN, consistency
from ecoscape.summaries.highlights.findings import found_sounds
from ecoscape.summaries.pictures.false_colour import fullest_day
from ecoscape.summaries.selection import Selection, select, spread
from ecoscape.summaries.shares import months_of
from ecoscape.summaries.view import StudyView
from ecoscape.words import counted

# Minutes that the diel plots of all sites may hold together before they are thinned. A cluster
# takes about two thirds of a byte in the page, and a colour or a value about four bytes.
_CLUSTER_MINUTES = 7_000_000
_COLOUR_MINUTES = 1_200_000
_STRIDES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 60)
# Sites of a menu share a plot, up to this many rows of days.
_SHARED_ROWS = 2000
_PCA_SITES = 4
_RIBBONS = 10
# Below these, a figure would have nothing to say.
_DAYS_FOR_CYCLES = 21
_DAYS_FOR_SEASONS = 60
_MINUTES_FOR_HOURS = 20
_MINUTES_FOR_CORRELATIONS = 50
_DAYS_FOR_ROSES, _MINUTES_FOR_ROSES = 3, 192


def _folded(frame: pd.DataFrame, title: str, **options: Any) -> Rows | None:
    return Rows(frame, f"{title} ({len(frame):,})", **options) if len(frame) else None


def skipped_files(view: StudyView) -> Rows | None:
    return _folded(view.skipped, "Files that could not be used in full")


def _batches(summaries: Iterator[xr.Dataset], most_rows: int) -> Iterator[list[xr.Dataset]]:
    batch, rows = [], 0
    for summary in summaries:
        batch.append(summary)
        rows += Timeline(summary["day"].to_numpy()).length + 1 if most_rows else 0
        if rows >= most_rows:
            yield batch
            batch, rows = [], 0
    if batch:
        yield batch


class Story:
    """Makes each chapter from whichever figures the study allows."""

    def __init__(self, view: StudyView, hider: PositionHider | None = None) -> None:
        self.view, self.all, self.hider = view, select(view), hider
        self.drawn: set[str] = set()

    def command(self, kind: str, **options: Any) -> str:
        return plot_command(kind, options, self.hider)

    def summary(self, kind: str, site: str | None = None, **options: Any) -> xr.Dataset | None:
        """None where the study lacks what the kind needs: a second site, a sunrise, tuning."""
        entry = TABLE[kind]
        chosen: Selection = self.all if site is None else self.all.only(site)
        try:
            summary = entry.summary(chosen if KINDS[kind].selects else self.view, **options)
        except EcoscapeError:
            return None
        return summary.expand_dims(site=[site]) if site and "site" not in summary.dims else summary

    def figure(
        self, kind: str, caption: str, summary: xr.Dataset | None = None, **options: Any
    ) -> Figure | None:
        summary = self.summary(kind, **options) if summary is None else summary
        if summary is None:
            return None
        self.drawn.add(kind)
        document = as_json(plot_summary(kind, summary))
        return Figure({"": document}, caption, {"": self.command(kind, **options)})

    def by_site(
        self, kind: str, caption: str, sites: Sequence[str], budget: int = 0, **options: Any
    ) -> Figure | None:
        """Kinds with a row for each day have a `budget` of minutes."""
        drawing: dict[str, Any] = {}
        if budget:
            minutes = sum(np.count_nonzero(self.all.minutes(site).status) for site in sites)
            stride = drawing["stride"] = next((s for s in _STRIDES if minutes <= s * budget), 60)
            caption += (
                f" To keep the page small, one minute in {stride} is drawn." if stride > 1 else ""
            )
        summaries = (self.summary(kind, site, **options) for site in sites)
        rows = _SHARED_ROWS if budget and len(sites) > FEW_SITES else 0
        panels: dict[str, str] = {}
        for first, *further in _batches((one for one in summaries if one is not None), rows):
            shared = {"further": further} if further else {}
            document = as_json(plot_summary(kind, first, **drawing, **shared))
            panels |= {str(one["site"].item()): document for one in (first, *further)}
        return self.site_panels(kind, caption, panels, **options)

    def site_panels(
        self, kind: str, caption: str, panels: dict[str, str], **options: Any
    ) -> Figure | None:
        """One figure from the documents that were drawn for these sites."""
        if not panels:
            return None
        self.drawn.add(kind)
        everywhere = len(self.all.recording)
        caption += (
            f" Shown for {len(panels)} of {everywhere} sites." if len(panels) < everywhere else ""
        )
        commands = {site: self.command(kind, site=site, **options) for site in panels}
        return Figure(panels, caption, commands, by_site=True)

    def sizes(self) -> pd.Series:
        """Each site's usable minutes, the most first."""
        minutes = {
            site: np.count_nonzero(np.isin(self.all.minutes(site).status, LABELLED))
            for site in self.all.recording
        }
        return pd.Series(minutes).sort_values(ascending=False, kind="stable")

    def fullest(self) -> str:
        return str(self.sizes().index[0])

    def _two_sites(self, caption: str) -> Figure | None:
        """The two with most minutes, if both have enough."""
        sizes = self.sizes()[:2]
        if sizes.min() < _MINUTES_FOR_HOURS:
            return None
        site, against = sizes.index
        summary = self.summary("site-difference", site, against=against)
        if summary is None:
            return None
        summary = summary.squeeze("site", drop=True)
        return self.figure("site-difference", caption, summary, site=site, against=against)

    def recorded(self, coverage: xr.Dataset) -> Chapter:
        view, spans = self.view, words.fault_spans(self.view.health)
        verdict, doubts = microphones.verdict(view), microphones.doubt_rows(view)
        health = (
            "A channel is judged against the site's own history, and against any other channel."
        )
        return Chapter(
            "What was recorded",
            [
                Prose(words.recorded(view, coverage)),
                self.figure(
                    "coverage",
                    "A bar for each site and day, coloured by what became of its minutes.",
                    coverage,
                ),
                Prose(verdict) if verdict else None,
                self.figure("health", health) if len(spans) or len(doubts) else None,
                _folded(
                    words.site_rows(view, coverage),
                    "Sites",
                    site_links=True,
                    most=len(self.all.sites),
                ),
                _folded(spans, "Microphone faults"),
                _folded(doubts, "Days in doubt"),
                _folded(view.changes, "Changes of equipment"),
                _folded(words.exclusion_rows(view), "Times that people left out"),
                skipped_files(view),
            ],
        )

    def glance(self) -> Chapter:
        view, sites, days = self.view, self.all.recording, len(self.all.days)
        title = "The year at a glance" if days >= 300 else "The recordings at a glance"
        rows = (
            "A row for each day and a column for each minute. "
            "Short recordings are widened to show. On a schedule, each reaches to the next."
        )
        pca = (
            "Three principal components (PC) of the indices, which need no clustering, as red, "
            "green and blue. Like colours mean like indices, and a failing microphone can show as "
            "a band."
        )
        if view.clusters is None:
            pca = f"{rows} {pca}"
            first = Prose("This study has no clusters yet. `ecoscape cluster` fits them.")
            return Chapter(
                title, [first, self.by_site("pca", pca, sites, _COLOUR_MINUTES), self._mixed()]
            )
        hourly, seasons = self.summary("hourly"), days >= _DAYS_FOR_SEASONS
        assert hourly is not None
        by = hourly.attrs["by"]
        unnamed = (view.clusters["category"] == "").any() or (
            view.clusters["category"] == "unnamed"
        ).any()
        rows += " Unnamed clusters that sound alike have like colours." if unnamed else ""
        lasting = [site for site in sites if len(self.all.minutes(site).days) > 1]
        pooled = " Sites are pooled by their minutes." if len(sites) > 1 else ""
        months = {tuple(np.unique(months_of(self.all.minutes(site).days))) for site in sites}
        is_placed = view.cube["latitude"].sel(site=list(sites)).notnull().all()
        unplaced = "" if is_placed else " Sites without a position are left out."
        moved = " The months differ in which sites recorded." if len(months) > 1 else ""
        return Chapter(
            title,
            [
                Prose(commonest) if (commonest := words.commonest_classes(hourly)) else None,
                self.by_site("diel", rows, sites, _CLUSTER_MINUTES),
                self.figure("hourly", f"The share of each {by} at each hour." + pooled, hourly)
                if self._clustered_minutes() >= _MINUTES_FOR_HOURS
                else Prose("There are too few minutes to show a daily pattern."),
                self.figure(
                    "sunrise",
                    "The same from each day's sunrise, free of its drift through the year."
                    + unplaced,
                )
                if seasons
                else None,
                self.figure("monthly", f"The share of each {by} in each month." + pooled + moved)
                if len(set(months_of(self.all.days))) > 1
                else None,
                self.by_site("daily", f"The share of each {by} on each day.", lasting, by=by)
                if days < _DAYS_FOR_SEASONS and len(sites) <= FEW_SITES
                else None,
                self.by_site("polar", "A bar for each day, clockwise from the top.", sites)
                if seasons and len(sites) <= FEW_SITES
                else None,
                self.by_site("pca", pca, self._suspect_sites(), _COLOUR_MINUTES),
                self._mixed(),
            ],
        )

    def _clustered_minutes(self) -> int:
        return 0 if self.view.clusters is None else int(self.view.clusters["minutes"].sum())

    def _suspect_sites(self) -> list[str]:
        """A few sites, those with faults or doubts first: each costs a read of all its indices."""
        health = self.view.health
        faulty = health["site"][health["fault"] + health["doubt"] != ""].value_counts().index
        wanted = [site for site in faulty if site in self.all.recording]
        return list(dict.fromkeys(wanted + spread(self.all.recording, _PCA_SITES)))[:_PCA_SITES]

    def _mixed(self) -> Figure | None:
        caption = "From the average of the channels, where a fault in either can show as a band."
        return self.by_site(
            "pca", caption, self._suspect_sites(), _COLOUR_MINUTES // 2, channels="mixed"
        )

    def spectrograms(self) -> Chapter:
        if self.view.spectra is None:
            return Chapter("")
        site = self.fullest()
        day = (
            "One day by frequency. Red is acoustic complexity (ACI), green is energy gathered "
            "in time (ENT) and blue is events (EVN). Short recordings are widened to show."
        )
        ribbons = f"The same colours, with a thin ribbon for each of up to {_RIBBONS} days."
        return Chapter(
            "In false colour",
            [
                self.by_site("false-colour", day, [site], day=fullest_day(self.all, site)),
                self.by_site("ribbons", ribbons, [site], days=_RIBBONS)
                if len(self.all.minutes(site).days) > 1
                else None,
            ],
        )

    def clusters(self, pictures: pd.DataFrame | None) -> Chapter:
        seasons = len(self.all.days) >= _DAYS_FOR_SEASONS
        sammon = "Clusters with like indices tend to lie close. A thick rim shows a second class."
        spread_out = (
            "The same map, sized by the distance within which 90% of a cluster's minutes lie."
        )
        kinds = words.consistency_rows(consistency(self.all))
        verb = "look at" if self.view.spectra is None else "listen to"
        return Chapter(
            "Each cluster",
            [
                Prose(
                    "A cluster is a set of minutes that sound alike. A person gave or accepted "
                    f"each name and class below, unless it is marked as proposed. To {verb} the "
                    "clusters and name them, run `ecoscape explore STUDY`."
                ),
                Rows(kinds) if kinds["clusters"].drop(UNKNOWN, errors="ignore").any() else None,
                self.figure("sammon", sammon),
                self.figure("sammon", spread_out, size="radius") if seasons else None,
                cluster_cards(self.all, pictures),
                self.figure("radar", "The indices of each cluster's most typical minute."),
                *self.abbreviations(),
                self.figure("histogram", "When each cluster is heard, month by month.")
                if seasons
                else None,
                self._roses(),
            ],
        )

    def abbreviations(self) -> list[Prose | Rows]:
        rows = index_rows(self.view)
        text = "An acoustic index is a number that describes one property of a minute's sound."
        return [Prose(text), Rows(rows)] if len(rows) else []

    def _roses(self) -> Figure | None:
        """Half hours need a few minutes each, from a few days, before a peak means anything."""
        site = self.fullest()
        days, cluster, _ = self.all.minutes(site)
        if len(days) < _DAYS_FOR_ROSES or np.count_nonzero(cluster) < _MINUTES_FOR_ROSES:
            return None
        caption = "The clusters whose four busiest half hours stand furthest above their average."
        return self.by_site("rose", caption, [site])

    def _map(self) -> Figure | None:
        summary = self.summary("map")
        if summary is None or summary.sizes["point"] < 2:
            return None
        unplaced = f" {summary.attrs['notes']}." if "notes" in summary.attrs else ""
        return self.figure("map", f"Where the sites are.{unplaced}", summary)

    def comparisons(self) -> Chapter:
        count = len(self.all.recording)
        matched = "Red is more in the first and blue is less."
        groups: list[Prose | Figure | None] = []
        replicates = "Sites are the replicates: each counts once, however long it recorded."
        for column in compared_columns(self.all):
            if tested := tested_groups(self.all, column):
                self.drawn.add("permanova")
                groups += tested
            groups.append(self.figure("groups", replicates, group=column))
        return Chapter(
            "Comparisons",
            [
                self._map() if count > 2 else None,
                self.figure(
                    "sites", "Sites are ordered by how alike their shares of the clusters are."
                )
                if count > 2
                else None,
                *groups,
                self._two_sites(matched) if 2 <= count <= FEW_SITES else None,
                self.figure(
                    "year-difference",
                    f"{matched} Only sites and hours recorded in both years count.",
                ),
            ],
        )

    def cycles(self) -> Chapter:
        if len(self.all.days) < _DAYS_FOR_CYCLES:
            return Chapter("")
        parts: list[Any] = []
        for kind in ("weekly", "lunar"):
            summary = self.summary(kind)
            assert summary is not None
            parts.append(Prose(words.cycle(summary)))
            if summary["p"].notnull().any():
                parts.append(self.figure(kind, "The clusters with the lowest p-values.", summary))
        return Chapter("Cycles", [*parts, *self._insects_and_rain()])

    def _insects_and_rain(self) -> list[Prose | Figure | None]:
        """By sounds if both were clearly heard, and otherwise by the clusters' classes."""
        assert self.view.clusters is not None
        pair = {"insects", "rain"}
        heard = {one.sound.name for one in found_sounds(self.view)}
        caption = (
            "The dotted bounds take days to be independent and are crossed too easily; "
            "the test does not. "
        )
        if pair <= heard:
            by, opening = "sound", "Model-labelled: "
            caption += "At lag 0, rain may only hide the insects from the model."
        elif pair <= set(self.view.clusters["category"].to_numpy()):
            by, opening = "class", ""
            caption += "Lag 0 is not tested: a minute has one class, so two classes must compete."
        else:
            return []
        lagged = self.summary("cross-correlation", by=by)
        if lagged is None:
            return []
        return [
            Prose(opening + words.relation(lagged)),
            self.figure("back-to-back", "Minutes in 1,440 recorded, each on its own scale.", by=by),
            self.figure("cross-correlation", caption, lagged, by=by),
        ]

    def choices(self) -> Chapter:
        note = "" if self.view.tuning is None else str(self.view.tuning.attrs.get("note", ""))
        tuning = (
            "How well each number of clusters (k2) fits, for each number of centroids (k1). The "
            "Dunn index and the silhouette say how distinct the clusters are. I3DD says how badly "
            "they keep together calm days that should sound alike."
        )
        return Chapter(
            "Behind the model",
            [
                self.figure("tuning", f"{tuning} {note}".strip()),
                self.figure(
                    "dendrogram", "Calm days close in place and time should share a branch."
                ),
                None if self.view.clusters is None else self._correlations(),
            ],
        )

    def _correlations(self) -> Figure | Prose | None:
        minutes = self.view.provenance.model.fitted_minutes or self._clustered_minutes()
        if minutes < _MINUTES_FOR_CORRELATIONS:
            return Prose(
                f"The model rests on only {counted(minutes, 'minute')}, which is too few to show "
                "how the indices correlate."
            )
        caption = "Indices that correlate above 0.7 count much the same thing twice."
        return self.figure("correlations", caption)
