"""The clusters themselves, how their number was chosen, and the indices that they rest on."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.optimize import minimize
from scipy.spatial.distance import pdist, squareform

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.summaries.colours import UNNAMED, class_colours, principal_axes
from ecoscape.summaries.comparisons import tree_layout
from ecoscape.summaries.labels import Choice, describe_clusters, one_of
from ecoscape.summaries.members import draw_members, sample_rows
from ecoscape.summaries.selection import Selection, read_days
from ecoscape.summaries.view import StudyView

_MOST_LINES = 20_000


def sizes(selection: Selection, clusters: Choice = None) -> xr.Dataset:
    """Each cluster's minutes in the selection, with what people and the model know of it."""
    view, labels = selection.view, selection.labels("cluster", clusters)
    assert view.clusters is not None
    counts = [selection.count_days(site, labels, 1440) for site in selection.recording]
    minutes = sum(count[0].sum(axis=(0, 1)) for count in counts)
    recorded = sum(int(count[1].sum()) for count in counts)
    known = view.clusters.sel(cluster=labels.frame.index.to_numpy())
    columns = {
        "name": labels.frame["name"],
        "class": labels.frame["category"],
        "second_class": labels.frame["second_category"],
        "proposal": labels.frame["proposal"],
        "minutes": minutes,
        "share": minutes / max(recorded, 1),
    } | {name: known[name] for name in ("radius", "medoid_site", "medoid_time")}
    return xr.Dataset(
        {name: ("cluster", np.asarray(values)) for name, values in columns.items()},
        coords=labels.coords(),
        attrs=selection.attrs() | labels.attrs(),
    )


