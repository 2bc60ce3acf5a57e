"""The folders that a study takes its audio from, and the files that are in them now."""

import os
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath

import pandas as pd

from ecoscape.errors import UsageError
from ecoscape.locations import absolute
from ecoscape.recordings.access import Unavailable, filesystem, is_remote, retried, system_path
from ecoscape.recordings.finding import Found, Listing, find_audio, locate
from ecoscape.recordings.patterns import Pattern
from ecoscape.recordings.sites import site_of
from ecoscape.store.folder import overlapped
from ecoscape.store.settings import Source
from ecoscape.windows import openable

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".ods", ".parquet")


@dataclass
class Scope:
    """Files that are read alike. Their paths are relative to `base`, the ledger's `source`."""

    # One folder, or single files of one folder that were given with the same options.
    sources: list[Source]
    base: str
    # Whether all of `base` was listed.
    whole: bool
    found: list[Found]
    others: int = 0
    unreadable: list[tuple[str, str]] = field(default_factory=list)
    # Files and folders within it that are sources of their own.
    inner: list[str] = field(default_factory=list)
    # Earlier sources within it that had no options, and that it now stands for.
    absorbed: list[str] = field(default_factory=list)

    @cached_property
    def files(self) -> pd.DataFrame:
        types = {"path": "str", "size": "int64", "modified": "int64"}
        return pd.DataFrame(self.found, columns=Found._fields).astype(types)


def clean_site_name(name: str) -> str:
    # Composed accents, so that a folder from macOS and a name typed on Windows are one site.
    cleaned = unicodedata.normalize("NFC", name).strip()
    if not cleaned or cleaned == "*":
        raise UsageError(f"{name!r} cannot be the name of a site. Choose another.")
    if cleaned.lower().endswith(_TABLE_SUFFIXES):
        raise UsageError(
            f"{name} looks like a table, and not like the name of one site. To give a table of "
            "sites, write --sites (in Python, `sites=`)."
        )
    return cleaned


def root_site(base: str) -> str:
    """The site of files that lie directly in a folder: its name, or the first undated above it."""
    parts = base.split("://")[-1].split("/") if is_remote(base) else PurePath(base).parts[1:]
    names = [part for part in reversed(parts) if part] or ["site"]
    return site_of("/".join([*names, ""]), names[0])


def list_scopes(
    roots: Sequence[str], known: Sequence[Source], site: str | None, pattern: str | None
) -> list[Scope]:
    """List each root. A file belongs to the deepest source that holds it, so it is found once."""
    if pattern is not None:
        Pattern(pattern)
    site = None if site is None else clean_site_name(site)
    roots = [_in_known_spelling(root, known) for root in roots]
    listings = {
        _given_root(*pair): pair[1] for pair in zip(roots, map(find_audio, roots), strict=True)
    }
    sources = {source.root: source for source in known}
    scopes: dict[object, Scope] = {}
    for root, listing in sorted(listings.items()):
        source = sources.get(root)
        outer = next((above for above in _above(root) if above in sources), None)
        if source is None and outer in listings:
            continue
        if source is None and outer and site is None and pattern is None:
            # A card or a file inside a known source keeps that source's sites.
            down = f"{_below(listing.root, outer)}/".lstrip("/")
            scope = scopes.setdefault(outer, Scope([sources[outer]], outer, False, []))
        else:
            if afresh := source is None or site is not None or pattern is not None:
                sources[root] = Source(root, site, pattern)
            sources[root] = source = replace(sources[root], retired=False)
            whole, down = root == listing.root, ""
            key = root if whole else (listing.root, source.site, source.pattern)
            scope = scopes.setdefault(key, Scope([], listing.root, whole, []))
            scope.sources.append(source)
            if afresh and whole:
                scope.absorbed = [
                    r for r, s in sources.items() if _below(r, root) and s == Source(r)
                ]
                sources = {r: s for r, s in sources.items() if r not in scope.absorbed}
        moved_down = (file._replace(path=down + file.path) for file in listing.files)
        scope.found += moved_down if down else listing.files
        scope.unreadable += [(down + path, cause) for path, cause in listing.unreadable]
        scope.others += listing.others
    for scope in scopes.values():
        below = (
            _below(root, scope.base) for root in sources if scope.sources[0].root == scope.base
        )
        scope.inner = list(filter(None, below))
        if inner := tuple(f"{path}/" for path in scope.inner):
            scope.found = [file for file in scope.found if not f"{file.path}/".startswith(inner)]
    return list(scopes.values())


def _in_known_spelling(root: str, known: Sequence[Source]) -> str:
    """On Windows, on a Mac and on a card, `d:/audio` is the source that was given as `D:/Audio`."""
    full = absolute(root)
    if is_remote(full) or any(source.root == full for source in known):
        return root
    for source in sorted(known, key=lambda source: -len(source.root)):
        typed = full[: len(source.root)]
        is_within = typed == full or _below(full, typed)
        if is_within and typed != source.root and typed.casefold() == source.root.casefold():
            with suppress(OSError):
                if os.path.samefile(openable(typed), openable(source.root)):
                    return source.root + full[len(typed) :]
    return root


def _given_root(root: str, listing: Listing) -> str:
    """The root in its absolute spelling. A single file is a source by itself."""
    if len(listing.files) == 1 and root.replace("\\", "/").endswith(listing.files[0].path):
        return locate(listing.root, listing.files[0].path)
    return listing.root


def _below(inner: str, outer: str) -> str:
    """The path from `outer` down to `inner`, or "" if it is not below."""
    separator = "/" if is_remote(outer) else os.sep
    top = outer.rstrip(separator) + separator
    return inner[len(top) :].replace(separator, "/") if inner.startswith(top) else ""


def _above(root: str) -> list[str]:
    """The folders that hold a root, the nearest first."""
    if is_remote(root):
        return [root.rsplit("/", up)[0] for up in range(1, root.count("/") - 1)]
    return [str(folder) for folder in PurePath(root).parents]


def is_there(location: str) -> bool:
    if not is_remote(location):
        return os.path.exists(openable(system_path(location)))
    store, key = filesystem(location)
    store.invalidate_cache()  # The run's own listing would answer for ever.
    try:
        return bool(retried(location, lambda: store.exists(key)))
    except Unavailable:
        return False


def online(rows: pd.DataFrame) -> pd.Series:
    """Whether the file of each ledger row can be reached now."""
    mounted = {source: is_there(source) for source in rows["source"].unique()}
    there = overlapped(
        lambda file: mounted[file[0]] and is_there(locate(*file)),
        zip(rows["source"], rows["path"], strict=True),
        remote=any(map(is_remote, mounted)),
    )
    return pd.Series(there, index=rows.index, dtype=bool)
