"""Python's search for garbage, which would take a quarter of a short command's time."""

import atexit
import gc
import sys

_OBJECTS_BETWEEN_SEARCHES = 50_000


def spare_libraries_from_collection() -> None:
    """Libraries make a million objects as they load, and no garbage, so leave those unsearched."""
    loaded = len(sys.modules)

    def before_a_search(phase: str, _: object) -> None:
        nonlocal loaded
        if phase == "start" and len(sys.modules) > loaded:
            loaded = len(sys.modules)
            gc.freeze()

    gc.set_threshold(_OBJECTS_BETWEEN_SEARCHES)
    gc.callbacks.append(before_a_search)
    atexit.register(gc.freeze)
