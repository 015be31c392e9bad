"""A list that is kept on disk, so that only the items in use take memory."""

import pickle
import weakref
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from fairline.feeds.files.spool import Spool, Ticket

Item = TypeVar("Item")


class DiskList(Generic[Item]):
    """Each read gives a new copy of the item, whose arrays are read-only. The file is deleted with the list."""

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self._spool = Spool()
        self._tickets: list[list[Ticket]] = []
        weakref.finalize(self, self._spool.close)
        for item in items:
            self.add(item)
            del item  # before the next is made

    def add(self, item: Item) -> int:
        """Returns its index."""
        arrays: list[pickle.PickleBuffer] = []  # out of band, or pickle would copy them
        rest = pickle.dumps(item, protocol=5, buffer_callback=arrays.append)
        self._tickets.append([self._spool.put(rest), *(self._spool.put(array.raw()) for array in arrays)])
        return len(self) - 1

    def __len__(self) -> int:
        return len(self._tickets)

    def __getitem__(self, index: int) -> Item:
        rest, *arrays = map(self._spool.get, self._tickets[index])
        item: Item = pickle.loads(rest, buffers=arrays)
        return item

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, range(len(self)))
