"""Fonts for saved figures, so that a name in any script is drawn if the machine can."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

# The first that is installed is used; later ones supply the letters that it lacks.
_USUAL = ("Arial", "Helvetica", "Liberation Sans", "DejaVu Sans")
_GENERIC = "sans-serif"
# What Matplotlib raises for a file that it cannot use, such as a font of coloured bitmaps.
_UNUSABLE = (OSError, RuntimeError, ValueError)

_log = logging.getLogger(__name__)


@contextmanager
def any_weight() -> Iterator[None]:
    """Many fonts have no bold face, which Matplotlib would report for each title."""

    def is_worth_saying(record: logging.LogRecord) -> bool:
        return record.levelno > logging.WARNING

    log = logging.getLogger(font_manager.__name__)
    log.addFilter(is_worth_saying)
    try:
        yield
    finally:
        log.removeFilter(is_worth_saying)


def font_settings() -> dict[str, list[str]]:
    """An SVG only names its fonts, so it ends with some for a machine that has other ones."""
    return {"font.family": [*_usual_families(), _GENERIC], "font.sans-serif": list(_USUAL)}


def _usual_families() -> list[str]:
    installed = set(fontManager.get_font_names())
    return [name for name in _USUAL if name in installed]


def supply_missing_letters(figure: Figure) -> None:
    """Give the figure's texts further fonts, for the letters that the usual ones lack."""
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    missing = {c for text in texts for c in text.get_text() if c.isprintable()}
    families = _usual_families()
    for family in families:
        missing -= _letters_in(family, missing)
    for family in _further_families() if missing else ():
        if found := _letters_in(family, missing):
            families.append(family)
            missing -= found
        if not missing:
            break
    for text in texts:
        text.set_fontfamily([*families, _GENERIC])
    if missing:
        _log.warning(
            "No font on this machine has %s, so the figure shows boxes there. Install a font for "
            "that script, such as one of the Noto fonts, or save the figure as .html.",
            " ".join(sorted(missing)[:10]),
        )


def _further_families() -> Iterator[str]:
    """Plain sans-serif faces first. Matplotlib's stored list lacks fonts that were added later."""
    known = {font.fname for font in fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - known):
        with suppress(*_UNUSABLE):
            fontManager.addfont(path)
    # A "last resort" font has a box for every letter.
    names = {
        font.name
        for font in fontManager.ttflist
        if font.style == "normal" and "lastresort" not in font.name.lower().replace(" ", "")
    }
    yield from sorted(names, key=lambda name: ("Sans" not in name, "Mono" in name, name))


def _letters_in(family: str, letters: set[str]) -> set[str]:
    with suppress(*_UNUSABLE):
        path = fontManager.findfont(FontProperties(family=[family]), fallback_to_default=False)
        font = FT2Font(path)
        return {letter for letter in letters if font.get_char_index(ord(letter))}
    return set()