def sammon_places(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Places in a plane that minimise Sammon's (1969) stress, Σ (D − d)²/D ÷ Σ D, and that stress.

    D is a true distance and d the mapped one. The search starts from classical scaling.
    """
    true = pdist(points)
    start = (points - points.mean(axis=0)) @ principal_axes(points)[0][:2].T
    if not true.any():
        return start, 0.0
    weight = np.divide(1, true * true.sum(), out=np.zeros_like(true), where=true > 0)

    def stress(flat: np.ndarray) -> tuple[float, np.ndarray]:
        places = flat.reshape(-1, 2)
        mapped = pdist(places)
        pull = squareform(2 * weight * (mapped - true) / np.maximum(mapped, 1e-12))
        gradient = pull.sum(axis=1)[:, None] * places - pull @ places
        return weight @ (true - mapped) ** 2, gradient.ravel()

    best = minimize(stress, start.ravel(), jac=True, method="L-BFGS-B", tol=1e-10)
    return best.x.reshape(-1, 2), float(best.fun)


def sammon(view: StudyView, size: str = "minutes") -> xr.Dataset:
    """The medoids in a plane (Phillips et al. 2018, figure 6); `rim` shows a second class."""
    size, described = one_of("size", size, ["minutes", "radius"]), describe_clusters(view)
    assert view.clusters is not None
    medoids = np.nan_to_num(view.clusters["medoid"].transpose("cluster", ...).to_numpy(), nan=0.5)
    places, stress = sammon_places(medoids.astype(float))
    second, named = described["second_category"], described["category"] != UNNAMED
    # Classes that are only ever second come last, so that they do not take another's colour.
    palette = class_colours([*described["category"], *second[second != ""]], view.class_colours)
    palette |= class_colours(described["category"], view.class_colours)
    columns = {
        "x": places[:, 0],
        "y": places[:, 1],
        "minutes": described["minutes"],
        "radius": view.clusters["radius"],
        "class": described["category"],
        "second_class": second,
    }
    drawn = {
        "label": described["label"],
        "colour": described["class_colour"].where(named, described["colour"]),
        "class_colour": described["category"].map(palette),
        "rim": [palette.get(name, "") for name in second],
    }
    return xr.Dataset(
        {name: ("cluster", np.asarray(values)) for name, values in columns.items()},
        coords={"cluster": described.index.to_numpy()}
        | {name: ("cluster", np.asarray(values)) for name, values in drawn.items()},
        attrs={"size": size, "stress": stress},
    )


def radar(selection: Selection, clusters: Choice = None, members: int = 0) -> xr.Dataset:
    """Each `medoid`'s scaled indices and those of random `members` (Phillips et al., figure 7).

    Medoids belong to the model. A selection chooses the members and, unless `clusters` are named,
    which clusters are shown: those that occur in it.
    """
    view, labels = selection.view, selection.labels("cluster", clusters)
    described = selection.described()
    if clusters is None and (described or len(selection.sites) < view.cube.sizes["site"]):
        heard = labels.frame.index[sizes(selection)["minutes"].to_numpy() > 0]
        labels = selection.labels("cluster", heard.tolist() or None)
    assert view.clusters is not None
    numbers = labels.frame.index.to_numpy()
    medoids = view.clusters["medoid"].sel(cluster=numbers).transpose("cluster", "index")
    summary = xr.Dataset({"medoid": medoids.reset_coords(drop=True)}, attrs=labels.attrs())
    summary = summary.assign_coords(labels.coords())
    if described:
        summary.attrs["selection"] = f"{described}; the medoids are those of the whole study"
    if not 0 <= members * len(numbers) <= _MOST_LINES:
        raise UsageError(
            f"members must be from 0 to {_MOST_LINES // len(numbers)} for {len(numbers)} clusters. "
            "Choose fewer clusters to see more of each."
        )
    if members and view.scaling is not None:
        names = medoids["index"].to_numpy()
        low, high = (view.scaling[end].sel(index=names).to_numpy() for end in ("low", "high"))
        values = np.full((len(numbers), members, len(names)), np.nan)
        picked, indices = (
            draw_members(selection, numbers, members),
            view.cube["indices"].sel(index=names),
        )
        for (site, _), rows in picked.groupby(["site", "block"]):
            places, at = np.unique(rows["place"], return_inverse=True)
            raw = read_days(indices, site, places)[at, rows["minute"]]
            scaled = (raw - low) / np.where(high > low, high - low, 1)
            values[labels.lookup[rows["cluster"]], rows["member"]] = scaled.clip(0, 1)
        summary["members"] = ("cluster", "member", "index"), values
    return summary


def _tuned(view: StudyView) -> xr.Dataset:
    if view.tuning is None:
        raise EcoscapeError("This study has not been tuned. Run `ecoscape tune` first.")
    return view.tuning


def tuning(view: StudyView) -> xr.Dataset:
    """The three measures for each k1 and k2 (Phillips et al. 2018, figures 2 and 3a)."""
    return _tuned(view)[["dunn", "silhouette", "i3dd"]].transpose("k1", "k2")


def dendrogram(view: StudyView) -> xr.Dataset:
    """The tuning days' signatures, in the order of their tree (Phillips et al., figure 3b)."""
    tuned = _tuned(view)
    if "linkage" not in tuned or not tuned["linkage"].size or tuned["linkage"].isnull().any():
        raise EcoscapeError(
            "Tuning found no groups of calm days to compare, so there is no tree of signatures. "
            + str(tuned.attrs.get("note", ""))
        )
    order, branches = tree_layout(tuned["linkage"].to_numpy().astype(float))
    score = float(tuned["i3dd"].sel(k1=tuned.attrs["k1"], k2=tuned.attrs["k2"]))
    summary = tuned[["signatures"]].isel(signature_day=order).assign_coords(branches)
    return summary.assign_attrs(i3dd=score)


def correlations(view: StudyView) -> xr.Dataset:
    """Pearson's r between indices: the model's screen, or without one a sample of the minutes."""
    if view.correlations is not None:
        return xr.Dataset({"r": view.correlations})
    frame: pd.DataFrame = sample_rows(view, view.cube["indices"].sel(index=view.index_names))
    names = frame.columns.to_numpy()
    coords = {"index": names, "other_index": names}
    return xr.Dataset({"r": (("index", "other_index"), frame.corr().to_numpy())}, coords=coords)
