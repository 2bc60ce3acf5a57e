"""A card for each cluster: its class, its size, its hours, and what it looks like."""

import base64
import io
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from PIL import Image

from ecoscape.app.report.page import Cards
from ecoscape.app.report.words import share_text
from ecoscape.pipeline.naming.names import proposal_texts
from ecoscape.plots.pictures.false_colour import member_picture
from ecoscape.summaries import model, shares
from ecoscape.summaries.colours import UNNAMED
from ecoscape.summaries.highlights.cluster_classes import sound_proposals
from ecoscape.summaries.highlights.descriptions import cluster_descriptions
from ecoscape.summaries.pictures import false_colour
from ecoscape.summaries.selection import Selection
from ecoscape.words import counted

_COMPOSITE_DAYS = 16
# Columns in all the composites together: 600 each for up to 60 clusters.
_COMPOSITE_COLUMNS = 36_000


def cluster_cards(selection: Selection, pictures: pd.DataFrame | None = None) -> Cards:
    """`pictures` are those of `medoid_pictures`."""
    view, sizes = selection.view, model.sizes(selection)
    hourly, pictures = shares.hourly(selection, "cluster"), pd.DataFrame(pictures)
    recorded, thin = hourly["recorded"].to_numpy(), hourly["thin"].to_numpy()
    has_hours = np.count_nonzero((recorded > 0) & ~thin) >= 2
    caption = (
        "Each card gives a cluster's share of recorded time, a few words on its typical minutes, "
        "and its medoid, the most typical one."
    )
    if has_hours:
        caption += f" The bars are its share by hour ({hourly.attrs['clock']}), on its own scale."
        caption += " Pale bars are hours with few recordings." if thin.any() else ""
    else:
        caption += " Too few hours were recorded to show when it is heard."
    composite = None
    if view.spectra is not None:
        numbers = sizes["cluster"].to_numpy().tolist()
        members = min(600, _COMPOSITE_COLUMNS // len(numbers))
        composite = false_colour.composite(
            selection, numbers, members=members, most=_COMPOSITE_DAYS
        )
        caption += (
            f" The last picture sets up to {members} of its minutes side by side in false "
            f"colour, from 0 to 11 kHz, drawn at random from up to {_COMPOSITE_DAYS} days."
        )
        caption += _on_spectrograms(len(pictures), len(numbers))
    gaps = _bars(np.where(recorded == 0, 1.0, 0))
    by_hour = hourly["share"].fillna(0).to_numpy()
    descriptions, proposals = cluster_descriptions(view), proposal_texts(sound_proposals(view))
    has_species = view.clusters is not None and "species" in view.clusters
    species = view.clusters["species"].to_series() if view.clusters and has_species else {}
    cards = []
    for row, (number, cluster) in enumerate(sizes.to_dataframe().iterrows()):
        card = _texts(
            number,
            cluster,
            proposals.get(number, ""),
            view.clusters["notes"].sel(cluster=number).item() if view.clusters else "",
            descriptions[number] if cluster["minutes"] else "",
            species.get(number, ""),
        )
        if has_hours:
            own = by_hour[:, row]
            highest = own[~thin].max() or own.max()
            card["bars"], card["thin_bars"] = (_bars(own * on, highest) for on in (~thin, thin))
            card["gaps"] = gaps
        if _is_member(selection, number, cluster["medoid_site"], cluster["medoid_time"]):
            card |= _medoid(number, cluster, pictures)
        if composite is not None and composite["count"][row]:
            card |= {"picture": _jpeg(composite, row), "members": int(composite["count"][row])}
        cards.append(card)
    return Cards([cards[n] for n in sizes["listing"].to_numpy().argsort()], caption)


def _texts(
    number: Any, cluster: pd.Series, proposal: str, notes: str, description: str, species: str
) -> dict[str, Any]:
    """`proposal` is that of the sounds, which gives way to one from people's labels."""
    is_named = cluster["name"] or cluster["class"] != UNNAMED
    proposal = "" if is_named else cluster["proposal"] or proposal
    category = cluster["class"]
    category += f", with {cluster['second_class']}" if cluster["second_class"] else ""
    called = proposal.partition(" (")[0] or category
    return {
        "number": number,
        "name": cluster["name"],
        "category": category,
        "proposal": proposal,
        "notes": notes,
        "description": description,
        "species": species,
        "colour": cluster["colour"],
        "share": share_text(cluster["share"]),
        "minutes": counted(cluster["minutes"], "minute"),
        "medoid": "",
        # The filter looks here, and not at the card's dates and figures.
        "words": " ".join(
            [cluster["name"], called, cluster["medoid_site"], notes, description, species]
        ),
    }


def _medoid(number: Any, cluster: pd.Series, pictures: pd.DataFrame) -> dict[str, Any]:
    text = f"Medoid: {cluster['medoid_site']}, {cluster['medoid_time']:%Y-%m-%d %H:%M}"
    if number not in pictures.index:
        return {"medoid": text}
    jpeg, seconds, top_hz = pictures.loc[number, ["jpeg", "seconds", "top_hz"]]
    extent = f"{seconds:.0f}\u00a0s, 0\u00a0to\u00a0{top_hz / 1000:.0f}\u00a0kHz"
    return {"medoid": f"{text} ({extent})", "spectrogram": jpeg}


def _is_member(selection: Selection, number: Any, site: str, time: pd.Timestamp) -> bool:
    """A medoid may have been excluded since the fit, or have been voted into another cluster."""
    if pd.isna(time) or site not in selection.sites:
        return False
    days, clusters, _ = selection.minutes(site)
    that_day = clusters[days == np.datetime64(time.date())]
    return bool((that_day[:, 60 * time.hour + time.minute] == number).any())


def _on_spectrograms(drawn: int, clusters: int) -> str:
    text = " A medoid's spectrogram is blurred in time if it may hold speech." if drawn else ""
    if drawn < clusters:
        text += (
            f" {clusters - drawn} of the {clusters} medoids have no spectrogram, which needs the "
            "minute's audio on this machine."
        )
    return text


def _bars(values: np.ndarray, highest: float = 1) -> str:
    """An SVG path of 24 bars, each 10 wide and at most 24 high."""
    heights = 24 * (values / max(highest, 1e-9)).clip(max=1)
    return "".join(f"M{10 * n} 24v-{high:.1f}h9V24z" for n, high in enumerate(heights) if high)


def _jpeg(composite: xr.Dataset, row: int) -> str:
    rgb = member_picture(composite, row)
    # A few members are widened here, or the browser would blur them into one another.
    picture = Image.fromarray(rgb.repeat(max(1, 300 // rgb.shape[1]), axis=1))
    file = io.BytesIO()
    picture.resize((picture.width, 128), Image.Resampling.BOX).save(
        file, "JPEG", quality=80, subsampling=0
    )
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
