"""zstd, which is in the standard library from Python 3.14."""

import sys

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdCompressor, ZstdError, ZstdFile
else:
    from backports.zstd import ZstdCompressor, ZstdError, ZstdFile

__all__ = ["ZstdCompressor", "ZstdError", "ZstdFile"]
