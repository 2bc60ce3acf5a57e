"""Whole-file reads and writes in a study folder, on a disk or in object storage."""

import os
import re
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import fsspec
import pyarrow as pa

from ecoscape.arguments import Location
from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.locations import is_remote, without_queries
from ecoscape.store.damage import Fault, damaged
from ecoscape.tables.destinations import resolved
from ecoscape.tables.remote import open_url
from ecoscape.windows import (
    IS_WINDOWS,
    openable,
    patiently,
    readable,
    real_path,
    refuse_forbidden_name,
)

Item = TypeVar("Item")
Result = TypeVar("Result")
PARTIAL = ".partial"
_TWIN = "._"
_PARSING_ERRORS = (
    *(ValueError, LookupError, TypeError, AttributeError, OSError, EOFError),
    *(pa.ArrowException, zipfile.BadZipFile, zlib.error),
)
# As many as the S3 client keeps connections for.
_REQUESTS_AT_ONCE = 10


class Unwritable(EcoscapeError):
    """The study is on a read-only or full disk, or these keys may only read it."""


def overlapped(
    function: Callable[[Item], Result], items: Iterable[Item], *, remote: bool
) -> list[Result]:
    """`function` of each item, in order; several at once if each waits for a remote store."""
    if not remote:
        return list(map(function, items))
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        return list(pool.map(function, items))


