"""Having glibc return freed memory to the system. With another C library these do nothing."""

import ctypes
import sys
from functools import cache
from typing import Any

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# From this size on NumPy asks for huge pages, so that a new mapping costs few page faults.
_LARGE_BYTES = 4 << 20
_SPARE_BYTES = 32 << 20


def map_large_arrays() -> None:
    """From now on a large array costs only the pages that are written, and none once it is freed.

    Left to itself, glibc soon puts arrays of up to 32 MB into the heap, among all the rest.
    """
    if library := _glibc():
        library.mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
        library.mallopt(_M_TRIM_THRESHOLD, _SPARE_BYTES)


def release_freed() -> None:
    """Return the gaps in the heap. That takes a few milliseconds."""
    if library := _glibc():
        library.malloc_trim(0)


@cache
def _glibc() -> Any:
    library = ctypes.CDLL(None) if sys.platform == "linux" else None
    return library if hasattr(library, "gnu_get_libc_version") else None
