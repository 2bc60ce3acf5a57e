"""A location is a URL, or a local path written as valid Unicode so that it can be stored."""

import os
import re
from collections.abc import Sequence

from ecoscape.arguments import Location, Locations
from ecoscape.windows import IS_WINDOWS, openable, readable

# One letter before it is a Windows drive.
_URL = re.compile(r"(?<!^[A-Za-z])://")
_QUERY = re.compile(r"\?[^\s\"']*")
# In these, the name before the @ is a container or a user. Only a colon there brings a password.
PUBLIC_NAME = re.compile(r"\b((?:abfss?|az|wasbs?|sftp|ssh|ftp|smb)://)[^/:@]+@(?![^/]*@)")
_UNSPELLABLE = re.compile("[\ud800-\udfff\ufffd]")
_SPELT = re.compile("\ufffd(d[89a-f][0-9a-f]{2}|fffd)")


def is_remote(location: str) -> bool:
    return _URL.search(location) is not None


def absolute(location: Location) -> str:
    """A URL as it is, or an absolute path in which `~` is the home folder."""
    text = os.fspath(location)
    if text.startswith("file://"):
        text = text.removeprefix("file://")
        text = re.sub("^/(?=[A-Za-z]:)", "", text) if IS_WINDOWS else text
    return text if is_remote(text) else readable(os.path.abspath(os.path.expanduser(text)))


def flat(locations: Sequence[Locations]) -> list[Location]:
    nested = ([one] if isinstance(one, str | os.PathLike) else one for one in locations)
    return [location for group in nested for location in group]


def absolute_paths(locations: Locations) -> list[str]:
    return [absolute(one) for one in flat([locations])]


def without_queries(message: str) -> str:
    """A store's error may quote a signed URL, whose query is a secret."""
    return _QUERY.sub("", message)


def is_file(path: str) -> bool:
    return os.path.isfile(openable(path))


def spelt(path: str) -> str:
    """A path as valid Unicode. Each undecodable byte becomes U+FFFD and four hex digits."""
    return path if path.isascii() else _UNSPELLABLE.sub(lambda m: f"\ufffd{ord(m[0]):04x}", path)


def system_path(path: str) -> str:
    """The inverse of `spelt`: the path as the operating system knows it."""
    return path if path.isascii() else _SPELT.sub(lambda m: chr(int(m[1], 16)), path)
