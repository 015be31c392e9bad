"""Gives freed memory back to the system."""

import ctypes
import platform

_LIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def release_freed_memory() -> None:
    """glibc keeps what each thread has freed for that thread alone, so one stage's peak would add to the next's."""
    if _LIBC:
        _LIBC.malloc_trim(0)
