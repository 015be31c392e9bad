"""Batches as compressed bytes, for parsed input that is kept for later or sent to another machine."""

import pickle

import polars as pl

from fairline.ticks import Batch


def pack(batch: Batch) -> bytes:
    frames, others = {}, {}
    for name, value in vars(batch).items():
        if not isinstance(value, pl.DataFrame):
            others[name] = value
        elif len(value):
            frames[name] = value.write_ipc(None, compression="lz4").getvalue()
    return pickle.dumps((frames, others))


def unpack(packed: bytes) -> Batch:
    frames, others = pickle.loads(packed)
    return Batch(**others | {name: pl.read_ipc(rows).rechunk() for name, rows in frames.items()})
