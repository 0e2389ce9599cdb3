"""Leaves other processes only a given amount of the machine's memory. It needs root."""

import contextlib
import ctypes
import mmap
import os
from collections.abc import Iterator
from pathlib import Path

import psutil


def forget(folder: Path) -> None:
    """Drop its files from the page cache, so that each run starts cold."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextlib.contextmanager
def leaving(spare_bytes: int) -> Iterator[None]:
    """Fill memory until only `spare_bytes` is left. At least that much must be available."""
    size = psutil.virtual_memory().available - spare_bytes
    with mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE) as ballast:
        ballast.madvise(mmap.MADV_HUGEPAGE)
        ballast.madvise(mmap.MADV_DONTFORK)
        address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(ballast)))
        if ctypes.CDLL(None, use_errno=True).mlock(address, ctypes.c_size_t(size)) != 0:
            raise SystemExit(f"cannot lock memory away: {os.strerror(ctypes.get_errno())}")
        yield