class Folder:
    """A study's files, by names relative to it. Small enough to send with every task."""

    def __init__(self, location: Location) -> None:
        text = resolved(location)
        self.is_local = not is_remote(text)
        if not self.is_local and re.search(r"://[^/]*/.*[*?[]", text):
            raise UsageError(f"{text} holds *, ? or [, which a study's URL cannot. Choose another.")
        if self.is_local:
            refuse_forbidden_name(text)
            self.location = readable(real_path(text))
        else:
            self.location = text.rstrip("/")

    def __str__(self) -> str:
        return self.location

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Folder) and other.location == self.location

    def __hash__(self) -> int:
        return hash(self.location)

    @property
    def name(self) -> str:
        return Path(self.location).name

    @property
    def fs(self) -> Any:
        if self.is_local:
            return fsspec.filesystem("file")
        try:
            # Workers write too, so a remembered listing would be out of date.
            return open_url(self.location, use_listings_cache=False)[0]
        except (ImportError, ValueError) as error:
            raise EcoscapeError(
                f"{self} cannot be opened: {error}. For S3, install ecoscape with the s3 extra."
            ) from None

    def path(self, name: str) -> str:
        if self.is_local:
            return os.path.join(self.location, *name.split("/"))
        return f"{self.location}/{name}".rstrip("/")

    def _on_disk(self, name: str) -> str:
        return openable(self.path(name))

    def each(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`function` of each item, for work that reads or writes here and needs no order."""
        return overlapped(function, items, remote=not self.is_local)

    def exists(self, name: str) -> bool:
        with self._explained(name, "read"):
            if self.is_local:
                return os.path.exists(self._on_disk(name))
            return bool(self.fs.exists(self.path(name)))

    def read(self, name: str) -> bytes | None:
        """The file's bytes, or None if there is no such file."""
        with self._explained(name, "read"), suppress(FileNotFoundError, NotADirectoryError):
            if self.is_local:
                return patiently(_read_file, self._on_disk(name))
            # Left to itself, s3fs first asks for the size, in a request of its own.
            at_once = {"max_concurrency": 1} if "s3" in self.fs.protocol else {}
            return bytes(self.fs.cat_file(self.path(name), **at_once))
        return None

    def write(self, name: str, data: bytes, *, durable: bool = True) -> None:
        """Replace a file in one step, so that nobody ever reads half of it.

        `durable` also waits for the disk, which is too slow for the cube's many small chunks.
        """
        with self._explained(name, "written"):
            if not self.is_local:
                self.fs.pipe_file(self.path(name), data)
                return
            target = Path(self._on_disk(name))
            partial = target.with_name(f"{uuid.uuid4().hex}{PARTIAL}")
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("wb") as file:
                    file.write(data)
                    if durable:
                        file.flush()
                        os.fsync(file.fileno())
                patiently(partial.replace, target)
            except BaseException:
                partial.unlink(missing_ok=True)
                raise

    def create(self, name: str, data: bytes) -> None:
        """Write a remote file unless there is one, in one step where the store can do that."""
        with self._explained(name, "written"):
            try:
                self.fs.pipe_file(self.path(name), data, mode="create")
            except OSError:
                # Either somebody was quicker, or a plain write will show what is wrong.
                if not self.exists(name):
                    self.write(name, data)

    def names_in(self, name: str = "") -> list[str]:
        """What a folder holds, apart from the `._` twins that macOS writes on exFAT."""
        if not self.is_local:
            return list(self.sizes_in(name))
        with self._explained(name, "read"), suppress(FileNotFoundError):
            return sorted(n for n in os.listdir(self._on_disk(name)) if not n.startswith(_TWIN))
        return []

    def sizes_in(self, name: str) -> dict[str, int]:
        """The size of each of `names_in`."""
        sizes = {}
        with self._explained(name, "read"), suppress(FileNotFoundError):
            if self.is_local:
                for entry in os.scandir(self._on_disk(name)):
                    with suppress(FileNotFoundError):  # A run may be removing it.
                        sizes[entry.name] = entry.stat().st_size
            else:
                for entry in self.fs.ls(self.path(name), detail=True):
                    sizes[entry["name"].rstrip("/").rpartition("/")[2]] = entry["size"]
        return {name: size for name, size in sorted(sizes.items()) if not name.startswith(_TWIN)}

    def remove(self, names: Iterable[str]) -> None:
        """Remove these files, where they exist."""
        paths = [self.path(name) for name in names]
        with self._explained("", "changed"):
            if self.is_local:
                for path in paths:
                    with suppress(FileNotFoundError):
                        patiently(os.unlink, openable(path))
            elif paths:
                # S3 keeps quiet about a refused bulk deletion, so the first file goes alone.
                with suppress(FileNotFoundError):
                    self.fs.rm_file(paths[0])
                with suppress(FileNotFoundError):
                    if paths[1:]:
                        self.fs.rm(paths[1:])

    def remove_tree(self, name: str) -> None:
        with self._explained(name, "removed"), suppress(FileNotFoundError):
            if self.is_local:
                patiently(shutil.rmtree, openable(self.path(name), always=True))
            else:
                self.fs.rm(self.path(name), recursive=True)

    def remove_partial_files(self) -> None:
        """Clear up after a killed run. People's tables are written at any time, so not the top."""
        if self.is_local:
            for home in ("ledger", "segments", "models", "spare/ledger"):
                self.remove(f"{home}/{n}" for n in self.names_in(home) if n.endswith(PARTIAL))

    @contextmanager
    def parsing(self, name: str) -> Iterator[None]:
        """Turn a failure to make sense of one of the study's own files into a clear error."""
        try:
            yield
        except EcoscapeError:
            raise
        except _PARSING_ERRORS as error:
            raise damaged(self, name, Fault.DAMAGED) from error

    @contextmanager
    def _explained(self, name: str, verb: str) -> Iterator[None]:
        try:
            yield
        except EcoscapeError:
            raise
        except Exception as error:  # Object storage raises errors of many families.
            cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
            cause = cause.rstrip(".") if self.is_local else without_queries(cause).rstrip(".")
            check = "free space and permissions" if self.is_local else "keys, endpoint and bucket"
            if IS_WINDOWS and self.is_local and isinstance(error, PermissionError):
                check = "permissions, and close any program (such as Excel) that has the file open"
            raise (EcoscapeError if verb == "read" else Unwritable)(
                f"{self.path(name)} could not be {verb}: {cause}. Check the {check}, then run the "
                "same command again; finished work is kept."
            ) from None


def _read_file(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
