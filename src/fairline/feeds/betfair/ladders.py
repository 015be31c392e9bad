"""One runner's offers, and the last price that was sent for each side."""

from math import inf

from fairline.feeds.betfair.messages import Depth, Levels
from fairline.feeds.betfair.rows import Label, Rows

LOWEST_PRICE, HIGHEST_PRICE = 1.01, 1000.0
# Someone leaves money at the ends of nearly every ladder. It is a real price only if the other side is this near.
NEAR_LOWEST, NEAR_HIGHEST = 1.1, 100.0
# A new size at the same price is sent only outside this band. A fall matters more, since the size caps a stake.
SIZE_FALL, SIZE_RISE = 0.9, 1.5

BEST_OFFERS, WITH_VIRTUAL, FULL_DEPTH = 1, 2, 3  # kinds of ladder; if a stream has several, the highest is used


class Ladder:
    """The offers to back, or to lay. A price of 0 means that there is no offer."""

    __slots__ = ("_depth", "_kind", "_max_size", "_min_size", "_sent", "_sign", "_top", "label", "price", "size")

    def __init__(self, sign: float) -> None:
        self._sign = sign  # prices times this are higher when better
        self.label: Label | None = None
        self._sent = 0.0
        self.clear()

    def clear(self) -> None:
        self.price = self.size = 0.0
        self._depth: dict[float, float] = {}
        self._top, self._kind = -inf, 0
        self.force_resend()

    def force_resend(self) -> None:
        """Make the next `send` write its price even if nothing has changed."""
        self._min_size = self._max_size = -1.0

    def update_depth(self, changes: Depth) -> bool:
        """Returns whether the best offer has a new price, or a size far from the one sent."""
        depth, top, reached_top = self._depth, self._top, False
        for price, size in changes:
            rank = price * self._sign
            if size > 0.0:
                depth[rank] = size
                if rank >= top:
                    top, reached_top = rank, True
            else:
                depth.pop(rank, None)
                if rank >= top:
                    reached_top = True
        if not reached_top:
            return False
        if top not in depth:
            top = max(depth) if depth else -inf
        price, size = (top * self._sign, depth[top]) if depth else (0.0, 0.0)
        has_changed = price != self.price or not self._min_size <= size <= self._max_size
        self._top, self._kind, self.price, self.size = top, FULL_DEPTH, price, size
        return has_changed

    def update_levels(self, changes: Levels | None, kind: int) -> bool:
        """Betfair resends every level that shifts, so only the first needs keeping."""
        if changes and kind >= self._kind:
            for level, price, size in reversed(changes):
                if not level:
                    self._kind = kind
                    self.price, self.size = (price, size) if size > 0 else (0.0, 0.0)
                    return True
        return False

    def relabel(self, rows: Rows, now: int, label: Label | None) -> None:
        if label != self.label:
            self.send(rows, now, 0.0, 0.0)
            self.label = label

    def send(self, rows: Rows, now: int, price: float, limit: float) -> None:
        if price == self._sent and (self._min_size <= limit <= self._max_size or not price):
            return
        if price and not LOWEST_PRICE <= price <= HIGHEST_PRICE:
            rows.reject(now, "bad price", f"price {price} is off Betfair's ladder")
            self.send(rows, now, 0.0, 0.0)
        elif self.label:
            self._sent, self._min_size, self._max_size = price, limit * SIZE_FALL, limit * SIZE_RISE
            rows.cells += (self.label, now, price, limit)


class Runner:
    __slots__ = ("back", "is_stale", "lay", "status", "traded")

    def __init__(self) -> None:
        self.back, self.lay = Ladder(1.0), Ladder(-1.0)
        self.traded = 0.0
        self.status = ""  # until a definition lists it
        self.is_stale = False  # its prices are from before a rival was withdrawn

    def clear(self) -> None:
        self.back.clear()
        self.lay.clear()
        self.traded, self.is_stale = 0.0, False

    def send_offers(self, rows: Rows, now: int, is_bettable: bool) -> None:
        back, lay = self.back, self.lay
        is_idle_back = back.price == LOWEST_PRICE and not 0.0 < lay.price <= NEAR_LOWEST
        is_idle_lay = lay.price == HIGHEST_PRICE and back.price < NEAR_HIGHEST
        back.send(rows, now, 0.0 if is_idle_back else back.price, back.size if is_bettable else 0.0)
        lay.send(rows, now, 0.0 if is_idle_lay else lay.price, lay.size if is_bettable else 0.0)

    def send_evidence(self, rows: Rows, now: int, price: float) -> None:
        """Send a price that informs the fair price but cannot be bet on. A price of 0 withdraws it."""
        self.back.send(rows, now, price, 0.0)
        self.lay.send(rows, now, 0.0, 0.0)
