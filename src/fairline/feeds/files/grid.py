"""A table's headers and cells, whichever format holds them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import polars as pl

from fairline.feeds.files.input_file import InputFile

_SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Grid:
    file: InputFile
    headers: Sequence[str]
    # The columns at these positions under these names, a chunk at a time, with each row's line number in `row`.
    read: Callable[[InputFile, Mapping[str, int]], Iterator[pl.DataFrame]]

    def text(self, positions: Mapping[str, int], *, silently: bool = False) -> Iterator[pl.DataFrame]:
        for chunk in self.read(self.file.silent_copy() if silently else self.file, positions):
            is_text = all(chunk.schema[name] == pl.String for name in positions)
            yield chunk if is_text else chunk.cast(dict.fromkeys(positions, pl.String))

    def sample(self, positions: Mapping[str, int]) -> pl.DataFrame:
        """The first chunks, which are the whole of most files."""
        chunks, rows = [pl.DataFrame(schema=dict.fromkeys(positions, pl.String))], 0
        for chunk in self.text(positions, silently=True):
            chunks.append(chunk.drop("row"))
            if (rows := rows + chunk.height) >= _SAMPLE_ROWS:
                break
        return pl.concat(chunks)


def read_ahead(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Read the next frame while the caller works on this one."""
    with ThreadPoolExecutor(1, "read-ahead") as reader:
        coming = reader.submit(next, frames, None)
        while (frame := coming.result()) is not None:
            coming = reader.submit(next, frames, None)
            yield frame
